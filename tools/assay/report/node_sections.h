#pragma once

#include <string>

#include "support/judge/assessment.h"

namespace assay {

// The first screen: the verdict, then a row for each bad node, and then a fleet's grid of nodes and
// GPUs, or one node's components.
std::string leading_section(const Fleet& fleet, const Assessment& assessment);

// Every finding, by node. Empty if there is none.
std::string suspects_section(const Assessment& assessment);

}  // namespace assay
