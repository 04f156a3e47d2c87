#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/case_name.h"
#include "support/core/results/description.h"
#include "support/core/results/json_document.h"

namespace assay {

// docs/verdicts.md describes the file.
struct ExpectedRange {
  std::vector<std::string> devices;  // names or PCI ids; empty for any
  std::vector<std::string> cases;    // how their names start
  std::uint64_t min_size = 0;        // of bytes, or of each of m, n and k
  std::string counter;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  std::string source;
  std::optional<double> low_when_shared{};
  std::uint64_t min_ranks = 0;
  std::optional<Component> component{};
  bool assay_only = false;  // other tools' kernels are slower
  std::string file{};       // empty for a built-in range
  bool is_ordered = false;  // a term of --expect, which no earlier range overrides

  bool is_cap() const;  // of a time, where `high` is the limit
};

// What decides whether a range applies to a figure.
struct RangeQuery {
  const std::string& name;
  const CaseName& parts;
  std::string model;
  std::string pci_id;
  Component component = Component::cpu;
  std::uint64_t ranks = 1;  // that work together
  bool shares_link = false;
  bool imported = false;
};

// The `ranges` of a JSON object. Throws UsageError, which names the entry.
std::vector<ExpectedRange> ranges_in(const json::Value& object, const std::string& file);

// Both throw UsageError, which names the file.
std::vector<ExpectedRange> read_ranges(const std::filesystem::path& path);
std::vector<ExpectedRange> built_in_ranges(const std::filesystem::path& path);

bool applies(const ExpectedRange& range, const RangeQuery& query);

// A MIG slice or a virtual GPU has its card's PCI id, but only a part of its speed.
bool is_gpu_slice(const std::string& model);

}  // namespace assay
