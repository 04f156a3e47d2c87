#include "tools/assay/compare/launches.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "support/core/statistics.h"
#include "support/core/text.h"

namespace assay {
namespace {

const RankInfo* rank_numbered(const Result& result, int rank) {
  const bool known = rank >= 0 && rank < std::ssize(result.ranks);
  return known ? &result.ranks[static_cast<std::size_t>(rank)] : nullptr;
}

// "node07 GPU 3, rank 11: ", or as much of that as is known.
std::string where(const Result& result, std::optional<int> rank) {
  const RankInfo* info = rank ? rank_numbered(result, *rank) : nullptr;
  std::string text = info != nullptr ? gpu_place(*info).label : job_place(result).label;
  if (rank) text += fmt::format("{}rank {}", text.empty() ? "" : ", ", *rank);
  return text.empty() ? text : text + ": ";
}

std::string reason_in(const Attributes& unavailable, const std::string& name) {
  std::string reason = fact_or(unavailable, name);
  for (const std::string_view back_end : split(name, '/')) {
    if (reason.empty()) reason = fact_or(unavailable, back_end);
  }
  return reason;
}

// The times of a launch's parts: the median of the repetitions, and of ranks that share a place the
// slowest.
class PartTimes {
 public:
  void add(PlaceId place, double time_ns, double best_ns) {
    auto& [time, best] = repetition_[place];
    time = std::max(time, time_ns);
    best = std::max(best, best_ns);
  }

  void end_repetition() {
    for (const auto& [place, times] : std::exchange(repetition_, {})) {
      if (times.first > 0) logs_[place].first.push_back(std::log(times.first));
      if (times.second > 0) logs_[place].second.push_back(std::log(times.second));
    }
  }

  void append_to(CaseLaunches& launches) const {
    const double burst_gain = launches.jobs.back().log_time - launches.jobs.back().log_best;
    for (const auto& [place, logs] : logs_) {
      const auto& [times, bests] = logs;
      if (times.empty()) continue;
      launches.parts.push_back({place, !bests.empty(), median(times),
                                bests.empty() ? median(times) - burst_gain : median(bests)});
    }
    launches.most_parts = std::max(launches.most_parts, logs_.size());
    launches.fewest_parts = std::min(launches.fewest_parts, logs_.size());
  }

