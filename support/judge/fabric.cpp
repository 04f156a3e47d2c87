#include "support/judge/fabric.h"

#include <cmath>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"

namespace assay {
namespace {

using Indices = std::vector<std::size_t>;
constexpr int kAllRails = -1;

Id host_at(const Participant* end) { return end->nodes.front(); }

std::pair<Id, Id> hosts_of(const PathTime& path) {
  return std::minmax({host_at(path.from), host_at(path.to)});
}

// By host, the set of hosts that reach each other in `longest` or less. A slow host is in none. Two
// hosts meet on each rail. The median pair stands for them, so that one bad port does not.
std::map<Id, Id> close_sets(const std::vector<PathTime>& paths, double longest, int rail) {
  std::map<std::pair<Id, Id>, Logs> meetings;
  for (const PathTime& path : paths) {
    if (rail == kAllRails || path.from->local == rail)
      meetings[hosts_of(path)].push_back(path.time);
  }
  std::map<Id, std::vector<Id>> neighbours;
  for (const auto& [hosts, times] : meetings) {
    if (lower_median(times) > longest) continue;
    neighbours[hosts.first].push_back(hosts.second);
    neighbours[hosts.second].push_back(hosts.first);
  }
  std::map<Id, Id> sets;
  for (const auto& [first, ignored] : neighbours) {
    for (std::vector<Id> waiting{first}; !waiting.empty();) {
      const Id host = waiting.back();
      waiting.pop_back();
      if (sets.emplace(host, first).second) append(waiting, neighbours[host]);
    }
  }
  return sets;
}

// A host with fewer ranks loads its ports less, so its paths are faster by nature.
Logs times_under_full_load(const std::vector<PathTime>& paths) {
  const auto load = [](const PathTime& path) {
    return std::min(path.from->specs.ranks_on_host, path.to->specs.ranks_on_host);
  };
  return transformed(grouped_by(paths, load).rbegin()->second, &PathTime::time);
}

// A host that is fast with some hosts is sound, so what slows its other paths is the fabric.
void add_usual_times(const std::vector<PathTime>& paths, const std::map<Id, Id>& sets,
                     Fabric& fabric) {
  const auto sets_of = [&](const PathTime& path) {
    const auto [a, b] = hosts_of(path);
    return sets.contains(a) && sets.contains(b) ? std::pair(sets.at(a), sets.at(b))
                                                : std::pair(kNoId, kNoId);
  };
  std::map<Id, Logs> leaving;  // by set
  std::vector<PathTime> among_sets;
  std::vector<PathTime> within_sets;
  for (const PathTime& path : paths) {
    const auto [a, b] = sets_of(path);
    if (a == kNoId) continue;
    among_sets.push_back(path);
    if (a == b) within_sets.push_back(path);
    if (a != b) leaving[a].push_back(path.time);
    if (a != b) leaving[b].push_back(path.time);
  }
  std::map<Id, double> usual_leaving;
  for (auto& [set, own] : leaving) usual_leaving[set] = lower_median(std::move(own));
  const auto median_of = [&](const std::vector<PathTime>& some) {
    return some.empty() ? fabric.direct : lower_median(times_under_full_load(some));
  };
  // A host that is close to none may have a switch to itself, so it is set against the common path.
  const double common = median_of(among_sets);
  const double within = median_of(within_sets);
  for (const PathTime& path : paths) {
    const auto [a, b] = sets_of(path);
    fabric.crosses.push_back(a != b || a == kNoId);
    const double of_sets = a == b ? within : std::max(usual_leaving[a], usual_leaving[b]);
    fabric.usual.push_back(a == kNoId ? common : of_sets);
  }
}

// Something that paths share. Of parts with the same paths, the first is named.
struct Part {
  enum class Kind { rail, whole_switch, spine, uplinks };

  Kind kind;
  std::string_view name;  // of the switch
  int rail;

  auto operator<=>(const Part&) const = default;
};

// Tries each part, the largest first. A part that is slow by design only raises what its paths may
// take, so that a fault beyond it still shows.
class PartSearch {
 public:
  PartSearch(const std::vector<PathTime>& paths, const FabricLimits& limits, Fabric& fabric)
      : paths_(paths), limits_(limits), fabric_(fabric) {
    for (const PathTime& path : paths) {
      double& fastest = fastest_.try_emplace(hosts_of(path), path.time).first->second;
      fastest = std::min(fastest, path.time);
      for (const Participant* end : {path.from, path.to}) {
        hosts_[host_at(end)] = end->place.host;
        rails_.insert(end->local);
      }
    }
  }

