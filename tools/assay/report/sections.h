#pragma once

// The sections of the report. Each is HTML, or empty with nothing to show.

#include <string>
#include <vector>

#include "support/core/results/case_name.h"
#include "support/judge/assessment.h"

namespace assay {

// One case over all the GPUs or jobs that ran it.
struct Summary {
  const Cohort* cohort = nullptr;
  std::optional<CaseName> parts;
  std::uint64_t size = 0;  // bytes, the side of a square GEMM, or 0
  Observation fastest;
  Observation middle;
  Observation slowest;

  std::string text_of(const Observation& own) const;  // its figure, with the unit
  bool is_square() const;    // a matrix product whose three sides are `size`
  std::string text() const;  // the middle figure, and the others if they differ
};

// The cases that differ only in size, smallest first.
struct Sweep {
  std::string label;  // what sets it apart in its panel
  std::vector<Summary> sizes;
};

// The sweeps that can share a chart: of one family, component, back end, model and unit.
struct Panel {
  std::string family;
  Component component = Component::cpu;
  std::string detail;  // what all its sweeps have in common
  std::vector<Sweep> sweeps;
};

Summary summarise(const Cohort& cohort, const Observations& table);
std::vector<Panel> panels_of(const Observations& table);
std::string size_text(const Summary& summary);

// The verdict, the bad nodes, and one node's components or a fleet's grid.
std::string leading_section(const Fleet& fleet, const Assessment& assessment);
std::string suspects_section(const Assessment& assessment);
std::string pairs_section(const Fleet& fleet, const Assessment& assessment);

std::string size_section(const std::vector<Panel>& panels);
std::string compute_section(const std::vector<Panel>& panels, const Assessment& assessment);
std::string peak_section(const std::vector<Panel>& panels, const Fleet& fleet,
                         const Assessment& assessment);

// The time series of a fleet's soaks: for each case, those of the slowest few ranks.
struct SoakSeries {
  double rate;
  std::string place;
  std::vector<Metrics> points;
};
using Soaks = std::map<std::string, std::vector<SoakSeries>>;

void add_soaks(const std::string& file, const Result& result, Soaks& soaks);
std::string soak_section(const Soaks& soaks);

}  // namespace assay
