#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/core/collectives/rounds.h"
#include "support/core/results/result.h"

// Copies between the GPUs of one node. A row of them has a group for each ordered pair: first the
// rank that starts the copy, then the rank at the other end.
namespace assay {

// The key of the detail that marks such a row, and its two values.
inline constexpr const char* kPairsDetail = "pairs";
inline constexpr const char* kPairsInTurn = "one at a time";
inline constexpr const char* kPairsAtOnce = "all at once";

bool is_link_matrix(const Row& row);

// In each round, every host has one of its ranks at work, or one of its ordered pairs.
std::vector<Round> rank_turns(const std::vector<std::string>& hosts);
std::vector<Round> pair_turns(const std::vector<std::string>& hosts);

// One host's part of a row. It points into the row and the result.
struct LinkMatrix {
  std::string host;
  std::vector<const RankInfo*> ranks;
  std::vector<const GroupFigure*> cells;

  // By place in `ranks`. Null on the diagonal, and for a pair without peer access.
  const GroupFigure* at(std::size_t copier, std::size_t partner) const {
    return cells[copier * ranks.size() + partner];
  }
};

// One for each host that has a measured pair, in the order of their ranks.
std::vector<LinkMatrix> link_matrices(const Row& row, const std::vector<RankInfo>& ranks);

// The one rank that all of these pairs have in common. Empty if there is none, or two.
std::optional<int> common_rank(const std::vector<std::pair<int, int>>& pairs);

}  // namespace assay
