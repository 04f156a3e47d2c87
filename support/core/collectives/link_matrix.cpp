#include "support/core/collectives/link_matrix.h"

#include <algorithm>
#include <map>

#include "support/core/lists.h"

namespace assay {

bool is_link_matrix(const Row& row) { return row.details.contains(kPairsDetail); }

std::vector<Round> rank_turns(const std::vector<std::string>& hosts) {
  std::vector<Round> rounds;
  std::map<std::string_view, std::size_t> turns_taken;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    const std::size_t turn = turns_taken[hosts[rank]]++;
    rounds.resize(std::max(rounds.size(), turn + 1));
    rounds[turn].push_back({rank});
  }
  return rounds;
}

// A rank's turns are spread over the case, so that one disturbance does not slow them all.
std::vector<Round> pair_turns(const std::vector<std::string>& hosts) {
  std::vector<Round> rounds;
  for (const Group& node : node_groups(hosts)) {
    const std::size_t size = node.size();
    rounds.resize(std::max(rounds.size(), size * (size - 1)));
    for (std::size_t turn = 0; turn < size * (size - 1); ++turn)
      rounds[turn].push_back({node[turn % size], node[(turn + 1 + turn / size) % size]});
  }
  return rounds;
}

std::vector<LinkMatrix> link_matrices(const Row& row, const std::vector<RankInfo>& ranks) {
  constexpr std::size_t kMostRanksOnHost = 1024;  // a file may claim any number
  std::vector<LinkMatrix> matrices;
  std::map<int, std::pair<std::size_t, std::size_t>> places;  // by rank: its host, and where on it
  for (const Group& node : node_groups(transformed(ranks, &RankInfo::host))) {
    auto& on_host = matrices.emplace_back(LinkMatrix{ranks[node[0]].host}).ranks;
    for (std::size_t i = 0; i < std::min(node.size(), kMostRanksOnHost); ++i)
      places[on_host.emplace_back(&ranks[node[i]])->rank] = {matrices.size() - 1, i};
  }
  for (const GroupFigure& pair : row.groups) {
    if (pair.ranks.size() != 2 || pair.best_ns <= 0) continue;
    const auto copier = places.find(pair.ranks[0]);
    const auto partner = places.find(pair.ranks[1]);
    if (copier == places.end() || partner == places.end() || copier == partner) continue;
    const auto [host, row_number] = copier->second;
    if (host != partner->second.first) continue;
    const std::size_t size = matrices[host].ranks.size();
    matrices[host].cells.resize(size * size);
    matrices[host].cells[row_number * size + partner->second.second] = &pair;
  }
  std::erase_if(matrices, [](const LinkMatrix& matrix) { return matrix.cells.empty(); });
  return matrices;
}

std::optional<int> common_rank(const std::vector<std::pair<int, int>>& pairs) {
  if (pairs.empty()) return std::nullopt;
  const auto is_in_all = [&](int rank) {
    return std::ranges::all_of(
        pairs, [&](const auto& pair) { return pair.first == rank || pair.second == rank; });
  };
  const auto [one, other] = pairs.front();
  if (is_in_all(one) == is_in_all(other)) return std::nullopt;
  return is_in_all(one) ? one : other;
}

}  // namespace assay
