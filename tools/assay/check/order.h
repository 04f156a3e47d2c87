#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tools/assay/check/expected_ranges.h"

namespace assay {

// The file of --expect: the hosts and equipment that were ordered.
struct Order {
  std::vector<std::string> hosts;
  std::optional<int> gpus;  // these three are for each host
  std::optional<int> rdma_ports;
  std::string model;
  std::vector<ExpectedRange> ranges;
};

// Throws UsageError with the file, the key and the cause.
Order read_order(const std::filesystem::path& path);

}  // namespace assay
