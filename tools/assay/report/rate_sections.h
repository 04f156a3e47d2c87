#pragma once

#include <string>
#include <vector>

#include "support/judge/assessment.h"
#include "tools/assay/report/sweeps.h"

// The charts that come from the figures of all files. Each is HTML, or empty with nothing to show.
namespace assay {

std::string size_section(const std::vector<Panel>& panels);
std::string compute_section(const std::vector<Panel>& panels, const Assessment& assessment);
std::string peak_section(const std::vector<Panel>& panels, const Fleet& fleet,
                         const Assessment& assessment);

}  // namespace assay