 private:
  std::map<PlaceId, std::pair<double, double>> repetition_;
  std::map<PlaceId, std::pair<std::vector<double>, std::vector<double>>> logs_;
};

void note_conditions(const Row& row, CaseLaunches& launches) {
  if (!row.statistic.empty()) launches.statistics.insert(row.statistic);
  for (const Telemetry& telemetry : row.telemetry) {
    for (const std::string& why : abnormal_throttling(telemetry)) launches.throttle.insert(why);
  }
}

// An imported row names its GPU by the ordinal alone.
Place imported_gpu(const Result& result, int device) {
  const auto rank = std::ranges::find(result.ranks, std::optional(device), &RankInfo::device);
  if (rank != result.ranks.end()) return gpu_place(*rank);
  return gpu_place({.host = job_place(result).host, .device = device});
}

}  // namespace

std::map<std::string, std::string> failed_cases(const Result& result) {
  std::map<std::string, std::string> failed;
  for (const Failure& failure : result.failures) {
    failed.emplace(failure.name, where(result, failure.rank) +
                                     (failure.reason.empty() ? "no reason given" : failure.reason));
  }
  for (const Row& row : result.rows) {
    for (const Telemetry& telemetry : row.telemetry) {
      const auto errors = telemetry.figures.find("ecc_uncorrected");
      if (errors == telemetry.figures.end() || errors->second <= 0) continue;
      failed.emplace(row.run_name,
                     fmt::format("{}{:g} uncorrected ECC error{}", where(result, telemetry.rank),
                                 errors->second, errors->second == 1 ? "" : "s"));
    }
  }
  return failed;
}

PlaceId Launches::id_of(const Place& place) {
  const auto [known, added] = place_ids_.try_emplace(place.identity + '\n' + place.position,
                                                     static_cast<PlaceId>(places_.size()));
  if (added) places_.push_back(place);
  return known->second;
}

// Also notes that the present launch ran the case.
CaseLaunches& Launches::entry(const std::string& name) {
  const auto [known, added] = index_.try_emplace(name, cases_.size());
  if (added) cases_.push_back({name});
  CaseLaunches& launches = cases_[known->second];
  const std::size_t present = launches_.size() - 1;
  if (added || launches.launches.back() != present) launches.launches.push_back(present);
  const std::size_t own = launches_.back().suite;
  const std::size_t earlier = launches_[launches.launches.front()].suite;
  if (own != earlier) {
    for (Launch& launch : launches_) launch.suite = launch.suite == own ? earlier : launch.suite;
  }
  return launches;
}

const CaseLaunches* Launches::find(const std::string& name) const {
  const auto known = index_.find(name);
  return known == index_.end() ? nullptr : &cases_[known->second];
}

std::size_t Launches::launches_expected(const CaseLaunches& launches) const {
  const std::size_t suite = launches_[launches.launches.front()].suite;
  return static_cast<std::size_t>(std::ranges::count(launches_, suite, &Launch::suite));
}

bool Launches::came_and_went(const CaseLaunches& launches) const {
  if (launches.launches.size() == count()) return false;
  std::set<std::string_view> hosts;
  for (const std::size_t i : launches.launches) hosts.insert(places_[launches_[i].job].position);
  for (std::size_t i = 0; i < count(); ++i) {
    if (!std::ranges::binary_search(launches.launches, i) &&
        hosts.contains(places_[launches_[i].job].position) &&
        !reason_in(launches_[i].unavailable, launches.name).empty()) {
      return true;
    }
  }
  return false;
}

std::string Launches::why_unavailable(const std::string& name) const {
  for (const Launch& launch : launches_) {
    std::string reason = reason_in(launch.unavailable, name);
    if (!reason.empty()) return reason;
  }
  return {};
}

void Launches::add_remarks(const std::string& file, const Result& result) {
  if (!result.complete) {
    incomplete_.push_back(fmt::format("{} {}", file, incompleteness(result)));
  } else if (result.rows.empty() && result.failures.empty()) {
    incomplete_.push_back(file + " holds no measurement");
  }
  if (result.timings_meaningless) {
    incomplete_.push_back(file + " comes from sanitizer mode, so its times mean nothing");
  }
  if (!result.drill.empty()) {
    warnings_.push_back(fmt::format("{} is a drill (--inject={})", file, result.drill));
  }
  for (const std::string& warning : result.warnings) {
    if (passed_on_.insert(warning).second) {
      warnings_.push_back(fmt::format("{}: {}", file, warning));
    }
  }
}

void Launches::add_parts(const Result& result, const CaseRows& rows,
                         const std::vector<RankPlaces>& ranks, CaseLaunches& launches) {
  const Scope scope = rows.rows.front()->description.value_or(Description{}).scope;
  if (scope != Scope::device && scope != Scope::host) return;
  const auto place = scope == Scope::device ? &RankPlaces::gpu : &RankPlaces::host;
  PartTimes times;
  for (const Row* row : rows.rows) {
    const auto best = row->counters.find("best_time");
    const double best_ns = best == row->counters.end() ? 0 : best->second;
    if (row->device) {
      times.add(id_of(imported_gpu(result, *row->device)), row->time_ns, best_ns);
    } else if (ranks.size() == 1) {
      times.add(ranks.front().*place, row->time_ns, best_ns);
    } else if (row->rank_times_ns.size() == ranks.size()) {
      const bool bests = row->rank_best_times_ns.size() == ranks.size();
      for (std::size_t i = 0; i < ranks.size(); ++i) {
        times.add(ranks[i].*place, row->rank_times_ns[i], bests ? row->rank_best_times_ns[i] : 0);
      }
    }
    times.end_repetition();
  }
  times.append_to(launches);
}

void Launches::add_links(const Result& result, const CaseRows& rows, CaseLaunches& launches) {
  PartTimes times;
  for (const Row* row : rows.rows) {
    for (const GroupFigure& group : row->groups) {
      std::vector<const RankInfo*> ends;
      ends.reserve(group.ranks.size());
      for (const int rank : group.ranks) ends.push_back(rank_numbered(result, rank));
      if (ends.empty() || std::ranges::count(ends, nullptr) > 0) continue;
      times.add(id_of(link_place(ends)), group.time_ns, group.best_ns);
    }
    times.end_repetition();
  }
  times.append_to(launches);
  launches.parts_are_links = true;
}

void Launches::add(const std::string& file, const Result& result) {
  const PlaceId job = id_of(job_place(result));
  launches_.push_back({job, launches_.size()});
  for (const Skipped& skipped : result.unavailable) {
    launches_.back().unavailable[skipped.name] = skipped.reason;
  }
  environment_.add(result);
  if (std::string commit = commit_of(result); !commit.empty()) commits_.insert(std::move(commit));
  add_remarks(file, result);

  std::vector<RankPlaces> ranks;
  ranks.reserve(result.ranks.size());
  for (const RankInfo& rank : result.ranks) {
    ranks.push_back({id_of(gpu_place(rank)), id_of(host_place(rank))});
  }
  for (const CaseRows& rows : rows_by_case(result)) {
    const Row& first = *rows.rows.front();
    CaseLaunches& launches = entry(first.run_name);
    const auto time = launch_time(rows);
    if (result.timings_meaningless || !time) {
      launches.untimed = time ? "run in sanitizer mode" : "a time of zero or less";
      continue;
    }
    launches.profile = profile_of(result, first);
    launches.times.push_back(*time);
    launches.jobs.push_back(
        {job, time->log_best.has_value(), time->log_time, time->log_best.value_or(0)});
    if (first.groups.empty()) {
      add_parts(result, rows, ranks, launches);
    } else {
      add_links(result, rows, launches);
    }
    for (const Row* row : rows.rows) note_conditions(*row, launches);
  }
  for (const auto& [name, reason] : failed_cases(result)) entry(name).failure = reason;
}

}  // namespace assay
