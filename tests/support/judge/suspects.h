#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/judge/assessment.h"

namespace assay::test {

// What a run records for these groups, whose times are in ms.
inline std::vector<Suspect> suspects_in(Result result, Row row) {
  for (GroupFigure& group : row.groups) {
    row.time_ns = std::max(row.time_ns, group.time_ns *= 1e6);
    group.best_ns *= 1e6;
  }
  result.rows = {row};
  result.configuration["groups"] = "pairs";
  describe_cases(result);
  return judge_run(result, {}).suspects;
}

// For MPI between the hosts' own ranks, or with `domains` for NCCL between GPUs on a switch.
inline std::vector<Suspect> suspects_in(Row row, const std::vector<std::string>& hosts,
                                        const std::vector<std::string>& domains = {},
                                        const std::string& groups = "pairs") {
  Result result;
  for (int rank = 0; rank < std::ssize(hosts); ++rank) {
    RankInfo& info = result.ranks.emplace_back(RankInfo{rank, hosts[rank]});
    if (domains.empty()) continue;
    info.device = rank;
    info.figures["nvswitch"] = 1;
    if (!domains[rank].empty()) info.facts["nvlink_domain"] = domains[rank];
  }
  row.run_name = fmt::format("{}/f32/bytes:67108864/ranks:{}/groups:{}/manual_time",
                             domains.empty() ? "mpi/allreduce/host" : "nccl/all_reduce/cuda",
                             hosts.size(), groups);
  return suspects_in(result, row);
}

}  // namespace assay::test
