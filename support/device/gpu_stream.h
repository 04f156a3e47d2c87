#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

// A GPU's streams and timers. To run two things at once, and have the harness time both:
//
//   side_ = keep(gpu().make_stream());  // in prepare()
//
//   side_->wait_for(gpu().main_stream());
//   first<<<blocks, threads, 0, gpu().stream()>>>();
//   second<<<blocks, threads, 0, side_->handle()>>>();
//   gpu().main_stream().wait_for(*side_);

// NOLINTBEGIN(readability-identifier-naming): the vendors' own types
struct CUstream_st;
struct ihipStream_t;
// NOLINTEND(readability-identifier-naming)

namespace assay {

#ifdef __HIP_PLATFORM_AMD__
using StreamHandle = ihipStream_t*;  // hipStream_t
#else
using StreamHandle = CUstream_st*;  // cudaStream_t
#endif

// A pair of events on one stream.
class GpuTimer {
 public:
  GpuTimer() = default;
  GpuTimer(const GpuTimer&) = delete;
  GpuTimer& operator=(const GpuTimer&) = delete;
  virtual ~GpuTimer() = default;

  // Puts the work between the events. With `hold`, a kernel blocks the stream until all is queued,
  // which keeps the host's launch cost out of the time.
  virtual void queue(const std::function<void()>& work, bool hold) = 0;

  // Empty while the work still runs.
  virtual std::optional<double> elapsed_ns() = 0;

  // The holding kernel gives up after half a second, as it must if the work waits for the GPU.
  virtual bool hold_timed_out() const = 0;
};

class GpuStream {
 public:
  GpuStream() = default;
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  virtual ~GpuStream() = default;

  virtual StreamHandle handle() const = 0;
  virtual void copy(void* to, const void* from, std::uint64_t bytes) = 0;
  virtual void synchronize() = 0;

  // Later work on this stream waits for all that is now queued on the other.
  virtual void wait_for(const GpuStream& other) = 0;

  // Records the work as a graph, and returns what queues that graph.
  virtual std::function<void()> capture(const std::function<void()>& work) = 0;

  virtual std::unique_ptr<GpuTimer> make_timer() = 0;
};

}  // namespace assay
