#include "support/judge/changes/environment.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

constexpr std::size_t kMostValuesShown = 8;
constexpr double kClockDrift = 0.02;

using Values = std::map<std::string, std::size_t>;

std::set<std::pair<std::string, std::string>> settings_of(const Result& result) {
  std::set<std::pair<std::string, std::string>> settings;
  settings.insert(result.environment.begin(), result.environment.end());
  settings.insert(result.configuration.begin(), result.configuration.end());
  for (const auto& [key, value] : result.context.facts) {
    if (key != "host_name" || result.ranks.empty()) settings.emplace(key, value);
  }
  if (result.context.num_cpus > 0) {
    settings.emplace("num_cpus", std::to_string(result.context.num_cpus));
    settings.emplace("cpu_scaling_enabled", result.context.cpu_scaling_enabled ? "true" : "false");
  }
  if (!result.context.caches.empty()) settings.emplace("caches", caches_of(result.context));
  if (!result.ranks.empty()) settings.emplace("ranks", std::to_string(result.ranks.size()));
  for (const RankInfo& rank : result.ranks) {
    if (!rank.host.empty()) settings.emplace("host", rank.host);
    settings.insert(rank.facts.begin(), rank.facts.end());
    for (const auto& [key, value] : rank.figures) settings.emplace(key, fmt::format("{:g}", value));
  }
  return settings;
}

bool differs_between_any_runs(std::string_view key) {
  return key == "date" || key == "executable" || key == "slurm_job_id" || key == "slurm_step_id" ||
         key == "planned_seconds" || key == "process_ids";
}

// Those that `other` lacks come first, so that a long list still shows the difference.
std::string listed(const Values& values, const Values& other, std::size_t count_below) {
  std::vector<std::pair<std::string, std::size_t>> order(values.begin(), values.end());
  std::ranges::stable_sort(order, std::greater{}, [&](const auto& entry) {
    return std::pair(!other.contains(entry.first), entry.second);
  });
  const bool worth_counting = !order.empty() && order.front().second > 1;
  std::vector<std::string> parts;
  for (const auto& [value, files] : order | std::views::take(kMostValuesShown)) {
    const bool is_counted = worth_counting && files < count_below;
    parts.push_back(is_counted ? fmt::format("{} ({})", value, counted(files, "file")) : value);
  }
  if (order.size() > parts.size())
    parts.push_back(fmt::format("and {} more", order.size() - parts.size()));
  return join(parts, "; ");
}

std::string megahertz(const RunningStatistics& mhz) { return fmt::format("{:.0f}", mhz.mean()); }

}  // namespace

std::string caches_of(const Context& context) {
  std::vector<std::string> caches;
  for (const Context::Cache& cache : context.caches) {
    if (cache.type == "Instruction") continue;
    caches.push_back(
        fmt::format("L{} {}", cache.level, format_bytes(std::max<std::int64_t>(cache.size, 0))));
  }
  return join(caches, ", ");
}

std::string describe(const EnvironmentChange& change) {
  return fmt::format("{}: {} to {}", change.key, change.before.empty() ? "(absent)" : change.before,
                     change.after.empty() ? "(absent)" : change.after);
}

void Environment::add(const Result& result) {
  ++files_;
  is_recorded_ |= !result.environment.empty() || result.context.num_cpus > 0;
  for (const auto& [key, value] : settings_of(result)) ++files_with_[key][value];
  if (result.context.mhz_per_cpu > 0) clocks_["mhz_per_cpu"].add(result.context.mhz_per_cpu);
  for (const std::string key : {"sm_clock_mhz", "memory_clock_mhz"}) {
    RunningStatistics clock;
    for (const Row& row : result.rows) {
      for (const Telemetry& telemetry : row.telemetry) {
        if (telemetry.figures.contains(key)) clock.add(telemetry.figures.at(key));
      }
    }
    if (clock.count() > 0) clocks_[key].add(clock.mean());
  }
}

Attributes Environment::summary() const {
  Attributes facts;
  for (const auto& [key, values] : files_with_) facts[key] = listed(values, {}, files_);
  for (const auto& [key, clock] : clocks_) facts[key] = megahertz(clock);
  return facts;
}

std::vector<EnvironmentChange> Environment::changes_since(const Environment& base) const {
  std::map<std::string, std::pair<Values, Values>> sides;
  for (const auto& [key, values] : base.files_with_) sides[key].first = values;
  for (const auto& [key, values] : files_with_) sides[key].second = values;
  std::vector<EnvironmentChange> changes;
  for (const auto& [key, side] : sides) {
    const auto& [before, after] = side;
    const auto same_value = [](const auto& a, const auto& b) { return a.first == b.first; };
    if (differs_between_any_runs(key) || std::ranges::equal(before, after, same_value)) continue;
    changes.push_back({key, listed(before, after, 0), listed(after, before, 0)});
  }
  for (const auto& [key, clock] : clocks_) {
    const RunningStatistics& before = base.clocks_.contains(key) ? base.clocks_.at(key) : clock;
    if (std::abs(clock.mean() - before.mean()) > kClockDrift * before.mean())
      changes.push_back({key, megahertz(before), megahertz(clock)});
  }
  return changes;
}

}  // namespace assay
