#include "tools/assay/check/conditions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay {
namespace {

struct Event {
  std::string_view key;  // a throttle reason, or a telemetry count
  std::string_view meaning;
  bool alarming;
};

constexpr auto kEvents = std::to_array<Event>({
    {"hw_thermal", "thermal throttling (hw_thermal)", true},
    {"sw_thermal", "thermal throttling (sw_thermal)", true},
    {"power_brake", "throttled by the power supply (power_brake)", true},
    {"hw_slowdown", "throttled by the hardware (hw_slowdown)", true},
    {"power_cap", "throttled at the power limit (power_cap)", false},
    {"clock_setting", "throttled by a clock setting (clock_setting)", false},
    {"sync_boost", "throttled with its group (sync_boost)", false},
    {"other_processes", "other processes on the GPU", false},
    {"ecc_uncorrected", "uncorrected ECC errors", false},
    {"ecc_corrected", "corrected ECC errors", true},
    {"pcie_replays", "PCIe replays", true},
    {"", "throttled for a reason that this release does not know", false},
});
static_assert(kEvents.size() <= std::numeric_limits<Events>::digits, "widen Events");

constexpr double kLowClock = 0.95;
constexpr int kHotCelsius = 80;

double figure(const Metrics& figures, std::string_view key) {
  const auto found = figures.find(key);
  return found == figures.end() ? 0 : found->second;
}

std::vector<std::string> meanings(Events events, bool alarming_only) {
  std::vector<std::string> found;
  for (std::size_t i = 0; i < kEvents.size(); ++i) {
    if ((events >> i & 1U) != 0 && (kEvents[i].alarming || !alarming_only)) {
      found.emplace_back(kEvents[i].meaning);
    }
  }
  return found;
}

}  // namespace

Conditions conditions_of(const Telemetry& telemetry) {
  const auto small = [&](std::string_view key) {
    return static_cast<std::uint16_t>(
        std::lround(std::clamp(figure(telemetry.figures, key), 0.0, 65535.0)));
  };
  Conditions conditions{small("sm_clock_mhz"),  small("memory_clock_mhz"), small("power_w"),
                        small("temperature_c"), small("pcie_generation"),  small("pcie_width")};
  for (std::size_t i = 0; i < kEvents.size(); ++i) {
    if (figure(telemetry.figures, kEvents[i].key) > 0) conditions.events |= Events{1} << i;
  }
  for (const std::string& reason : telemetry.throttle) {
    const auto* event = std::ranges::find(kEvents.begin(), kEvents.end() - 1, reason, &Event::key);
    conditions.events |= Events{1} << (event - kEvents.begin());
  }
  return conditions;
}

std::string likely_cause(const Conditions& conditions, const Norms& norms) {
  if (conditions == Conditions{}) return {};
  std::vector<std::string> causes = meanings(conditions.events, false);
  const bool throttled = !causes.empty();
  const auto limit = [&](std::string_view key) { return figure(*norms.limits, key); };
  const auto add_if_low = [&](std::string_view what, int value, double norm,
                              std::string_view unit) {
    if (value == 0 || value >= kLowClock * norm) return;
    causes.push_back(fmt::format("{0}{1}{3} against {2:.0f}{3}", what, value, norm, unit));
  };
  add_if_low("SM clock ", conditions.sm_clock_mhz,
             norms.usual_sm_clock_mhz > 0 ? norms.usual_sm_clock_mhz : limit("max_sm_clock_mhz"),
             " MHz");
  add_if_low("memory clock ", conditions.memory_clock_mhz, limit("max_memory_clock_mhz"), " MHz");
  if (norms.uses_pcie) {
    add_if_low("PCIe generation ", conditions.pcie_generation, limit("max_pcie_generation"), "");
    add_if_low("PCIe width ", conditions.pcie_width, limit("max_pcie_width"), " lanes");
  }
  if (conditions.temperature_c >= kHotCelsius) {
    causes.push_back(fmt::format("{} °C", conditions.temperature_c));
  }
  if (throttled && conditions.power_w > 0 && limit("power_limit_w") > 0) {
    causes.push_back(fmt::format("{} W of {:.0f} W", conditions.power_w, limit("power_limit_w")));
  }
  return join(causes, ", ");
}

std::string alarming_events(Events events) { return join(meanings(events, true), ", "); }

}  // namespace assay
