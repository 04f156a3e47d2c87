#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "support/core/results/result.h"
#include "support/device/device.h"
#include "support/device/gpu_stream.h"

// This rank's GPU. A workload gets it from gpu(), and queues its kernels on its stream:
//
//   scale<<<gpu().info().multiprocessors, 1024, 0, gpu().stream()>>>(data, count);
namespace assay {

// There is a GPU, but it cannot be used. Unlike Unavailable, this must not pass quietly.
struct GpuFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct GpuInfo {
  int ordinal = 0;
  int visible = 0;  // GPUs that this process sees
  std::string name;
  std::string uuid;
  std::string bus_id;
  int capability = 0;  // times ten
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  int shared_bytes_per_multiprocessor = 0;
  std::uint64_t l2_bytes = 0;
  double pin_gbps = 0;  // 0 if the device does not say
  bool ecc = false;
  bool over_pcie = true;  // false where host memory is reached by a coherent link
  Attributes versions;
  std::uint64_t memory_bytes = 0;
  std::string architecture{};  // "90", "gfx942"
  double clock_mhz = 0;        // the highest of an SM
  bool shares_host_memory = false;
};

class Gpu : public Device {
 public:
  Gpu* gpu() final { return this; }
  virtual const GpuInfo& info() const = 0;

  // Creates the context, which everything below needs, unless it exists. Throws GpuFault.
  virtual void activate() = 0;

  // The stream that the harness times. copy() and synchronize() act on it too.
  virtual GpuStream& main_stream() const = 0;
  StreamHandle stream() const { return main_stream().handle(); }
  void copy(void* to, const void* from, std::uint64_t bytes) final {
    main_stream().copy(to, from, bytes);
  }
  void synchronize() final { main_stream().synchronize(); }

  // For work beside the main stream's. See GpuStream::wait_for().
  virtual std::unique_ptr<GpuStream> make_stream() = 0;

  virtual void* scratch() const = 0;  // 64 bytes of device memory, for a kernel's small result
  virtual Buffer allocate_pinned(std::uint64_t bytes) = 0;

  // On the next visible GPU, where this one's kernels can reach it. Throws Unavailable.
  virtual Buffer allocate_on_peer(std::uint64_t bytes) = 0;
  virtual bool has_opened_peer() const = 0;

  // A file descriptor through which a NIC can reach whole pages of allocate()'s memory, if the
  // driver gives one. The caller closes it.
  virtual std::optional<int> export_dma_buf(void* /*data*/, std::uint64_t /*bytes*/) { return {}; }
};

// "cuda", "rocm", or empty in a build with neither.
std::string_view built_gpu_vendor();

// Creates no context. Throws Unavailable if there is no GPU, UsageError for a wrong ordinal, and
// GpuFault for a driver that does not work.
std::unique_ptr<Gpu> find_gpu(std::optional<int> ordinal, int local_rank);

}  // namespace assay
