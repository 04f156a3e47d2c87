#pragma once

#include <string>
#include <vector>

#include "support/core/results/result.h"

// The first step of localise(): how slow each group of ranks is, beside groups that are like it.
namespace assay {

// Groups are judged by their fastest sample, which noise can only make slower.
inline constexpr double kSlowGroup = 1.4;
// Slow groups with no host or rank in common are weaker evidence.
inline constexpr double kSlowAlone = 1.8;
// No sound fabric has paths that differ this much: oversubscription stops at about 4 to 1.
inline constexpr double kSlowFabric = 5;

// Where the ranks run. Hosts are numbered in the order of their first ranks.
struct RankLayout {
  RankLayout(const std::vector<std::string>& hosts, std::vector<std::string> nvlink_domains);

  std::vector<std::string> names;          // by host
  std::vector<std::vector<int>> ranks_on;  // by host
  std::vector<int> host_of;                // by rank
  std::vector<int> local_rank;             // by rank
  std::vector<std::string> domains;        // by rank; empty where there is none
};

// What carries a group's traffic.
enum class GroupPath { within_host, nvlink_domain, network };

struct JudgedGroup {
  const GroupFigure* figure;
  std::vector<int> hosts{};  // sorted
  GroupPath path = GroupPath::within_host;
  bool crosses_rails = false;
  std::size_t port_load = 0;  // across hosts: the ranks of the smallest, which all use its ports
  double ratio = 1;           // its time over that of comparable groups
  double fabric_ratio = 1;    // the same, with no allowance for switches between its hosts
  bool explained = false;     // by a suspect

  double time() const { return figure->best_ns; }
  bool slow() const { return ratio >= kSlowGroup; }
};

// Leaves out groups that have no time, or a rank that the layout lacks.
std::vector<JudgedGroup> judge_groups(const Row& row, const RankLayout& layout);

}  // namespace assay
