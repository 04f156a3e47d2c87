#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/core/results/case_name.h"
#include "support/judge/observations.h"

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

}  // namespace assay
