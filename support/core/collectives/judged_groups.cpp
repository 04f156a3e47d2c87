#include "support/core/collectives/judged_groups.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>

namespace assay {
namespace {

using GroupClass = std::vector<JudgedGroup*>;

// The time to expect of a group. One bad rank of four spoils half of the pairs, so it is the lower
// quartile and not the median. Groups with a lighter load on their ports are faster by nature, and
// no part of it.
class UsualTime {
 public:
  void add(const JudgedGroup& group) { times_[group.port_load].push_back(group.time()); }
  bool empty() const { return times_.empty(); }

  double of(const JudgedGroup& group) {
    const auto [known, is_new] = quartiles_.try_emplace(group.port_load);
    if (is_new) known->second = lower_quartile(group.port_load);
    return known->second > 0 ? known->second : group.time();
  }

 private:
  double lower_quartile(std::size_t least_load) const {
    std::vector<double> all;
    for (const auto& [load, times] : times_) {
      if (load >= least_load) all.insert(all.end(), times.begin(), times.end());
    }
    if (all.empty()) return 0;
    const auto quartile = all.begin() + (std::ssize(all) - 1) / 4;
    std::nth_element(all.begin(), quartile, all.end());
    return *quartile;
  }

  std::map<std::size_t, std::vector<double>> times_;
  std::map<std::size_t, double> quartiles_;
};

// Sets of hosts that reach each other about as fast as any two hosts do, such as those of one leaf
// switch. A slow host is a set by itself.
class FastSets {
 public:
  FastSets(const GroupClass& pairs, std::size_t hosts) : parent_(hosts), sizes_(hosts, 1) {
    std::iota(parent_.begin(), parent_.end(), 0);
    const GroupClass meetings = middle_pair_of_each_meeting(pairs);
    std::map<std::size_t, double> fastest;  // by port load
    for (const JudgedGroup* pair : meetings) {
      double& time = fastest.try_emplace(pair->port_load, pair->time()).first->second;
      time = std::min(time, pair->time());
    }
    for (const JudgedGroup* pair : meetings) {
      const auto near = [&](const auto& other) { return pair->time() < kSlowGroup * other.second; };
      if (std::all_of(fastest.find(pair->port_load), fastest.end(), near))
        unite(of(pair->hosts[0]), of(pair->hosts[1]));
    }
  }

  int of(int host) const {
    while (parent_[host] != host) host = parent_[host];
    return host;
  }
  bool alone(int host) const { return sizes_[of(host)] == 1; }
  std::size_t largest() const { return *std::max_element(sizes_.begin(), sizes_.end()); }

 private:
  // Two hosts meet on each rail. The middle pair stands for them, so that one bad NIC does not.
  static GroupClass middle_pair_of_each_meeting(GroupClass pairs) {
    const auto key = [](const JudgedGroup* pair) {
      return pair->hosts[0] * (1LL << 32) + pair->hosts[1];
    };
    std::sort(pairs.begin(), pairs.end(), [&](const JudgedGroup* a, const JudgedGroup* b) {
      return key(a) == key(b) ? a->time() < b->time() : key(a) < key(b);
    });
    GroupClass middle;
    for (std::size_t first = 0, end = 0; first < pairs.size(); first = end) {
      while (end < pairs.size() && key(pairs[end]) == key(pairs[first])) ++end;
      middle.push_back(pairs[(first + end - 1) / 2]);
    }
    return middle;
  }

  void unite(int a, int b) {
    if (a == b) return;
    if (sizes_[a] < sizes_[b]) std::swap(a, b);
    parent_[b] = a;
    sizes_[a] += sizes_[b];
  }

