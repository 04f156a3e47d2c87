#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "support/core/results/result.h"
#include "support/device/device.h"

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
};

class Gpu : public Device {
 public:
  Gpu* gpu() final { return this; }
  virtual const GpuInfo& info() const = 0;

  // Creates the context, which everything below needs. Throws GpuFault.
  virtual void activate() = 0;

  virtual void* stream() const = 0;   // a cudaStream_t or hipStream_t
  virtual void* scratch() const = 0;  // 64 bytes of device memory, for a kernel's small result
  virtual Buffer allocate_pinned(std::uint64_t bytes) = 0;

  // On the next visible GPU, where this one's kernels can reach it. Throws Unavailable.
  virtual Buffer allocate_on_peer(std::uint64_t bytes) = 0;
  virtual bool has_opened_peer() const = 0;

  // Queues a copy on a second stream, to run beside the work that `other` queues.
  virtual void copy_beside(void* to, const void* from, std::uint64_t bytes,
                           const std::function<void()>& other) = 0;

  // Records the work as a graph, and returns what queues that graph.
  virtual std::function<void()> capture(const std::function<void()>& work) = 0;

  // Puts the work between two events. With `hold`, a kernel blocks the stream until all is queued,
  // which keeps the host's launch cost out of the time.
  virtual void queue_timed(const std::function<void()>& work, bool hold) = 0;

  // Empty while the timed work still runs.
  virtual std::optional<double> elapsed_ns() = 0;
};

// "cuda", "rocm", or empty in a build with neither.
std::string_view built_gpu_vendor();

// Creates no context. Throws Unavailable if there is no GPU, UsageError for a wrong ordinal, and
// GpuFault for a driver that does not work.
std::unique_ptr<Gpu> find_gpu(std::optional<int> ordinal, int local_rank);

}  // namespace assay
