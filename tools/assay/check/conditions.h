#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/core/results/result.h"

namespace assay {

// Data-centre GPUs begin to slow themselves down between these two.
inline constexpr int kWarmCelsius = 85;
inline constexpr int kOverheatedCelsius = 90;

// A bit for each throttle reason, and for each count that grew.
using Events = std::uint32_t;

// The telemetry of one GPU in one case, small enough to keep for a whole fleet. 0 is unknown.
struct Conditions {
  std::uint16_t sm_clock_mhz = 0;
  std::uint16_t memory_clock_mhz = 0;
  std::uint16_t power_w = 0;
  std::uint16_t temperature_c = 0;
  std::uint16_t pcie_generation = 0;
  std::uint16_t pcie_width = 0;
  Events events = 0;

  bool operator==(const Conditions&) const = default;
};

Conditions conditions_of(const Telemetry& telemetry);

// What to set conditions against.
struct Norms {
  const Metrics* limits = nullptr;  // the rank's max_sm_clock_mhz and so on
  double usual_sm_clock_mhz = 0;    // of the GPUs it is compared with
  bool uses_pcie = false;           // an idle link lowers its generation
};

std::string likely_cause(const Conditions& conditions, const Norms& norms);

// The bits of these throttle reasons or telemetry counts.
Events events_named(std::initializer_list<std::string_view> keys);

std::string describe_events(Events events);

}  // namespace assay