  std::vector<int> parent_;
  std::vector<std::size_t> sizes_;
};

// A host that is fast with some hosts is sound, so what slows its other pairs is the fabric. Each
// pair is therefore set against those that cross as much of the fabric as it does.
void judge_across_switches(const GroupClass& pairs, std::size_t hosts, UsualTime& overall) {
  const FastSets sets(pairs, hosts);
  UsualTime within_sets;
  UsualTime between_sets;
  std::map<int, UsualTime> leaving;  // by set
  for (const JudgedGroup* pair : pairs) {
    const int a = sets.of(pair->hosts[0]);
    const int b = sets.of(pair->hosts[1]);
    if (a == b) within_sets.add(*pair);
    if (a == b || sets.alone(a) || sets.alone(b)) continue;
    for (UsualTime* usual : {&between_sets, &leaving[a], &leaving[b]}) usual->add(*pair);
  }
  // A few hosts may be fast because they alone share a switch. Half of them are no accident.
  const double clear_gap = 2 * sets.largest() + 1 >= hosts ? kSlowAlone : kSlowFabric;
  for (JudgedGroup* pair : pairs) {
    const int a = sets.of(pair->hosts[0]);
    const int b = sets.of(pair->hosts[1]);
    const double direct = within_sets.of(*pair);
    pair->ratio = pair->fabric_ratio = pair->time() / direct;
    if (a == b) continue;
    if (!sets.alone(a) && !sets.alone(b)) {
      pair->ratio = pair->time() / std::max(leaving[a].of(*pair), leaving[b].of(*pair));
    } else if (!between_sets.empty() && between_sets.of(*pair) < kSlowFabric * direct) {
      pair->ratio = pair->time() / between_sets.of(*pair);  // it may have a switch to itself
    } else if (overall.of(*pair) < clear_gap * direct) {
      pair->ratio = pair->time() / overall.of(*pair);
    }
  }
}

JudgedGroup located(const GroupFigure& figure, const RankLayout& layout) {
  JudgedGroup group{&figure};
  const int first = figure.ranks.front();
  bool one_domain = !layout.domains[first].empty();
  bool one_rail = true;
  group.hosts.reserve(figure.ranks.size());
  for (const int rank : figure.ranks) {
    group.hosts.push_back(layout.host_of[rank]);
    one_domain = one_domain && layout.domains[rank] == layout.domains[first];
    one_rail = one_rail && layout.local_rank[rank] == layout.local_rank[first];
  }
  std::sort(group.hosts.begin(), group.hosts.end());
  group.hosts.erase(std::unique(group.hosts.begin(), group.hosts.end()), group.hosts.end());
  if (group.hosts.size() == 1) return group;
  group.path = one_domain ? GroupPath::nvlink_domain : GroupPath::network;
  group.crosses_rails = !one_rail;
  group.port_load = std::numeric_limits<std::size_t>::max();
  for (const int host : group.hosts)
    group.port_load = std::min(group.port_load, layout.ranks_on[host].size());
  return group;
}

}  // namespace

RankLayout::RankLayout(const std::vector<std::string>& hosts,
                       std::vector<std::string> nvlink_domains)
    : domains(std::move(nvlink_domains)) {
  domains.resize(hosts.size());
  std::map<std::string_view, int> numbers;
  for (const std::string& host : hosts) {
    const auto [entry, is_new] = numbers.try_emplace(host, static_cast<int>(names.size()));
    if (is_new) {
      names.push_back(host);
      ranks_on.emplace_back();
    }
    std::vector<int>& ranks = ranks_on[entry->second];
    local_rank.push_back(static_cast<int>(ranks.size()));
    ranks.push_back(static_cast<int>(host_of.size()));
    host_of.push_back(entry->second);
  }
}

std::vector<JudgedGroup> judge_groups(const Row& row, const RankLayout& layout) {
  const auto known = [&](int rank) { return rank >= 0 && rank < std::ssize(layout.host_of); };
  std::vector<JudgedGroup> groups;
  groups.reserve(row.groups.size());
  for (const GroupFigure& figure : row.groups) {
    if (!figure.ranks.empty() && figure.best_ns > 0 && std::ranges::all_of(figure.ranks, known))
      groups.push_back(located(figure, layout));
  }
  std::map<std::tuple<std::size_t, GroupPath, bool>, GroupClass> classes;
  for (JudgedGroup& group : groups)
    classes[{group.figure->ranks.size(), group.path, group.crosses_rails}].push_back(&group);
  for (const auto& [kind, members] : classes) {
    UsualTime usual;
    for (const JudgedGroup* group : members) usual.add(*group);
    if (std::get<0>(kind) == 2 && std::get<1>(kind) != GroupPath::within_host) {
      judge_across_switches(members, layout.names.size(), usual);
      continue;
    }
    for (JudgedGroup* group : members)
      group->ratio = group->fabric_ratio = group->time() / usual.of(*group);
  }
  return groups;
}

}  // namespace assay
