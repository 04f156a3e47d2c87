#include "support/core/collectives/link_suspects.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

#include <fmt/core.h>

#include "support/core/statistics.h"
#include "support/core/text.h"

namespace assay {
namespace {

using SlowGroups = std::vector<const JudgedGroup*>;

template <class Hosts>
std::string host_list(const Hosts& hosts, const RankLayout& layout) {
  constexpr std::size_t kMostShown = 6;
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const int host : hosts) names.push_back(layout.names[host]);
  if (names.size() <= kMostShown) return join(names, ", ");
  return fmt::format("{}, {} ... {} ({} hosts)", names[0], names[1], names.back(), names.size());
}

// Where many links are slow with nothing in common, that is the topology: some pairs of a node have
// NVLink or a socket between them, and others do not. Whole nodes have no such excuse.
bool slow_ones_are_rare(const std::vector<JudgedGroup>& groups, GroupPath path, std::size_t ranks) {
  const std::size_t one_in = path == GroupPath::within_host ? 5 : 4;  // 4 is one rail of four
  std::size_t alike = 0;
  std::size_t slow = 0;
  std::vector<int> groups_with(ranks);
  bool disjoint = true;
  for (const JudgedGroup& group : groups) {
    if (group.path != path) continue;
    ++alike;
    for (const int rank : group.figure->ranks) disjoint &= ++groups_with[rank] == 1;
    if (group.slow() && !group.explained) ++slow;
  }
  if (disjoint && (path == GroupPath::within_host || 2 * slow < alike)) return true;
  return slow <= std::max<std::size_t>(1, alike / one_in);
}

Suspect lone_group(const JudgedGroup& group, const RankLayout& layout) {
  std::vector<int> ranks = group.figure->ranks;
  std::sort(ranks.begin(), ranks.end());
  const std::string host = group.hosts.size() == 1 ? layout.names[group.hosts[0]] : "";
  const std::string evidence =
      fmt::format("{:.1f} times as slow as comparable ones", group.fabric_ratio);
  if (ranks == layout.ranks_on[group.hosts[0]] && layout.names.size() > 1)
    return {{}, Suspect::Kind::host, ranks, host, fmt::format("host {} is {}", host, evidence)};
  const std::string reason =
      fmt::format("the link between ranks {} (on {}) is {}", number_ranges(ranks),
                  host_list(group.hosts, layout), evidence);
  return {{}, Suspect::Kind::link, ranks, host, reason};
}

// The hosts on either side, the fewer first, if every slow pair has one end on each.
std::optional<std::array<std::set<int>, 2>> two_sides(const SlowGroups& pairs) {
  std::map<int, std::set<int>> partners;
  for (const JudgedGroup* pair : pairs) {
    partners[pair->hosts[0]].insert(pair->hosts[1]);
    partners[pair->hosts[1]].insert(pair->hosts[0]);
  }
  std::array<std::set<int>, 2> sides;
  for (const auto& entry : partners) {
    if (sides[0].contains(entry.first) || sides[1].contains(entry.first)) continue;
    std::array<std::set<int>, 2> part;
    for (std::vector<std::pair<int, int>> open{{entry.first, 0}}; !open.empty();) {
      const auto [host, side] = open.back();
      open.pop_back();
      if (part[1 - side].contains(host)) return std::nullopt;
      if (!part[side].insert(host).second) continue;
      for (const int partner : partners[host]) open.emplace_back(partner, 1 - side);
    }
    if (part[0].size() > part[1].size()) std::swap(part[0], part[1]);
    sides[0].merge(part[0]);
    sides[1].merge(part[1]);
  }
  return sides;
}

Suspect slow_fabric(const SlowGroups& pairs, const RankLayout& layout,
                    const std::string& evidence) {
  std::set<int> hosts;
  std::set<int> rails;
  for (const JudgedGroup* pair : pairs) {
    hosts.insert(pair->hosts.begin(), pair->hosts.end());
    for (const int rank : pair->figure->ranks) rails.insert(layout.local_rank[rank]);
  }
  const auto sides = two_sides(pairs);
  std::set<int> ranks;
  for (const JudgedGroup* pair : pairs) {
    for (const int rank : pair->figure->ranks) {
      if (!sides || (*sides)[0].contains(layout.host_of[rank])) ranks.insert(rank);
    }
  }
  std::string where =
      sides ? fmt::format("between {} on one side and {} on the other",
                          host_list((*sides)[0], layout), host_list((*sides)[1], layout))
            : "among " + host_list(hosts, layout);
  if (rails.size() < pairs.front()->port_load)
    where += ", for local rank " + number_ranges({rails.begin(), rails.end()}) + " only";
  const std::string reason = fmt::format(
      "the fabric is slow {}: {} take {}. No one host explains that, so look at the "
      "switches and the cables between them",
      where, counted(pairs.size(), "pair"), evidence);
  return {{}, Suspect::Kind::link, {ranks.begin(), ranks.end()}, "", reason};
}

double median_of(const SlowGroups& groups, double (*figure)(const JudgedGroup&)) {
  std::vector<double> figures;
  figures.reserve(groups.size());
  for (const JudgedGroup* group : groups) figures.push_back(figure(*group));
  return median(figures);
}

// A few slow pairs on hosts of their own are named one by one. The rest are one finding.
void add_slow_pairs(const SlowGroups& pairs, const RankLayout& layout,
                    std::vector<Suspect>& suspects) {
  constexpr std::ptrdiff_t kMostLinksNamed = 16;
  std::vector<int> pairs_with(layout.names.size());
  for (const JudgedGroup* pair : pairs) {
    for (const int host : pair->hosts) ++pairs_with[host];
  }
  const auto apart = [&](const JudgedGroup* pair) {
    return pairs_with[pair->hosts[0]] == 1 && pairs_with[pair->hosts[1]] == 1;
  };
  const bool few = std::ranges::count_if(pairs, apart) <= kMostLinksNamed;
  SlowGroups rest;
  for (const JudgedGroup* pair : pairs) {
    if (few && apart(pair)) {
      suspects.push_back(lone_group(*pair, layout));
    } else {
      rest.push_back(pair);
    }
  }
  if (rest.empty()) return;
  const double ratio = median_of(rest, [](const JudgedGroup& pair) { return pair.fabric_ratio; });
  suspects.push_back(
      slow_fabric(rest, layout, fmt::format("{:.1f} times as long as others", ratio)));
}

// With two racks, all pairs on the network cross the same link, and only NVLink is left to set them
// against. A rack's NVLink is 6 to 25 times as fast as a sound NIC of 800 to 200 Gb/s.
void add_slow_network(const std::vector<JudgedGroup>& groups, const RankLayout& layout,
                      std::vector<Suspect>& suspects) {
  constexpr double kSlowBesideNvlink = 40;
  std::map<GroupPath, SlowGroups> pairs;
  for (const JudgedGroup& group : groups) {
    if (group.figure->ranks.size() == 2 && !group.explained && group.fabric_ratio < kSlowAlone)
      pairs[group.path].push_back(&group);
  }
  const SlowGroups& network = pairs[GroupPath::network];
  const SlowGroups& nvlink = pairs[GroupPath::nvlink_domain];
  if (network.empty() || nvlink.empty()) return;
  const auto time = [](const JudgedGroup& pair) { return pair.time(); };
  const double ratio = median_of(network, time) / median_of(nvlink, time);
  if (ratio < kSlowBesideNvlink) return;
  suspects.push_back(
      slow_fabric(network, layout,
                  fmt::format("{:.0f} times as long as pairs within an NVLink domain", ratio)));
}

}  // namespace