  void run(const FabricTopology& topology) {
    for (const auto& [host, name] : hosts_) {
      if (const auto* above = switches_above(name, topology)) switches_[host] = *above;
    }
    if (!switches_.empty()) search(kAllRails, true);
    search_close_sets(kAllRails);
    for (const int rail : rails_) search_close_sets(rail);

    // The paths of a host that has a switch to itself are in no part, but share their fate.
    for (std::size_t i = 0; i < paths_.size() && !fabric_.faults.empty(); ++i) {
      if (is_open_and_slow(i) && paths_[i].time <= fabric_.usual[i] + limits_.margin)
        fabric_.faults.front().paths.push_back(i);
    }
  }

 private:
  double excess(std::size_t i) const { return paths_[i].time - fabric_.direct - detours_[i]; }
  bool is_open_and_slow(std::size_t i) const {
    return !is_explained_[i] && excess(i) > limits_.margin;
  }

  // Each set stands for a switch. One that is twice the size of any other is the sound fabric.
  void search_close_sets(int rail) {
    bool any_slow = false;
    for (std::size_t i = 0; i < paths_.size(); ++i) any_slow |= is_open_and_slow(i);
    if (!any_slow) return;
    const std::map<Id, Id> sets = close_sets(paths_, fabric_.direct + limits_.margin, rail);
    std::map<Id, std::vector<std::string>> members;
    for (const auto& [host, set] : sets) members[set].push_back(hosts_[host]);
    std::multiset<std::size_t, std::greater<>> sizes{0, 0};
    for (const auto& [set, own] : members) sizes.insert(own.size());
    const bool has_rest = *sizes.begin() >= 2 * *std::next(sizes.begin());
    std::map<Id, std::string> names;
    for (const auto& [set, own] : members) {
      if (!has_rest || own.size() < *sizes.begin()) names[set] = "above " + compress_host_list(own);
    }
    switches_.clear();
    for (const auto& [host, set] : sets) switches_[host] = {names[set]};
    search(rail, !has_rest && 2 * sets.size() > hosts_.size());
  }

  bool is_behind(const Participant* end, std::string_view name) const {
    return switches_.contains(host_at(end)) && contains(switches_.at(host_at(end)), name);
  }

  // What a path crosses, from one of its ends up to where it meets the other.
  std::vector<Part> parts_from(const Participant* end, const Participant* other,
                               bool has_spine) const {
    using enum Part::Kind;
    std::vector<Part> parts{{rail, "", end->local}};
    if (!switches_.contains(host_at(end))) return parts;
    const auto add = [&](Part::Kind kind, std::string_view name) {
      parts.insert(parts.end(), {{kind, name, end->local}, {kind, name, kAllRails}});
    };
    for (const std::string& name : switches_.at(host_at(end))) {
      if (!name.empty()) add(whole_switch, name);
      if (is_behind(other, name) || !switches_.contains(host_at(other))) break;
      if (!name.empty()) add(uplinks, name);
      if (has_spine) add(spine, "");
    }
    return parts;
  }

  void search(int only_rail, bool has_spine) {
    std::map<Part, Indices> parts;
    const auto add = [&](std::size_t path, const Participant* end, const Participant* other) {
      for (const Part& part : parts_from(end, other, has_spine)) {
        if (only_rail != kAllRails && part.rail != only_rail) continue;
        Indices& own = parts[part];
        if (own.empty() || own.back() != path) own.push_back(path);
      }
    };
    for (std::size_t i = 0; i < paths_.size(); ++i) {
      add(i, paths_[i].from, paths_[i].to);
      add(i, paths_[i].to, paths_[i].from);
    }
    std::vector<std::pair<Part, Indices>> in_order(parts.begin(), parts.end());
    std::ranges::stable_sort(in_order, std::greater{}, [](auto& own) { return own.second.size(); });
    for (auto& [part, own] : in_order) {
      // Two hosts that are slow on every rail say nothing about one rail.
      std::erase_if(own, [&, of_a_rail = part.rail != kAllRails](std::size_t i) {
        const double on_all_rails = fastest_[hosts_of(paths_[i])] - fabric_.direct - detours_[i];
        return is_explained_[i] || (of_a_rail && on_all_rails > limits_.margin);
      });
      try_part(part, own);
    }
  }

  // Then that host is the simpler cause.
  bool share_a_host(const Indices& some) const {
    const auto is_in_all = [&](const Participant* end) {
      return std::ranges::all_of(some, [&](std::size_t i) {
        return host_at(paths_[i].from) == host_at(end) || host_at(paths_[i].to) == host_at(end);
      });
    };
    return is_in_all(paths_[some.front()].from) || is_in_all(paths_[some.front()].to);
  }

