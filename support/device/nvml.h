#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {
namespace nvml {

struct Api;

// Read-only questions about one GPU. What NVML does not answer is left out. docs/results.md
// explains each key.
class Nvml {
 public:
  // Null without the library, or if it does not know the GPU.
  static std::unique_ptr<Nvml> open(const std::string& bus_id);
  ~Nvml();

  const std::string& bus_id() const { return bus_id_; }
  std::string driver_version() const;
  bool is_over_c2c() const;
  Attributes identity() const;  // serial, pci_id, nvlink_domain, ...
  Metrics limits() const;       // max_sm_clock_mhz, power_limit_w, max_pcie_width, ...

  // Quick enough to ask during or between cases.
  Metrics gauges() const;    // sm_clock_mhz, temperature_c, pcie_width, ...
  Metrics counters() const;  // ecc_corrected, ecc_uncorrected, pcie_replays
  std::optional<double> energy_joules() const;
  std::vector<std::string> throttle_reasons() const;
  std::optional<int> compute_processes() const;

  Metrics health() const;  // remapped rows, lifetime ECC counts, NVLink, the fabric, ...
  std::optional<std::vector<int>> xids();  // each kind that was raised since open()

  // True if NVML cannot reach another GPU of this node, though it is allowed to.
  bool cannot_reach(const std::string& bus_id) const;

 private:
  Nvml() = default;

  std::unique_ptr<const Api> api_;
  std::string bus_id_;
  void* device_ = nullptr;
  void* xid_events_ = nullptr;  // null if NVML does not deliver them
  std::set<int> xids_;
};

}  // namespace nvml

using nvml::Nvml;

}  // namespace assay
