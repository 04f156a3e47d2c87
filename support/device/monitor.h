#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "support/device/nvml.h"

namespace assay {

// Mean power from the GPU's energy counter, which moves in steps about 100 ms apart. Only whole
// steps count, and too few of them give no figure.
class PowerMeter {
 public:
  void read(double seconds, double joules);
  void pause();  // what happens until the next reading does not count
  std::optional<double> watts() const;
  void restart() { seconds_ = joules_ = 0; }

 private:
  std::optional<double> counter_;
  std::optional<double> stepped_at_;
  double seconds_ = 0;
  double joules_ = 0;
};

// Samples a GPU's telemetry from a thread of its own, only while work is being timed.
class Monitor {
 public:
  Monitor(std::shared_ptr<const Nvml> nvml, int own_processes);

  // Begins a case, or resumes one whose repetitions are interleaved with other cases.
  void begin_case(std::int64_t id);
  void set_sampling(bool on);
  Metrics take_interval();  // the gauges since the last call, for a time series

  // All that was seen of the case so far. Errors count from the previous end_case() on, so call
  // this after validation. Without `counts_processes`, the last count of them stands.
  Telemetry end_case(bool counts_processes = true);

  // So that the case starts afresh in a later cycle or a retest.
  void forget_case(std::int64_t id);

 private:
  using Clock = std::chrono::steady_clock;

  // Each metric, reduced over time as the table of metrics says.
  struct Summary {
    struct Reduced {
      double value = 0;
      double samples = 0;
    };
    std::map<std::string, Reduced> metrics;
    std::set<std::string> throttle;
    PowerMeter power;

    void add(const Metrics& sample);
    Metrics figures() const;
  };

  void sample();
  void watch(const std::stop_token& stop);

  std::shared_ptr<const Nvml> nvml_;
  int own_processes_;
  Metrics limits_;
  Metrics counters_;  // as last read
  int processes_ = -1;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool sampling_ = false;
  Clock::time_point switched_at_;  // when sampling last began or ended
  std::int64_t current_ = 0;
  std::map<std::int64_t, Summary> cases_;
  Summary interval_;
  std::jthread thread_;  // last, so that it ends before the rest
};

}  // namespace assay
