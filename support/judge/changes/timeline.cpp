#include <algorithm>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/judge/changes/history.h"

namespace assay {
namespace {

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

void order_by_date(std::vector<const Launch*>& points, std::vector<std::string>& warnings) {
  for (const Launch* point : points) {
    if (point->seconds) continue;
    throw UsageError(fmt::format(
        "'{}' has no date in ISO 8601 (context.date), so its place is unknown. If each result "
        "names its commit, give their order with --commits",
        point->file));
  }
  std::ranges::stable_sort(points, {}, &Launch::seconds);
  const auto tie = std::ranges::adjacent_find(points, [](const auto& a, const auto& b) {
    return a->seconds == b->seconds && (a->commit != b->commit || a->commit.empty());
  });
  if (tie == points.end()) return;
  const std::string problem =
      fmt::format("'{}' and '{}' have the same date", (*tie)->file, (*std::next(tie))->file);
  if (points.front()->seconds == points.back()->seconds)
    throw UsageError(problem + ", as all do, so give their order with --commits");
  warnings.push_back(problem + ", so they are taken in the order given");
}

void order_by_commits(std::vector<const Launch*>& points, const CommitList& list) {
  for (const Launch* point : points) {
    if (point->commit.empty()) throw UsageError("--commits: '" + point->file + "' names no commit");
    if (place_of(point->commit, list.places)) continue;
    throw UsageError(fmt::format("--commits: '{}' does not list {}, the commit of '{}'", list.file,
                                 point->commit, point->file));
  }
  std::ranges::stable_sort(points, {}, [&](const Launch* point) {
    return std::pair(place_of(point->commit, list.places), point->seconds);
  });
}

}  // namespace

void Timeline::add(const std::string& file, const Result& result) {
  if (!result.drill.empty() || result.timings_meaningless) {
    warnings.push_back(file + " is left out, since it is a drill or from sanitizer mode");
    return;
  }
  table.add(file, result);
  environments_.emplace_back().add(result);
  std::string flags;  // without those that are off, of which each release has more
  for (const auto& [flag, value] : result.configuration) {
    if (value != "false") flags += fmt::format("{}={}\n", flag, value);
  }
  const bool is_whole = result.complete && result.failures.empty() && !result.rows.empty();
  loads_.push_back(is_whole ? std::optional(std::hash<std::string>()(flags)) : std::nullopt);
}

void Timeline::put_in_order(const CommitList& list) {
  for (const Launch& launch : table.launches) points.push_back(&launch);
  if (points.size() < kPolicy.fewest_results) {
    throw UsageError(fmt::format(
        "too few results: history needs {} or more to tell a step from noise, and has {}. For two, "
        "use assay compare",
        kPolicy.fewest_results, points.size()));
  }
  std::map<std::string, std::string> kinds;  // and a file of each
  for (const Launch* point : points) {
    if (!point->hardware.empty()) kinds.emplace(point->hardware, point->file);
  }
  if (kinds.size() > 1) {
    const auto text = [](const auto& kind) { return kind.first + " ('" + kind.second + "')"; };
    throw UsageError("the results are of mixed hardware, so give each kind its own history: " +
                     first_few(transformed(kinds, text)));
  }
  list.file.empty() ? order_by_date(points, warnings) : order_by_commits(points, list);
  order.resize(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) order[id_of(points[i])] = i;
  std::vector<Id> hosts = transformed(points, [&](const Launch* point) { return host_of(point); });
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  is_pool = hosts.size() > std::set(hosts.begin(), hosts.end()).size() + 1;
  if (const auto count = std::ranges::count(points, "", &Launch::commit); count > 0) {
    warnings.push_back(fmt::format(
        "no commit is recorded in {}, so a change there is named by its file. Record one with "
        "--benchmark_context=project_commit=HASH",
        counted(static_cast<std::size_t>(count), "result")));
  }
}

}  // namespace assay
