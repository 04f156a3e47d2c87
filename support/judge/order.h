#pragma once

// The files that say what to expect: the order of --expect, and lists of ranges.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/judge/ranges.h"

namespace assay {

// The file of --expect: the hosts and equipment that were ordered.
struct Order {
  std::vector<std::string> hosts;
  std::optional<int> gpus;  // these three are for each host
  std::optional<int> rdma_ports;
  std::string model;
  double oversubscription = 1;  // of the fabric: 2 for 2:1
  std::vector<Range> ranges;
  std::map<std::string, double> ports{};  // Gb/s by name, on each host
};

// Each throws UsageError with the file, the key and the cause.
Order read_order(const std::filesystem::path& path);
std::vector<Range> read_ranges(const std::filesystem::path& path);
std::vector<Range> built_in_ranges(const std::filesystem::path& path);

}  // namespace assay
