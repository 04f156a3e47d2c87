#pragma once

#include <string>

#include "support/judge/assessment.h"

namespace assay {

// The verdict on one node, for someone who has never seen Assay: a line for each component, then
// the cause and the next step. With the lines of progress it fits a screen of 24 lines.
std::string node_screen(const Fleet& fleet, const Assessment& assessment);

}  // namespace assay
