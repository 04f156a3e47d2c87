#pragma once

#include <vector>

#include "support/core/statistics.h"
#include "support/harness/measure/timing.h"
#include "support/harness/sync/watchdog.h"

namespace assay {

struct SamplerOptions {
  bool may_hold_stream = true;
  bool single_calls = false;  // one launch a sample, and keep each time for percentiles
  bool doubled = false;       // the slow drill
  std::vector<int> percentiles{};
};

// The one timing loop: this rank's launches, between CUDA events or two reads of the steady clock.
class Sampler {
 public:
  Sampler(Workload& workload, const Work& work, Communicator& communicator, Watchdog& watchdog,
          SamplerOptions options);

  // The time of these launches together, in ns. It is not recorded.
  double time(std::uint64_t launches);

  // For a launch that may load code or synchronise, and so must not be behind a held stream.
  void complete(const std::function<void()>& launch);

  // The largest of the ranks' values if the workload communicates, so that all launch alike.
  double agreed(double own);

  // The GPU gave up holding the stream, so the host's launch cost is in this case's times.
  bool hold_timed_out() const { return timer_ && timer_->hold_timed_out(); }

  // Sets the sample size from the wall time of one launch, which all ranks agree on.
  void pace(double launch_ns, double sample_ns);
  std::uint64_t launches_per_sample() const { return launches_per_sample_; }

  // Records exactly this many launches, in samples of even size. Returns their time in ns.
  double record(std::uint64_t launches);

  // How much of a launch hides behind as much computation, as OSU defines it.
  double overlap_pct(std::uint64_t launches, double launch_ns);

  // What was recorded since the last of these.
  Timing take();
  void discard();

 private:
  double time_on_gpu(const std::function<void()>& work, bool hold);
  double time_on_host(std::uint64_t launches);

  Workload& workload_;
  const Work& work_;
  Communicator& communicator_;
  Watchdog& watchdog_;
  SamplerOptions options_;
  std::unique_ptr<GpuTimer> timer_;  // null on the host
  bool in_step_ = false;
  std::uint64_t launches_per_sample_ = 1;
  std::uint64_t launches_ = 0;
  double total_ns_ = 0;
  RunningStatistics samples_;
  std::vector<double> singles_;
};

}  // namespace assay
