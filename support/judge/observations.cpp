#include "support/judge/observations.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/judge/noise.h"
#include "support/judge/run_view.h"

namespace assay {
namespace {

double log_spread(double variation) { return std::sqrt(std::log1p(variation * variation)); }

// The lower median of a first time and the slowest rank's time in each retest.
double with_retests(double first, const Row& row, std::vector<double> Retest::* own) {
  if (!row.groups.empty()) return first;  // only some of the groups were measured again
  std::vector<double> times{first};
  for (const Retest& retest : row.retests) {
    times.resize(std::max(times.size(), 1 + (retest.*own).size()));
    for (std::size_t i = 0; i < (retest.*own).size(); ++i)
      times[i + 1] = std::max(times[i + 1], (retest.*own)[i]);
  }
  return lower_median(times);
}

LaunchTime time_of_repetitions(const std::vector<const Row*>& rows, const Row* deviation) {
  const Row& first = *rows.front();
  Logs logs;
  Logs bests;
  RunningStatistics repetitions;
  for (const Row* row : rows) {
    if (row->time_ns <= 0) return {};
    repetitions.add(logs.emplace_back(std::log(row->time_ns)));
    if (const double best = figure_or_zero(row->counters, "best_time"); best > 0)
      bests.push_back(std::log(best));
  }
  LaunchTime time{.mean_ns = with_retests(std::exp(median(logs)), first, &Retest::times_ns),
                  .statistic = first.statistic};
  if (!bests.empty())
    time.best_ns = with_retests(std::exp(median(bests)), first, &Retest::best_times_ns);

  const double samples = figure_or_zero(first.counters, "samples");
  if (logs.size() > 1) {
    time.spread = repetitions.standard_deviation();
    time.samples = static_cast<double>(logs.size());
  } else if (deviation != nullptr) {
    time.spread = log_spread(deviation->time_ns / first.time_ns);
    time.samples = std::max(1.0, static_cast<double>(first.repetitions));
  } else if (first.counters.contains("sample_cv")) {
    time.spread = log_spread(first.counters.at("sample_cv"));
    time.samples = std::max(2.0, samples);
  }
  // An aggregate's `iterations` counts repetitions, so there the samples stand in.
  const bool by_samples = !first.aggregate.empty() && samples > 0;
  time.iterations = std::max(by_samples ? samples : static_cast<double>(first.iterations), 1.0);
  return time;
}

}  // namespace

void Observations::add(const std::string& file, const Result& result) {
  RunView run(file, result, *this);
  observe(run);
}

const CaseRecord* Observations::find(const std::string& name) const {
  const auto known = case_ids_.find(name);
  return known == case_ids_.end() ? nullptr : &cases[known->second];
}

Id Observations::case_named(const std::string& name) {
  const auto [known, is_new] = case_ids_.try_emplace(name, cases.size());
  if (is_new) cases.push_back({name});
  return known->second;
}

Id Observations::number_for(const std::string& key) {
  const auto [known, is_new] = numbers_.try_emplace(key, numbers_.size());
  if (is_new) fingerprints_.push_back(std::hash<std::string>()(key));
  return known->second;
}

Place Observations::place_of(const Observation& observation) const {
  const Place& own = at(observation).place;
  if (observation.partner == kNoId) return own;
  const Place& other = participants[observation.partner].place;
  Place link{.kind = Place::Kind::link, .model = own.model, .file = own.file};
  link.ranks = {own.rank.value_or(0), other.rank.value_or(0)};
  std::ranges::sort(link.ranks);
  link.set_hosts({own.host, other.host});
  return link;
}

Place port_place(Place place, const CaseRecord& record) {
  if (!record.port_use || !place.rank || place.name.empty()) return place;
  const std::string all = place.name + (place.other_ports.empty() ? "" : ",") + place.other_ports;
  const std::vector<std::string_view> names = split(all, ',');
  place.kind = Place::Kind::port;
  place.name = names[record.port_use->nth % names.size()];
  return place;
}

std::string figure_text(double value, std::string_view counter, bool is_on_integers) {
  if (is_on_integers && counter.ends_with("TFLOPS")) return format_figure(value) + " TOPS";
  const std::string_view unit = unit_of(counter);
  if (unit == "ns") return format_time(value);
  if (counter.ends_with("peak_pct")) return fmt::format("{:.1f}% of the peak", value);
  return fmt::format("{} {}", format_figure(value), unit);
}

LaunchTime launch_time(const CaseRows& rows, Id launch) {
  LaunchTime slowest;
  for (const auto& [device, own] : grouped_by(rows.rows, &Row::device)) {
    const LaunchTime time = time_of_repetitions(own, rows.deviation);
    if (time.mean_ns == 0) return {.launch = launch};
    if (time.mean_ns > slowest.mean_ns) slowest = time;
  }
  slowest.launch = launch;
  return slowest;
}

bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b) {
  const double iterations = b.iterations / a.iterations;
  const double duration = iterations * b.mean_ns / a.mean_ns;
  return std::min(iterations, duration) > 2 || std::max(iterations, duration) < 0.5;
}

bool only_bursts_compare(const std::vector<const LaunchTime*>& times) {
  return std::ranges::all_of(times, [](const LaunchTime* time) { return time->best_ns > 0; }) &&
         std::ranges::any_of(times, [&](const LaunchTime* time) {
           return timed_for_different_lengths(*time, *times.back());
         });
}

}  // namespace assay
