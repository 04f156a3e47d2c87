#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Splits a job into groups of ranks, to find the slow one.
//
//   node_groups({"a", "a", "b", "b"})  // {{0, 1}, {2, 3}}
namespace assay {

using Group = std::vector<int>;
using Round = std::vector<Group>;  // disjoint groups that run at the same time

// `hosts` is indexed by rank. Groups of one rank are left out, since they move nothing.
Round node_groups(const std::vector<std::string>& hosts);
Round rail_groups(const std::vector<std::string>& hosts);

// Every pair, in n - 1 rounds, or n if n is odd. A cap keeps rounds that are spread evenly.
std::vector<Round> pair_rounds(int ranks, int most_rounds);

// Every pair within a host, and between hosts the ranks of equal local rank, which a rail-only
// fabric can connect. In a round a host meets one other host, or itself, so that like hosts carry a
// like load. Up to half of a cap goes to the pairs within hosts.
std::vector<Round> pair_rounds(const std::vector<std::string>& hosts, int most_rounds);

// The pairs that those leave out: ranks of different hosts and different local ranks.
std::vector<Round> cross_rail_rounds(const std::vector<std::string>& hosts, int most_rounds);

// How many pairs either of the two holds when it has no cap.
std::size_t pair_count(const std::vector<std::string>& hosts, bool cross_rail);

// For point-to-point work: the first half of each group with the second. An odd rank out meets the
// first rank in a round of its own.
std::vector<Round> paired_up(const std::vector<Round>& rounds);

// Groups that share a host with too few cores would measure each other, so they take turns.
// `cores` is indexed by rank: those of its host that the job may use.
std::vector<Round> in_turns(const std::vector<Round>& rounds, const std::vector<std::string>& hosts,
                            const std::vector<int>& cores);

// An expression of nccl-tests' NCCL_TESTS_SPLIT. Ranks for which it has one value form a group:
//
//   Split("MOD 2").groups(4)  // {{0, 2}, {1, 3}}
class Split {
 public:
  explicit Split(std::string_view expression);  // throws UsageError

  std::uint32_t colour(int rank) const;
  Round groups(int ranks) const;  // rank 0's comes first, and some may have one rank

 private:
  char operator_ = 0;
  std::uint32_t operand_ = 0;
};

}  // namespace assay
