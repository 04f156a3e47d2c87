#include <dlfcn.h>
#include <unistd.h>

#include "support/core/units.h"
#include "support/device/gpu.h"
#include "tests/common/gpu.h"

namespace assay::test {
namespace {

// As far as GPUDirect goes without a NIC.
TEST(GpuMemory, IsExportedAsADmaBufWhereTheDriverCan) {
  ASSAY_REQUIRE_GPU();
  const std::unique_ptr<Gpu> gpu = find_gpu(0, 0);
  gpu->activate();
  constexpr int kDmaBufSupported = 124;
  int is_supported = 0;
  const auto ask = reinterpret_cast<int (*)(int*, int, int)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDeviceGetAttribute"));
  ASSERT_EQ(ask(&is_supported, kDmaBufSupported, 0), 0);
  RecordProperty("dma_buf_supported", is_supported);

  for (const std::uint64_t bytes : {2 * kMiB, 16 * kMiB}) {
    const Buffer buffer = gpu->allocate(bytes);
    const std::optional<int> file = gpu->export_dma_buf(buffer.get(), bytes);
    ASSERT_EQ(file.has_value(), is_supported != 0);
    if (!file) continue;
    EXPECT_EQ(lseek(*file, 0, SEEK_END), bytes);
    EXPECT_EQ(close(*file), 0);
  }
  // A refusal leaves the GPU usable, so that a peer memory module can be tried next.
  EXPECT_FALSE(gpu->export_dma_buf(&is_supported, 2 * kMiB));
  EXPECT_NO_THROW(gpu->synchronize());
}

}  // namespace
}  // namespace assay::test
