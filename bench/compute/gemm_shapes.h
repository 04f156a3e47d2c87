#pragma once

#include <vector>

#include "support/core/units.h"

namespace assay {

// Shapes whose 128 by 256 tiles give every SM the same number, so that none idles through a last
// wave. The first is 8192 cubed, which the others have to beat; the rest follow, likeliest first.
std::vector<Shape> shapes_that_fill(int multiprocessors);

}  // namespace assay
