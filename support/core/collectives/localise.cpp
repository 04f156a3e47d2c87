#include "support/core/collectives/localise.h"

#include <algorithm>
#include <array>
#include <map>
#include <queue>
#include <set>

#include <fmt/core.h>

#include "support/core/collectives/judged_groups.h"
#include "support/core/collectives/link_suspects.h"
#include "support/core/statistics.h"

namespace assay {
namespace {

// A bad network port slows only the groups that leave the host, and a bad NVLink only those that
// stay, so a host or rank is a candidate once for each path. A slow GPU slows them all.
constexpr std::size_t kAnyPath = 3;
using GroupsByPath = std::array<std::vector<JudgedGroup*>, kAnyPath + 1>;

struct Candidate {
  int host = 0;
  int rank = -1;  // negative for the whole host
  std::size_t path = kAnyPath;
  std::vector<JudgedGroup*> groups;

  // How many slow groups it would newly explain. One that it shares with an earlier suspect is no
  // evidence, so most of its other groups must be slow.
  std::size_t explains() const {
    constexpr double kShareOfGroups = 0.75;
    double open = 0;
    std::size_t slow = 0;
    for (const JudgedGroup* group : groups) {
      if (group->explained) continue;
      ++open;
      if (group->slow()) ++slow;
    }
    return static_cast<double>(slow) >= kShareOfGroups * open ? slow : 0;
  }
};

// What is slow everywhere is the design or the fabric, and no one host's fault: a local rank that
// is slow on most hosts, such as a GPU alone on its socket, or a path that is slow on all of them.
void drop_what_is_usual(std::vector<Candidate>& all, const RankLayout& layout) {
  const auto place = [&](const Candidate& candidate) {
    return candidate.rank < 0 ? -1 : layout.local_rank[candidate.rank];
  };
  std::map<std::pair<int, std::size_t>, std::size_t> slow_hosts;
  for (const Candidate& candidate : all) ++slow_hosts[{place(candidate), candidate.path}];
  const std::size_t hosts = layout.names.size();
  std::erase_if(all, [&](const Candidate& candidate) {
    const auto slow_on = [&](auto path) {
      return slow_hosts[{place(candidate), static_cast<std::size_t>(path)}];
    };
    if (candidate.rank < 0) return slow_on(candidate.path) == hosts;
    if (candidate.path != kAnyPath) return 2 * slow_on(candidate.path) > hosts;
    return hosts > 2 &&
           2 * std::max(slow_on(GroupPath::network), slow_on(GroupPath::nvlink_domain)) > hosts;
  });
}

// Hosts come first, so that a host with one rank is named as a host.
std::vector<Candidate> candidates(std::vector<JudgedGroup>& groups, const RankLayout& layout) {
  std::vector<GroupsByPath> of_host(layout.names.size());
  std::vector<GroupsByPath> of_rank(layout.host_of.size());
  for (JudgedGroup& group : groups) {
    const auto path = static_cast<std::size_t>(group.path);
    for (const int host : group.hosts) of_host[host][path].push_back(&group);
    for (const int rank : group.figure->ranks) {
      of_rank[rank][path].push_back(&group);
      of_rank[rank][kAnyPath].push_back(&group);
    }
  }
  std::vector<Candidate> all;
  const auto add = [&](int host, int rank, GroupsByPath& by_path) {
    for (std::size_t path = 0; path < by_path.size(); ++path) {
      Candidate candidate{host, rank, path, std::move(by_path[path])};
      if (candidate.explains() > 0) all.push_back(std::move(candidate));
    }
  };
  for (int host = 0; host < std::ssize(of_host); ++host) add(host, -1, of_host[host]);
  for (int rank = 0; rank < std::ssize(of_rank); ++rank)
    add(layout.host_of[rank], rank, of_rank[rank]);
  drop_what_is_usual(all, layout);
  return all;
}

Suspect suspect_of(const Candidate& candidate, const RankLayout& layout) {
  std::vector<double> ratios;
  for (const JudgedGroup* group : candidate.groups) {
    if (group->slow()) ratios.push_back(group->ratio);
  }
  const std::string& host = layout.names[candidate.host];
  const std::string evidence =
      fmt::format("is slow in {} of its {} groups, which take {:.1f} times as long as others",
                  ratios.size(), candidate.groups.size(), median(ratios));
  if (candidate.rank < 0) {
    const std::vector<int>& ranks = layout.ranks_on[candidate.host];
    return {{}, Suspect::Kind::host, ranks, host, fmt::format("host {} {}", host, evidence)};
  }
  const std::string reason = fmt::format("rank {} on {} {}", candidate.rank, host, evidence);
  return {{}, Suspect::Kind::rank, {candidate.rank}, host, reason};
}

// Again and again takes the candidate that explains most, and marks its groups.
std::vector<Suspect> slow_hosts_and_ranks(std::vector<JudgedGroup>& groups,
                                          const RankLayout& layout) {
  const std::vector<Candidate> all = candidates(groups, layout);
  std::priority_queue<std::pair<std::size_t, std::ptrdiff_t>> queue;  // ties go to the first
  for (std::ptrdiff_t i = 0; i < std::ssize(all); ++i) queue.emplace(all[i].explains(), -i);
  std::vector<Suspect> suspects;
  while (!queue.empty() && queue.top().first >= 2) {
    const auto [explained_before, order] = queue.top();
    queue.pop();
    const Candidate& candidate = all[-order];
    if (const std::size_t now = candidate.explains(); now < explained_before) {
      queue.emplace(now, order);
      continue;
    }
    suspects.push_back(suspect_of(candidate, layout));
    for (JudgedGroup* group : candidate.groups) group->explained = true;
  }
  return suspects;
}

}  // namespace

std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts) {
  return localise(row, hosts, {});
}

std::vector<Suspect> localise(const Row& row, const std::vector<std::string>& hosts,
                              const std::vector<std::string>& domains) {
  const RankLayout layout(hosts, domains);
  std::vector<JudgedGroup> groups = judge_groups(row, layout);
  std::vector<Suspect> found = slow_hosts_and_ranks(groups, layout);
  std::ranges::move(link_suspects(groups, layout), std::back_inserter(found));
  if (std::ranges::any_of(groups, [](const JudgedGroup& group) { return group.hosts.size() > 1; }))
    std::ranges::move(outside_their_domain(layout), std::back_inserter(found));

  std::vector<Suspect> suspects;
  std::set<std::pair<Suspect::Kind, std::vector<int>>> named;  // one may be slow on several paths
  for (Suspect& suspect : found) {
    suspect.name = row.run_name;
    if (named.emplace(suspect.kind, suspect.ranks).second) suspects.push_back(std::move(suspect));
  }
  return suspects;
}

std::vector<std::string> nvlink_domains(const std::vector<RankInfo>& ranks) {
  std::vector<std::string> domains(ranks.size());
  for (const RankInfo& rank : ranks) {
    if (rank.rank >= 0 && rank.rank < std::ssize(ranks))
      domains[rank.rank] = fact_or(rank.facts, "nvlink_domain");
  }
  return domains;
}

}  // namespace assay
