#include "tools/assay/history/series.h"

#include <algorithm>
#include <map>
#include <set>

#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

struct Sample {
  const HistoryPoint* point;
  const CaseTime* figures;
};

// Results that were timed for another length than the latest are left out if they are few.
// Otherwise it returns true: only the fastest samples are alike.
bool settle_lengths(std::vector<Sample>& samples) {
  std::vector<LaunchTime> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.figures->time);
  if (!only_bursts_compare(times)) return false;
  std::vector<Sample> alike = samples;
  std::erase_if(alike, [&](const Sample& sample) {
    return timed_for_different_lengths(sample.figures->time, times.back());
  });
  if (10 * alike.size() < 9 * samples.size()) return true;
  samples = std::move(alike);
  return false;
}

std::map<std::string_view, CaseHistory> split_into_parts(std::vector<Sample> samples,
                                                         bool is_pool) {
  const bool bursts = settle_lengths(samples);
  std::map<std::string_view, CaseHistory> by_part;
  for (const Sample& sample : samples) {
    const auto add = [&](std::string_view part, double log_time) {
      by_part[part].points.push_back(sample.point);
      by_part[part].log_times.push_back(log_time);
    };
    const CaseTime& figures = *sample.figures;
    const double log_time = bursts ? figures.time.log_best.value_or(0) : figures.time.log_time;
    add("", log_time);
    if (figures.median_gpu) add(kMedianGpu, log_time + *figures.median_gpu);
    if (is_pool && !sample.point->hosts.empty()) add(sample.point->hosts, log_time);
  }
  return by_part;
}

// False of one host, and of hosts that each replaced the one before.
bool hosts_take_turns(const Timeline& timeline) {
  std::set<std::string_view> hosts;
  std::size_t changes = 0;
  for (std::size_t i = 0; i < timeline.points.size(); ++i) {
    hosts.insert(timeline.points[i].hosts);
    changes += i > 0 && timeline.points[i].hosts != timeline.points[i - 1].hosts ? 1 : 0;
  }
  return changes > hosts.size();
}

}  // namespace

std::string CaseHistory::label() const {
  return std::string(short_name(name)) + (part.empty() ? "" : " on " + part);
}

std::vector<CaseHistory> series_of(const Timeline& timeline, const ChangeCriteria& criteria,
                                   std::vector<CaseHistory>& parts) {
  std::vector<std::vector<Sample>> by_case(timeline.cases.size());
  for (const HistoryPoint& point : timeline.points) {
    for (const CaseTime& figures : point.times)
      by_case[figures.place].push_back({&point, &figures});
  }
  const bool is_pool = hosts_take_turns(timeline);
  std::vector<CaseHistory> cases;
  for (std::size_t i = 0; i < by_case.size(); ++i) {
    if (!criteria.filter.matches(timeline.cases[i])) continue;
    for (auto& [part, series] : split_into_parts(std::move(by_case[i]), is_pool)) {
      if (!part.empty() && series.points.size() < Timeline::kFewestPoints) continue;
      series.name = timeline.cases[i];
      series.profile = timeline.profiles[i];
      series.part = part;
      (part.empty() ? cases : parts).push_back(std::move(series));
    }
  }
  return cases;
}

}  // namespace assay