std::vector<Suspect> link_suspects(const std::vector<JudgedGroup>& groups,
                                   const RankLayout& layout) {
  std::vector<Suspect> suspects;
  for (const GroupPath path :
       {GroupPath::within_host, GroupPath::nvlink_domain, GroupPath::network}) {
    const bool rare = slow_ones_are_rare(groups, path, layout.host_of.size());
    const bool across = path != GroupPath::within_host;
    SlowGroups pairs_across;
    for (const JudgedGroup& group : groups) {
      const bool stands_out =
          (rare && group.ratio >= kSlowAlone) || (across && group.fabric_ratio >= kSlowFabric);
      if (group.path != path || group.explained || !stands_out) continue;
      if (across && group.figure->ranks.size() == 2) {
        pairs_across.push_back(&group);
      } else {
        suspects.push_back(lone_group(group, layout));
      }
    }
    add_slow_pairs(pairs_across, layout, suspects);
  }
  add_slow_network(groups, layout, suspects);
  return suspects;
}

std::vector<Suspect> outside_their_domain(const RankLayout& layout) {
  // A domain is the rack's UUID, a dot, and the number of a partition of the rack.
  const auto rack_of = [](const std::string& domain) {
    return domain.substr(0, domain.rfind('.'));
  };
  std::map<std::string, std::set<int>> hosts_in;
  for (std::size_t rank = 0; rank < layout.domains.size(); ++rank) {
    if (!layout.domains[rank].empty()) hosts_in[layout.domains[rank]].insert(layout.host_of[rank]);
  }
  std::erase_if(hosts_in, [](const auto& domain) { return domain.second.size() < 2; });
  std::set<int> joined;
  std::set<std::string> racks;
  for (const auto& [domain, hosts] : hosts_in) {
    joined.insert(hosts.begin(), hosts.end());
    racks.insert(rack_of(domain));
  }
  if (2 * joined.size() < layout.names.size()) return {};

  // A job's only host in a rack is sound.
  const auto has_left = [&](int rank) {
    const std::string& domain = layout.domains[rank];
    return domain.empty() || (!hosts_in.contains(domain) && racks.contains(rack_of(domain)));
  };
  const auto reason = [](const std::string& who) {
    return who +
           " is outside the NVLink domain that other hosts share, so its traffic takes the "
           "network: check Fabric in nvidia-smi -q, and the IMEX service";
  };
  std::vector<Suspect> suspects;
  for (std::size_t host = 0; host < layout.names.size(); ++host) {
    const std::vector<int>& ranks = layout.ranks_on[host];
    const std::string& name = layout.names[host];
    if (std::ranges::all_of(ranks, has_left)) {
      suspects.push_back({{}, Suspect::Kind::host, ranks, name, reason("host " + name)});
      continue;
    }
    for (const int rank : ranks) {
      if (!has_left(rank)) continue;
      suspects.push_back({{},
                          Suspect::Kind::rank,
                          {rank},
                          name,
                          reason(fmt::format("rank {} on {}", rank, name))});
    }
  }
  return suspects;
}

}  // namespace assay
