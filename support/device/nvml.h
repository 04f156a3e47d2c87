#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// Read-only questions about one GPU. What NVML does not answer is left out.
class Nvml {
 public:
  // Null without the library, or if it does not know the GPU.
  static std::unique_ptr<Nvml> open(const std::string& bus_id);
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  std::string driver_version() const;
  Metrics limits() const;    // max_sm_clock_mhz, power_limit_w, max_pcie_width, ...
  Metrics gauges() const;    // sm_clock_mhz, power_w, temperature_c, pcie_width, ...
  Metrics counters() const;  // ecc_corrected, ecc_uncorrected, pcie_replays
  std::vector<std::string> throttle_reasons() const;
  std::optional<int> compute_processes() const;

 private:
  explicit Nvml(void* library) : library_(library) {}

  template <class... Arguments>
  int call(const char* function, Arguments... arguments) const;
  template <class Value, class... Selectors>
  void read(Metrics& into, const char* key, double scale, const char* function,
            Selectors... selectors) const;

  void* library_;
  void* device_ = nullptr;
  bool started_ = false;
};

}  // namespace assay
