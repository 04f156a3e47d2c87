#include "support/core/collectives/localise.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include <fmt/core.h>

#include "support/core/statistics.h"
#include "support/core/text.h"

namespace assay {
namespace {

// Groups are judged by their fastest sample, which noise can only make slower.
constexpr double kSlow = 1.4;
// One group with nothing in common with other slow ones is weaker evidence.
constexpr double kSlowAlone = 1.8;
constexpr double kShareOfGroups = 0.75;

struct Judged {
  const GroupFigure* figure;
  std::set<std::string> hosts;
  std::size_t port_load = 0;  // across hosts: the ranks of the smallest, which all use its ports
  double ratio = 1;
  bool explained = false;

  bool slow() const { return ratio >= kSlow; }
};

double lower_quartile(const std::vector<Judged>& groups, const std::vector<std::size_t>& members,
                      std::size_t least_load) {
  std::vector<double> times;
  for (const std::size_t i : members) {
    if (groups[i].port_load >= least_load) times.push_back(groups[i].figure->best_ns);
  }
  std::sort(times.begin(), times.end());
  return times[(times.size() - 1) / 4];
}

// A group is set against those of its size that, like it, do or do not cross hosts. One bad rank
// of four spoils half of the pairs, so the reference is the lower quartile and not the median.
// Groups with a lighter load on their ports are faster by nature, and no part of it.
std::vector<Judged> judge(const Row& row, const std::vector<std::string>& hosts) {
  const auto known = [&](int rank) {
    return rank >= 0 && static_cast<std::size_t>(rank) < hosts.size();
  };
  std::map<std::string, std::size_t> ranks_on;
  for (const std::string& host : hosts) ++ranks_on[host];
  std::vector<Judged> groups;
  std::map<std::pair<std::size_t, bool>, std::vector<std::size_t>> classes;
  for (const GroupFigure& figure : row.groups) {
    const auto& ranks = figure.ranks;
    if (ranks.empty() || !(figure.best_ns > 0)) continue;
    if (!std::all_of(ranks.begin(), ranks.end(), known)) continue;
    Judged group{&figure};
    for (const int rank : ranks) group.hosts.insert(hosts[static_cast<std::size_t>(rank)]);
    if (group.hosts.size() > 1) {
      group.port_load = hosts.size();
      for (const std::string& host : group.hosts)
        group.port_load = std::min(group.port_load, ranks_on[host]);
    }
    classes[{ranks.size(), group.hosts.size() > 1}].push_back(groups.size());
    groups.push_back(std::move(group));
  }
  for (const auto& [kind, members] : classes) {
    std::map<std::size_t, double> references;
    for (const std::size_t i : members) {
      Judged& group = groups[i];
      const auto [reference, is_new] = references.try_emplace(group.port_load);
      if (is_new) reference->second = lower_quartile(groups, members, group.port_load);
      group.ratio = group.figure->best_ns / reference->second;
    }
  }
  return groups;
}

bool is_most(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) >= kShareOfGroups * static_cast<double>(whole);
}

struct Candidate {
  Suspect suspect;
  std::string label;
  std::vector<Judged*> groups;
  std::optional<std::ptrdiff_t> place;  // the local rank, if its groups are those within its host