  void try_part(const Part& part, const Indices& own) {
    const Indices slow = slow_paths_among(own, [&](std::size_t i) {
      return Lag{excess(i) / limits_.margin, detours_[i] / limits_.margin};
    });
    if (slow.empty() || share_a_host(slow)) return;
    const double step = quantile(transformed(slow, [&](auto i) { return excess(i); }), 0.25);
    if (step <= limits_.margin) return;
    const double beyond_usual =
        median(transformed(slow, [&](std::size_t i) { return paths_[i].time - fabric_.usual[i]; }));
    for (const std::size_t i : slow) {
      detours_[i] += step;
      fabric_.usual[i] += std::max(beyond_usual, 0.0);
    }

    const auto is_in_leaf = [&](const Participant* end) {
      return !part.name.empty() && is_behind(end, part.name) &&
             switches_.at(host_at(end)).front() == part.name;
    };
    bool is_switch = part.kind == Part::Kind::uplinks;
    bool is_slow_inside = false;
    for (const std::size_t i : slow) {
      is_switch |= is_in_leaf(paths_[i].from) || is_in_leaf(paths_[i].to);
      is_slow_inside |= is_in_leaf(paths_[i].from) && is_in_leaf(paths_[i].to);
    }
    const auto overshoot = [&](std::size_t i) {
      const bool crosses = part.kind != Part::Kind::rail || fabric_.crosses[i];
      const double ordered = fabric_.direct + (crosses ? limits_.oversubscription : 0);
      const double for_a_switch = std::max(ordered, typical_) + limits_.against_others;
      return paths_[i].time -
             std::min(ordered + limits_.against_direct, is_switch ? for_a_switch : HUGE_VAL);
    };
    if (is_slow_inside || quantile(transformed(slow, overshoot), 0.25) > 0)
      add_fault(part, slow, is_switch, is_slow_inside);
  }

  void add_fault(const Part& part, const Indices& slow, bool is_switch, bool is_slow_inside) {
    Place place{.kind = Place::Kind::spine, .file = paths_.front().from->place.file};
    std::map<int, std::string> hosts;  // by rank
    for (const std::size_t i : slow) {
      is_explained_[i] = true;
      for (const Participant* end : {paths_[i].from, paths_[i].to}) {
        if (!is_switch || is_behind(end, part.name))
          hosts.emplace(end->place.rank.value_or(0), end->place.host);
      }
    }
    place.set_ranks(hosts);
    place.name = part.name.empty() ? "spine" : part.name;
    const bool has_rail = part.rail != kAllRails;
    const std::string pairs = counted(slow.size(), "pair");
    std::string summary = fmt::format("all {} between switches are slow", pairs);
    if (is_switch) {
      place.kind = Place::Kind::network_switch;
      if (has_rail) place.name += fmt::format(" rail {}", part.rail);
      const std::string own = compress_host_list(place.nodes());
      summary = fmt::format("{} are slow with the other hosts in all {}, so look at their uplinks",
                            own, pairs);
      if (is_slow_inside) summary = fmt::format("all {} with a host among {} are slow", pairs, own);
    } else if (has_rail) {
      place.kind = Place::Kind::rail;
      place.name = fmt::format("rail {}", part.rail);
      summary = fmt::format("{} between hosts are slow", pairs);
    }
    if (has_rail) summary = fmt::format("for local rank {} only, {}", part.rail, summary);
    fabric_.faults.push_back({std::move(place), std::move(summary), slow});
  }

  const std::vector<PathTime>& paths_;
  const FabricLimits& limits_;
  Fabric& fabric_;
  double typical_ = lower_median(times_under_full_load(paths_));
  Logs detours_ = Logs(paths_.size());  // by path: what the slow parts that it crosses add
  std::vector<bool> is_explained_ = std::vector<bool>(paths_.size());
  std::map<Id, std::string> hosts_;
  std::set<int> rails_;
  std::map<std::pair<Id, Id>, double> fastest_;      // of the paths between two hosts
  std::map<Id, std::vector<std::string>> switches_;  // by host
};

}  // namespace

const std::vector<std::string>* switches_above(const std::string& host,
                                               const FabricTopology& topology) {
  auto found = topology.find(lower_case(host));
  if (found == topology.end()) found = topology.find(lower_case(host.substr(0, host.find('.'))));
  return found == topology.end() ? nullptr : &found->second;
}

Fabric judge_fabric(const std::vector<PathTime>& paths, const FabricTopology& topology,
                    const FabricLimits& limits) {
  Fabric fabric{.direct = usual_among(times_under_full_load(paths), limits.margin)};
  const double longest = fabric.direct + limits.margin;
  add_usual_times(paths, close_sets(paths, longest, kAllRails), fabric);
  if (std::ranges::max(paths, {}, &PathTime::time).time > longest)
    PartSearch(paths, limits, fabric).run(topology);
  return fabric;
}

}  // namespace assay
