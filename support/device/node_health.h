#pragma once

#include <filesystem>
#include <vector>

#include "support/device/nvml.h"

namespace assay {

// One reading of a node and of each RDMA port, in `before`, from the sys, proc and dev folders of
// `root`. It needs no privileges. `nvml` may be null.
std::vector<Health> read_node_health(const std::filesystem::path& root, const Nvml* nvml);

}  // namespace assay
