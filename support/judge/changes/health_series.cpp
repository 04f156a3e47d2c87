// Each GPU's temperature and remapped rows over time. Counts that start again when the driver
// loads say nothing of its age, and are check's concern.

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/judge/changes/history.h"

namespace assay {
namespace {

// By date, and without the cards that have been replaced.
std::vector<const Participant*> readings_of_present_gpus(const Timeline& timeline) {
  std::vector<const Participant*> all;
  for (const Participant& own : timeline.table.participants) {
    if (!own.place.uuid.empty()) all.push_back(&own);
  }
  std::ranges::stable_sort(all, {}, [&](const Participant* own) {
    return std::pair(timeline.table.launches[own->launch].seconds, timeline.order[own->launch]);
  });
  std::map<Id, Id> cards;  // the latest in each slot
  for (const Participant* own : all) cards[own->slot] = own->hardware;
  std::set<Id> present;
  for (const auto& [slot, card] : cards) present.insert(card);
  std::erase_if(all, [&](const Participant* own) { return !present.contains(own->hardware); });
  return all;
}

SeriesFit fit_temperatures(std::vector<double> celsius, std::size_t tests) {
  constexpr double kScale = 100;     // Noise takes spreads as small as those of log times
  constexpr double kResolution = 1;  // of the sensor
  Noise noise(kPolicy.noise_of(Spread::variable), false);
  add_series(transformed(celsius, [](double value) { return value / kScale; }), noise);
  noise.fit();
  const double deviation = std::max(kScale * std::sqrt(noise.scatter(0).variance), kResolution);
  // A job that ran just before adds heat, so a reading counts as far as several in a row come near.
  const auto several = std::clamp<std::size_t>(celsius.size() / 10, 1, kPolicy.fewest_results);
  std::vector<double> reached(celsius.size());
  for (std::size_t first = 0, end = several; end <= celsius.size(); ++first, ++end) {
    const double least = *std::min_element(&celsius[first], celsius.data() + end);
    for (std::size_t i = first; i < end; ++i) reached[i] = std::max(reached[i], least);
  }
  for (std::size_t i = 0; i < celsius.size(); ++i)
    celsius[i] = std::min(celsius[i], reached[i] + 2 * deviation);
  return fit_series(celsius, deviation, std::max(kScale * noise.bound(0, tests), kResolution),
                    kPolicy.warming_celsius);
}

// A count has no noise, and a row is never given back.
SeriesFit fit_rows(const std::vector<double>& rows) {
  const auto first_of = [&](double least) {
    return static_cast<std::size_t>(
        std::ranges::find_if(rows, [=](double count) { return count >= least; }) - rows.begin());
  };
  const double growth = rows.back() - rows.front();
  if (growth < kPolicy.many_remapped_rows) return {rows};
  const std::size_t first = first_of(rows.front() + 1);
  const std::size_t last = first_of(rows.back());
  return {rows, {{first < last, first, first < last ? first - 1 : first, last, growth, true}}};
}

}  // namespace

void follow_health(const Timeline& timeline, const NameFilter& filter, History& history) {
  // By the GPU, and for its temperature by the load too: the run's flags and the power limit.
  std::map<std::tuple<Id, std::string_view, std::size_t, float>, CaseHistory> all;
  for (const Participant* own : readings_of_present_gpus(timeline)) {
    const Launch* point = &timeline.table.launches[own->launch];
    const auto add = [&](const HealthMeasure& measure, float value, std::size_t load, float watts) {
      if (std::isnan(value) || !filter.matches(measure.name)) return;
      CaseHistory& series = all[{own->hardware, measure.name, load, watts}];
      if (!series.points.empty() && series.points.back() == point) return;  // a shared GPU
      series.measure = &measure;
      series.place = &own->place;
      series.points.push_back(point);
      series.values.push_back(value);
    };
    add(kRemappedRows, own->health.remapped_rows, 0, 0);
    if (const auto load = timeline.load_of(point); load && !own->health.was_in_other_use)
      add(kTemperature, own->health.hottest_c, *load, own->specs.power_limit_w);
  }
  for (auto& [key, series] : all) {
    const bool is_count = series.measure == &kRemappedRows;
    const std::vector<double>& values = series.values;
    if (!is_count && values.size() < kPolicy.fewest_results) continue;
    series.part = series.place->label();
    series.fit = is_count ? fit_rows(values) : fit_temperatures(values, all.size() * values.size());
    if (is_count && series.fit.shifts.empty() && values.back() > values.front()) {
      history.add(warning(fmt::format("the remapped rows of {} rose from {} to {}", series.part,
                                      values.front(), values.back())));
    }
    history.health.push_back(std::move(series));
  }
}

}  // namespace assay
