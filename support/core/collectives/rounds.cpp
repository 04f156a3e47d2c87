#include "support/core/collectives/rounds.h"

#include <algorithm>
#include <map>
#include <span>

namespace assay {
namespace {

Round without_singles(Round round) {
  std::erase_if(round, [](const Group& group) { return group.size() < 2; });
  return round;
}

Round ranks_by_host(const std::vector<std::string>& hosts) {
  Round round;
  std::map<std::string, std::size_t> place;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    const auto [entry, is_new] = place.try_emplace(hosts[rank], round.size());
    if (is_new) round.emplace_back();
    round[entry->second].push_back(static_cast<int>(rank));
  }
  return round;
}

int rounds_to_pair(std::size_t members) {
  return members < 2 ? 0 : static_cast<int>(members - 1 + members % 2);
}

std::size_t largest_size(const Round& groups) {
  std::size_t size = 0;
  for (const Group& group : groups) size = std::max(size, group.size());
  return size;
}

void add_pairs_within(const Group& node, int most_rounds, std::span<Round> rounds) {
  const auto local_rounds = pair_rounds(static_cast<int>(node.size()), most_rounds);
  for (std::size_t i = 0; i < local_rounds.size(); ++i) {
    for (const Group& pair : local_rounds[i]) rounds[i].push_back({node[pair[0]], node[pair[1]]});
  }
}

// Two hosts meet once for each shift of one's local ranks against the other's.
std::vector<Round> pairs_across(const Round& nodes, int count) {
  const std::size_t width = largest_size(nodes);
  const auto meetings = pair_rounds(static_cast<int>(nodes.size()), count);
  std::vector<Round> rounds(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    for (const Group& two : meetings[i * meetings.size() / rounds.size()]) {
      const Group& a = nodes[two[0]];
      const Group& b = nodes[two[1]];
      const std::size_t shifts = std::max(a.size(), b.size());
      for (std::size_t local = 0; local < a.size() && i % width < shifts; ++local) {
        const std::size_t other = (local + i % width) % shifts;
        if (other < b.size())
          rounds[i].push_back({std::min(a[local], b[other]), std::max(a[local], b[other])});
      }
    }
  }
  return rounds;
}

}  // namespace

Round node_groups(const std::vector<std::string>& hosts) {
  return without_singles(ranks_by_host(hosts));
}

Round rail_groups(const std::vector<std::string>& hosts) {
  Round rails;
  for (const Group& node : ranks_by_host(hosts)) {
    rails.resize(std::max(rails.size(), node.size()));
    for (std::size_t local = 0; local < node.size(); ++local) rails[local].push_back(node[local]);
  }
  for (Group& rail : rails) std::sort(rail.begin(), rail.end());
  return without_singles(rails);
}

// The circle method of a round-robin tournament.
std::vector<Round> pair_rounds(int ranks, int most_rounds) {
  const int circle = rounds_to_pair(static_cast<std::size_t>(std::max(ranks, 0)));
  const int kept = std::min(circle, most_rounds);
  std::vector<Round> rounds;
  for (long long i = 0; i < kept; ++i) {
    const auto turn = static_cast<int>(i * circle / kept);
    Round& round = rounds.emplace_back();
    if (circle < ranks) round.push_back({turn, circle});
    for (int step = 1; step <= circle / 2; ++step) {
      const int a = (turn + step) % circle;
      const int b = (turn + circle - step) % circle;
      round.push_back({std::min(a, b), std::max(a, b)});
    }
  }
  return rounds;
}

std::vector<Round> pair_rounds(const std::vector<std::string>& hosts, int most_rounds) {
  const Round nodes = ranks_by_host(hosts);
  const std::size_t width = largest_size(nodes);
  const int across = rounds_to_pair(nodes.size()) * static_cast<int>(width);
  std::vector<Round> rounds;
  if (nodes.size() % 2 == 1 && across > 0 && across <= most_rounds) {
    // Each host in turn is the odd one out, and pairs its own ranks meanwhile.
    rounds = pairs_across(nodes, across);
    for (std::size_t i = 0; i < nodes.size(); ++i)
      add_pairs_within(nodes[i], most_rounds, std::span(rounds).subspan(i * width));
  } else {
    const int within =
        std::min(rounds_to_pair(width), std::max(most_rounds / 2, most_rounds - across));
    rounds = pairs_across(nodes, std::min(across, most_rounds - within));
    rounds.insert(rounds.begin(), static_cast<std::size_t>(within), Round{});
    for (const Group& node : nodes) add_pairs_within(node, within, rounds);
  }
  std::erase(rounds, Round{});
  return rounds;
}

std::vector<Round> paired_up(const std::vector<Round>& rounds) {
  std::vector<Round> paired;
  for (const Round& round : rounds) {
    Round halves;
    Round odd;
    for (const Group& group : round) {
      const std::size_t half = group.size() / 2;
      for (std::size_t i = 0; i < half; ++i) halves.push_back({group[i], group[i + half]});
      if (group.size() % 2 == 1 && half > 0) odd.push_back({group.front(), group.back()});
    }
    if (!halves.empty()) paired.push_back(halves);
    if (!odd.empty()) paired.push_back(odd);
  }
  return paired;
}

std::vector<Round> in_turns(const std::vector<Round>& rounds, const std::vector<std::string>& hosts,
                            const std::vector<int>& cores) {
  std::vector<Round> turns;
  for (Round waiting : rounds) {
    while (!waiting.empty()) {
      std::map<std::string, int> busy;
      Round& turn = turns.emplace_back();
      Round later;
      for (const Group& group : waiting) {
        std::map<std::string, int> wanted;
        const bool fits = std::all_of(group.begin(), group.end(), [&](std::size_t rank) {
          const int taken = busy[hosts[rank]];
          return taken + ++wanted[hosts[rank]] <= cores[rank] || taken == 0;
        });
        (fits ? turn : later).push_back(group);
        if (!fits) continue;
        for (const auto& [host, count] : wanted) busy[host] += count;
      }
      waiting = later;
    }
  }
  return turns;
}

}  // namespace assay
