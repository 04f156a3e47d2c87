#pragma once

// The report and its sections. Each section is HTML, or empty with nothing to show.

#include <string>
#include <vector>

#include "support/judge/assessment.h"
#include "support/judge/changes/comparison.h"

namespace assay {

// The verdict, the bad nodes, and one node's components or a fleet's grid.
std::string leading_section(const Fleet& fleet, const Assessment& assessment);
std::string suspects_section(const Assessment& assessment);
std::string pairs_section(const Fleet& fleet, const Assessment& assessment);

// Against size, of compute, and against the peak.
std::array<std::string, 3> rate_sections(const Fleet& fleet, const Assessment& assessment);
std::string figures_section(const Fleet& fleet, const Assessment& assessment);

// The time series of a fleet's soaks: for each case, those of the slowest few ranks.
struct SoakSeries {
  double rate;
  std::string place;
  std::vector<Metrics> points;
};
using Soaks = std::map<std::string, std::vector<SoakSeries>>;

void add_soaks(const std::string& file, const Result& result, Soaks& soaks);
std::string soak_section(const Soaks& soaks);

// One HTML file with no script and no reference to anything outside it.
class Page {
 public:
  void add(const std::string& file, const Result& result, bool in_baseline);

  std::string html(const std::string& title, const Fleet& fleet, const Fleet& baseline,
                   const Assessment& assessment) const;

 private:
  std::string baseline_section(const Fleet& fleet, const Fleet& baseline) const;
  std::string environment_section(const Fleet& fleet) const;

  Environment results_;
  Environment baseline_;
  Soaks soaks_;
  Attributes unavailable_;
};

}  // namespace assay
