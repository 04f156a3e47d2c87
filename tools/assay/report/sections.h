#pragma once

// The sections of the report. Each is HTML, or empty with nothing to show.

#include <string>
#include <vector>

#include "support/judge/assessment.h"
#include "tools/assay/report/sweeps.h"

namespace assay {

// The verdict, the bad nodes, and one node's components or a fleet's grid.
std::string leading_section(const Fleet& fleet, const Assessment& assessment);
std::string suspects_section(const Assessment& assessment);
std::string pairs_section(const Fleet& fleet, const Assessment& assessment);

std::string size_section(const std::vector<Panel>& panels);
std::string compute_section(const std::vector<Panel>& panels, const Assessment& assessment);
std::string peak_section(const std::vector<Panel>& panels, const Fleet& fleet,
                         const Assessment& assessment);

}  // namespace assay
