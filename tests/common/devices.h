#pragma once

#include <memory>
#include <string>

#include "support/device/gpu.h"
#include "support/device/host.h"
#include "tests/common/gpu.h"

namespace assay::test {

// A test that runs once on the host and once on the GPU.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "host") {
      device = std::make_unique<Host>(1, 0);
      return;
    }
    ASSAY_REQUIRE_GPU();
    auto gpu = find_gpu(0, 0);
    gpu->activate();
    device = std::move(gpu);
  }

  std::unique_ptr<Device> device;
};

}  // namespace assay::test

#define ASSAY_ON_HOST_AND_GPU(suite)                                  \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values("host", "gpu"), \
                           [](const auto& where) { return where.param; })
