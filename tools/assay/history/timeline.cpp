#include "tools/assay/history/timeline.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "tools/assay/compare/launches.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/results/dates.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// Hosts of one kind may take turns, as in a pool of CI machines.
std::string hardware_of(const Result& result) {
  if (result.ranks.empty())
    return counted(static_cast<std::size_t>(result.context.num_cpus), "CPU");
  std::set<std::string> models;
  for (const RankInfo& rank : result.ranks)
    models.insert(fact_or(rank.facts, "device_name", fact_or(rank.facts, "cpu", "no GPU")));
  return fmt::format("{} on {}", counted(result.ranks.size(), "rank"),
                     join({models.begin(), models.end()}, " and "));
}

std::optional<double> median_gpu_of(const Row& row) {
  if (row.rank_times_ns.size() < 3 ||
      row.description.value_or(Description{}).scope != Scope::device)
    return std::nullopt;
  const double ratio = median(row.rank_times_ns) / row.time_ns;
  return std::isnormal(ratio) && ratio > 0 ? std::optional(std::log(ratio)) : std::nullopt;
}

// The first word of each line, as `git rev-list` or `git log --oneline` prints it.
std::map<std::string, std::size_t> commit_places(const std::string& file) {
  std::map<std::string, std::size_t> places;
  LineReader reader(file);
  while (const auto line = reader.next()) {
    const std::string_view text = trim(line->text);
    if (!text.empty()) places.emplace(text.substr(0, text.find_first_of(" \t")), places.size());
  }
  return places;
}

// Either hash may be the shorter, and a result's may end in -dirty.
std::optional<std::size_t> place_of(const std::string& commit,
                                    const std::map<std::string, std::size_t>& places) {
  const auto next = places.lower_bound(commit);
  if (next != places.end() && next->first.starts_with(commit)) return next->second;
  if (next != places.begin() && commit.starts_with(std::prev(next)->first))
    return std::prev(next)->second;
  const auto suffix = commit.rfind("-dirty");
  return suffix == std::string::npos ? std::nullopt : place_of(commit.substr(0, suffix), places);
}

}  // namespace

void Timeline::add(const std::string& file, const Result& result) {
  if (!result.drill.empty() || result.timings_meaningless) {
    warnings.push_back(file + " is left out, since it is a drill or from sanitizer mode");
    return;
  }
  HistoryPoint point{file,
                     fact_or(result.context.facts, "date"),
                     date_of(result),
                     commit_of(result),
                     result.rows.empty() ? "" : hardware_of(result),
                     job_place(result).position,
                     incompleteness(result),
                     failed_cases(result)};
  point.environment.add(result);
  for (const CaseRows& rows : rows_by_case(result)) {
    const std::optional<LaunchTime> time = launch_time(rows);
    if (!time) continue;
    const Row& first = *rows.rows.front();
    const auto [place, is_new] = places_.try_emplace(first.run_name, cases.size());
    if (is_new) {
      cases.push_back(first.run_name);
      profiles.push_back(profile_of(result, first));
    }
    point.times.push_back({place->second, *time, median_gpu_of(first)});
  }
  points.push_back(std::move(point));
}

void Timeline::order_by_date() {
  for (const HistoryPoint& point : points) {
    if (point.seconds) continue;
    throw UsageError(fmt::format(
        "'{}' has no date in ISO 8601 (context.date), so its place is unknown. If each result "
        "names its commit, give their order with --commits",
        point.file));
  }
  std::ranges::stable_sort(points, {}, &HistoryPoint::seconds);
  const auto tie = std::ranges::adjacent_find(points, [](const auto& a, const auto& b) {
    return a.seconds == b.seconds && (a.commit != b.commit || a.commit.empty());
  });
  if (tie == points.end()) return;
  const std::string problem =
      fmt::format("'{}' and '{}' have the same date", tie->file, std::next(tie)->file);
  if (points.front().seconds == points.back().seconds)
    throw UsageError(problem + ", as all do, so give their order with --commits");
  warnings.push_back(problem + ", so they are taken in the order given");
}

void Timeline::order_by_commits(const std::string& commits_file) {
  const auto listed = commit_places(commits_file);
  std::map<std::string, std::size_t> places;
  for (const HistoryPoint& point : points) {
    if (point.commit.empty())
      throw UsageError(fmt::format("--commits: '{}' names no commit", point.file));
    const std::optional<std::size_t> place = place_of(point.commit, listed);
    if (!place) {
      throw UsageError(fmt::format("--commits: '{}' does not list {}, the commit of '{}'",
                                   commits_file, point.commit, point.file));
    }
    places[point.commit] = *place;
  }
  std::ranges::stable_sort(points, {}, [&](const HistoryPoint& point) {
    return std::pair(places.at(point.commit), point.seconds);
  });
}

void Timeline::put_in_order(const std::string& commits_file) {
  if (points.size() < kFewestPoints) {
    throw UsageError(fmt::format(
        "too few results: history needs {} or more to tell a step from noise, and has {}. For two, "
        "use assay compare",
        kFewestPoints, points.size()));
  }
  std::map<std::string, std::string> kinds;  // and a file of each
  for (const HistoryPoint& point : points) {
    if (!point.hardware.empty()) kinds.emplace(point.hardware, point.file);
  }
  if (kinds.size() > 1) {
    std::vector<std::string> examples;
    examples.reserve(kinds.size());
    for (const auto& [kind, file] : kinds) examples.push_back(fmt::format("{} ('{}')", kind, file));
    throw UsageError("the results are of mixed hardware, so give each kind its own history: " +
                     first_few(examples));
  }
  commits_file.empty() ? order_by_date() : order_by_commits(commits_file);
  if (const auto count = std::ranges::count(points, "", &HistoryPoint::commit); count > 0) {
    warnings.push_back(fmt::format(
        "no commit is recorded in {}, so a change there is named by its file. Record one with "
        "--benchmark_context=project_commit=HASH",
        counted(static_cast<std::size_t>(count), "result")));
  }
}

}  // namespace assay
