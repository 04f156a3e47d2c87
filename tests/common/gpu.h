#pragma once

#include <filesystem>

#include <gtest/gtest.h>

namespace assay::test {

// Asks the driver's device nodes and not CUDA, so that a GPU that Assay fails to find fails tests.
inline bool machine_has_gpu() {
  return std::filesystem::exists("/dev/nvidiactl") || std::filesystem::exists("/dev/dxg");
}

}  // namespace assay::test

#define ASSAY_REQUIRE_GPU() \
  if (!::assay::test::machine_has_gpu()) GTEST_SKIP() << "this machine has no GPU"
