#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "support/core/statistics.h"
#include "support/device/nvml.h"

namespace assay {

// NVML still names the power cap for a while after the load that met it has ended.
bool is_clear_of_power_cap(const Metrics& gauges, const Metrics& limits);

// Samples a GPU's telemetry from a thread of its own, only while work is being timed.
class Monitor {
 public:
  Monitor(std::unique_ptr<Nvml> nvml, int own_processes);
  ~Monitor();
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  void begin_case();
  void set_sampling(bool on);
  Metrics take_interval();  // the gauges since the last call, for a time series
  Telemetry end_case();

 private:
  struct Summary {
    std::map<std::string, RunningStatistics> gauges;
    Metrics highest;
    std::set<std::string> throttle;

    void add(const Metrics& sample, const std::vector<std::string>& reasons);
    Metrics figures() const;
  };

  void sample();
  void watch();

  std::unique_ptr<Nvml> nvml_;
  int own_processes_;
  Metrics limits_;
  Metrics counters_at_start_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool sampling_ = false;
  bool closing_ = false;
  unsigned case_number_ = 0;
  Summary case_;
  Summary interval_;
  std::thread thread_;
};

}  // namespace assay
