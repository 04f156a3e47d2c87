#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/assay/check/fleet.h"

namespace assay {

// One case over all the GPUs or jobs that ran it.
struct Summary {
  const Cohort* cohort = nullptr;
  std::size_t index = 0;   // of the cohort in the fleet
  std::uint64_t size = 0;  // bytes, the side of a square GEMM, or 0
  Reading fastest;
  Reading middle;
  Reading slowest;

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

Summary summarise(const Fleet& fleet, std::size_t cohort);
std::vector<Panel> panels_of(const Fleet& fleet);
std::string size_text(const Summary& summary);

}  // namespace assay
