#include "tools/assay/check/conditions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/check/rank_figures.h"

namespace assay {
namespace {

struct Event {
  std::string_view key;  // a throttle reason, or a telemetry count
  std::string_view meaning;
};

constexpr auto kEvents = std::to_array<Event>({
    {"hw_thermal", "thermal throttling (hw_thermal)"},
    {"sw_thermal", "thermal throttling (sw_thermal)"},
    {"power_brake", "throttled by the power supply (power_brake)"},
    {"hw_slowdown", "throttled by the hardware (hw_slowdown)"},
    {"power_cap", "throttled at the power limit (power_cap)"},
    {"clock_setting", "throttled by a clock setting (clock_setting)"},
    {"sync_boost", "throttled with its group (sync_boost)"},
    {"other_processes", "other processes on the GPU"},
    {"ecc_uncorrected", "uncorrected ECC errors"},
    {"ecc_corrected", "corrected ECC errors"},
    {"pcie_replays", "PCIe replays"},
    {"", "throttled for a reason that this release does not know"},
});
static_assert(kEvents.size() <= std::numeric_limits<Events>::digits, "widen Events");

constexpr double kLowClock = 0.95;
constexpr int kHotCelsius = 80;

Events event_named(std::string_view key) {
  const auto* event = std::ranges::find(kEvents.begin(), kEvents.end() - 1, key, &Event::key);
  return Events{1} << (event - kEvents.begin());
}

}  // namespace

Conditions conditions_of(const Telemetry& telemetry) {
  const auto small = [&](std::string_view key) {
    return static_cast<std::uint16_t>(
        std::lround(std::clamp(figure_or_zero(telemetry.figures, key), 0.0, 65535.0)));
  };
  Conditions conditions{small("sm_clock_mhz"),  small("memory_clock_mhz"), small("power_w"),
                        small("temperature_c"), small("pcie_generation"),  small("pcie_width")};
  for (std::size_t i = 0; i < kEvents.size(); ++i) {
    if (figure_or_zero(telemetry.figures, kEvents[i].key) > 0) conditions.events |= Events{1} << i;
  }
  for (const std::string& reason : telemetry.throttle) conditions.events |= event_named(reason);
  return conditions;
}

std::string likely_cause(const Conditions& conditions, const Norms& norms) {
  if (conditions == Conditions{}) return {};
  const auto limit = [&](std::string_view key) { return figure_or_zero(*norms.limits, key); };
  // Every GPU reaches its power limit, so that is a cause only beside a lower clock than others'.
  Events events = conditions.events;
  if (conditions.sm_clock_mhz >= kLowClock * norms.usual_sm_clock_mhz) {
    events &= ~event_named("power_cap");
  }
  std::vector<std::string> causes;
  if (events != 0) causes.push_back(describe_events(events));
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
  if (events != 0 && conditions.power_w > 0 && limit("power_limit_w") > 0) {
    causes.push_back(fmt::format("{} W of {:.0f} W", conditions.power_w, limit("power_limit_w")));
  }
  return join(causes, ", ");
}

Events events_named(std::initializer_list<std::string_view> keys) {
  Events events = 0;
  for (const std::string_view key : keys) events |= event_named(key);
  return events;
}

std::string describe_events(Events events) {
  std::vector<std::string> meanings;
  for (std::size_t i = 0; i < kEvents.size(); ++i) {
    if ((events >> i & 1U) != 0) meanings.emplace_back(kEvents[i].meaning);
  }
  return join(meanings, ", ");
}

}  // namespace assay