  // How many slow groups it would newly explain. One that it shares with an earlier suspect is no
  // evidence, so most of its other groups must be slow.
  std::size_t explains() const {
    std::size_t open = 0;
    std::size_t slow = 0;
    for (const Judged* group : groups) {
      if (group->explained) continue;
      ++open;
      if (group->slow()) ++slow;
    }
    return is_most(slow, open) ? slow : 0;
  }
  std::vector<double> slow_ratios() const {
    std::vector<double> ratios;
    for (const Judged* group : groups) {
      if (group->slow()) ratios.push_back(group->ratio);
    }
    return ratios;
  }
  bool fits() const { return is_most(slow_ratios().size(), groups.size()); }
};

// A place that is slow on most hosts is their topology, such as a GPU alone on its socket.
void drop_usual_places(std::vector<Candidate>& all, std::size_t host_count) {
  std::map<std::optional<std::ptrdiff_t>, std::size_t> slow_hosts;
  for (const Candidate& candidate : all) ++slow_hosts[candidate.place];
  std::erase_if(all, [&](const Candidate& candidate) {
    return candidate.place && 2 * slow_hosts[candidate.place] > host_count;
  });
}

// A bad network port slows only the groups that leave the host, and a bad NVLink only those that
// stay, so each kind is a candidate apart.
// Hosts come first, so that a host with one rank is named as a host.
std::vector<Candidate> candidates(std::vector<Judged>& groups,
                                  const std::vector<std::string>& hosts) {
  enum class Reach { any, within_host, across_hosts };
  std::map<std::pair<std::string, Reach>, std::vector<Judged*>> by_host;
  std::map<std::pair<int, Reach>, std::vector<Judged*>> by_rank;
  std::map<std::string, std::vector<int>> ranks_of;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    ranks_of[hosts[rank]].push_back(static_cast<int>(rank));
  }
  for (Judged& group : groups) {
    const Reach reach = group.hosts.size() > 1 ? Reach::across_hosts : Reach::within_host;
    for (const std::string& host : group.hosts) by_host[{host, reach}].push_back(&group);
    for (const int rank : group.figure->ranks) {
      by_rank[{rank, Reach::any}].push_back(&group);
      by_rank[{rank, reach}].push_back(&group);
    }
  }
  std::vector<Candidate> all;
  for (const auto& [key, members] : by_host) {
    if (ranks_of.size() < 2) break;
    const std::string& host = key.first;
    all.push_back({{{}, Suspect::Kind::host, ranks_of[host], host}, "host " + host, members});
  }
  for (const auto& [key, members] : by_rank) {
    const std::string& host = hosts[static_cast<std::size_t>(key.first)];
    all.push_back({{{}, Suspect::Kind::rank, {key.first}, host},
                   fmt::format("rank {} on {}", key.first, host),
                   members});
    const std::vector<int>& neighbours = ranks_of[host];
    if (key.second == Reach::within_host)
      all.back().place = std::ranges::find(neighbours, key.first) - neighbours.begin();
  }
  std::erase_if(all, [](const Candidate& candidate) { return !candidate.fits(); });
  drop_usual_places(all, ranks_of.size());
  return all;
}

// Where many links are slow with nothing in common, that is the topology: some pairs of a node have
// NVLink or a socket between them, and others do not. Whole nodes have no such excuse.
bool slow_ones_are_rare(const std::vector<Judged>& groups, bool across_hosts) {
  constexpr std::size_t kOneIn = 5;
  std::size_t alike = 0;
  std::size_t slow = 0;
  std::set<int> ranks;
  bool disjoint = true;
  for (const Judged& group : groups) {
    if ((group.hosts.size() > 1) != across_hosts) continue;
    ++alike;
    for (const int rank : group.figure->ranks) disjoint &= ranks.insert(rank).second;
    if (group.slow() && !group.explained) ++slow;
  }
  return disjoint || slow <= std::max<std::size_t>(1, alike / kOneIn);
}

Suspect lone_group(const Judged& group, const std::vector<std::string>& hosts) {
  const auto& ranks = group.figure->ranks;
  const std::string host = group.hosts.size() == 1 ? *group.hosts.begin() : "";
  const auto on_host = static_cast<std::size_t>(std::count(hosts.begin(), hosts.end(), host));
  const std::string evidence = fmt::format("{:.1f} times as slow as comparable ones", group.ratio);
  if (ranks.size() == on_host && on_host < hosts.size()) {
    return {{}, Suspect::Kind::host, ranks, host, fmt::format("host {} is {}", host, evidence)};
  }
  const std::vector<std::string> names(group.hosts.begin(), group.hosts.end());
  return {{},
          Suspect::Kind::link,
          ranks,
          host,
          fmt::format("the link between ranks {} (on {}) is {}", number_ranges(ranks),
                      join(names, ", "), evidence)};
}

}  // namespace

std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts) {
  std::vector<Judged> groups = judge(row, hosts);
  const std::vector<Candidate> all = candidates(groups, hosts);
  std::vector<Suspect> suspects;
  for (;;) {
    const auto best = std::max_element(all.begin(), all.end(), [](const auto& a, const auto& b) {
      return a.explains() < b.explains();
    });
    if (best == all.end() || best->explains() < 2) break;
    const std::vector<double> ratios = best->slow_ratios();
    suspects.push_back(best->suspect);
    suspects.back().reason =
        fmt::format("{} is slow in {} of its {} groups, which take {:.1f} times as long as others",
                    best->label, ratios.size(), best->groups.size(), median(ratios));
    for (Judged* group : best->groups) group->explained = true;
  }
  const bool rare_within = slow_ones_are_rare(groups, false);
  const bool rare_across = slow_ones_are_rare(groups, true);
  for (const Judged& group : groups) {
    const bool rare = group.hosts.size() > 1 ? rare_across : rare_within;
    if (!group.explained && group.ratio >= kSlowAlone && rare)
      suspects.push_back(lone_group(group, hosts));
  }
  for (Suspect& suspect : suspects) suspect.name = row.run_name;
  return suspects;
}

}  // namespace assay
