#include "support/core/collectives/rounds.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/text.h"

namespace assay {
namespace {

Round without_singles(Round round) {
  std::erase_if(round, [](const Group& group) { return group.size() < 2; });
  return round;
}

// The ranks that share a key, such as a host, in the order of their first ranks.
template <class Key>
Round ranks_by(const std::vector<Key>& keys) {
  Round round;
  std::map<Key, std::size_t> place;
  for (std::size_t rank = 0; rank < keys.size(); ++rank) {
    const auto [entry, is_new] = place.try_emplace(keys[rank], round.size());
    if (is_new) round.emplace_back();
    round[entry->second].push_back(static_cast<int>(rank));
  }
  return round;
}

int rounds_to_pair(std::size_t members) {
  return members < 2 ? 0 : static_cast<int>(members - 1 + members % 2);
}

std::size_t largest_size(const Round& groups) {
  return groups.empty() ? 0 : std::ranges::max(groups, {}, &Group::size).size();
}

// Each rank of one host with the rank of the other that is `shift` places further on.
Round pairs_across(const Round& nodes, const Round& meetings, std::size_t shift) {
  Round round;
  for (const Group& two : meetings) {
    const Group& a = nodes[two[0]];
    const Group& b = nodes[two[1]];
    const std::size_t places = std::max(a.size(), b.size());
    for (std::size_t local = 0; local < a.size() && shift < places; ++local) {
      const std::size_t other = (local + shift) % places;
      if (other < b.size())
        round.push_back({std::min(a[local], b[other]), std::max(a[local], b[other])});
    }
  }
  return round;
}

// Under a cap, hosts that are one or two apart meet first. They mostly share a rack, so their times
// tell a slow host from a slow link between racks, and test NVLink where it spans hosts.
std::vector<Round> host_meetings(int hosts, int most_rounds) {
  if (rounds_to_pair(static_cast<std::size_t>(hosts)) <= most_rounds)
    return pair_rounds(hosts, most_rounds);
  std::vector<Round> rounds(static_cast<std::size_t>(std::min(4, most_rounds / 2)));
  std::set<Group> met;
  for (int i = 0; i < std::ssize(rounds); ++i) {
    const int distance = 1 + i / 2;
    for (int host = 0; host + distance < hosts; ++host) {
      if (host / distance % 2 == i % 2) rounds[i].push_back({host, host + distance});
    }
    met.insert(rounds[i].begin(), rounds[i].end());
  }
  for (Round& round : pair_rounds(hosts, most_rounds - static_cast<int>(rounds.size()))) {
    std::erase_if(round, [&](const Group& two) { return met.contains(two); });
    rounds.push_back(std::move(round));
  }
  return rounds;
}

// As C writes a number, and binary after 0b.
std::optional<std::uint32_t> split_operand(std::string_view text) {
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0b")) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  return parse_number<std::uint32_t>(text, base);
}

}  // namespace

Round node_groups(const std::vector<std::string>& hosts) {
  return without_singles(ranks_by(hosts));
}

Round rail_groups(const std::vector<std::string>& hosts) {
  std::map<std::string_view, int> seen;
  const auto local_rank = [&](const std::string& host) { return seen[host]++; };
  return without_singles(ranks_by(transformed(hosts, local_rank)));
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
  const Round nodes = ranks_by(hosts);
  const int within =
      std::min(rounds_to_pair(largest_size(nodes)),
               std::max(most_rounds / 2, most_rounds - rounds_to_pair(nodes.size())));
  std::vector<Round> rounds(static_cast<std::size_t>(within));
  for (const Group& node : nodes) {
    const auto local = pair_rounds(static_cast<int>(node.size()), within);
    for (std::size_t i = 0; i < local.size(); ++i) {
      for (const Group& pair : local[i]) rounds[i].push_back({node[pair[0]], node[pair[1]]});
    }
  }
  for (const Round& meetings : host_meetings(static_cast<int>(nodes.size()), most_rounds - within))
    rounds.push_back(pairs_across(nodes, meetings, 0));
  std::erase(rounds, Round{});
  return rounds;
}

std::vector<Round> cross_rail_rounds(const std::vector<std::string>& hosts, int most_rounds) {
  const Round nodes = ranks_by(hosts);
  const std::size_t shifts = std::max<std::size_t>(largest_size(nodes), 1) - 1;
  const std::size_t count =
      std::min(shifts * static_cast<std::size_t>(rounds_to_pair(nodes.size())),
               static_cast<std::size_t>(most_rounds));
  const auto meetings = host_meetings(static_cast<int>(nodes.size()), static_cast<int>(count));
  std::vector<Round> rounds;
  rounds.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    rounds.push_back(pairs_across(nodes, meetings[i * meetings.size() / count], 1 + i % shifts));
  std::erase(rounds, Round{});
  return rounds;
}

std::size_t pair_count(const std::vector<std::string>& hosts, bool cross_rail) {
  const auto pairs_in = [](const Round& groups) {
    std::size_t pairs = 0;
    for (const Group& group : groups) pairs += group.size() * (group.size() - 1) / 2;
    return pairs;
  };
  const std::size_t usual = pairs_in(node_groups(hosts)) + pairs_in(rail_groups(hosts));
  return cross_rail ? hosts.size() * (hosts.size() - 1) / 2 - usual : usual;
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

Split::Split(std::string_view expression) {
  constexpr auto kOperators = std::to_array<std::pair<std::string_view, char>>(
      {{"and", '&'}, {"or", '|'}, {"mod", '%'}, {"div", '/'}});
  const std::string text = lower_case(trim(expression));
  std::optional<std::uint32_t> operand;
  for (const auto& [word, symbol] : kOperators) {
    if (!text.starts_with(word) && !text.starts_with(symbol)) continue;
    operator_ = symbol;
    operand =
        split_operand(trim(std::string_view(text).substr(text[0] == symbol ? 1 : word.size())));
  }
  if (!operand) {
    throw UsageError(fmt::format(
        "bad split '{}': expected AND, OR, MOD or DIV and a number, as 'AND 0x7' or 'DIV 8'",
        expression));
  }
  operand_ = *operand;
  if (operand_ == 0 && (operator_ == '%' || operator_ == '/'))
    throw UsageError(fmt::format("bad split '{}': it divides by 0", expression));
}

std::uint32_t Split::colour(int rank) const {
  const auto number = static_cast<std::uint32_t>(rank);
  if (operator_ == '&') return number & operand_;
  if (operator_ == '|') return number | operand_;
  return operator_ == '%' ? number % operand_ : number / operand_;
}

Round Split::groups(int ranks) const {
  return ranks_by(transformed(std::views::iota(0, ranks), [&](int rank) { return colour(rank); }));
}

}  // namespace assay
