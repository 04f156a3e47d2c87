#pragma once

// The rules, which assessment.cpp calls. A run rule sees one whole result, while it is in memory. A
// fleet rule sees what Fleet keeps of all of them. A new rule looks like this:
//
//   void check_fans(RunReport& run) {
//     for (const RankInfo& rank : run.result.ranks) {
//       if (!rank.figures.contains("fan_pct") || rank.figures.at("fan_pct") > 0) continue;
//       run.report(run.rank(rank.rank), {.problem = "fan", .evidence = "it stands still"});
//     }
//   }

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/judge/assessment.h"
#include "support/judge/run_view.h"

namespace assay {

// One result, and where the findings about it go.
struct RunReport : RunView {
  Fleet& fleet;

  // Places it there. With --latest, a later reading of its case, or else of health, drops it.
  void report(Id participant, Finding finding);
};

void check_completeness(RunReport& run);
void check_memory_coverage(RunReport& run);
void check_sms(RunReport& run);
void check_bandwidth_curves(RunReport& run);
void check_health(RunReport& run);
void check_telemetry(RunReport& run);
void check_transport(RunReport& run);
void check_peer_access(RunReport& run);
void check_nvlink_domains(RunReport& run);
void keep_recorded_suspects(RunReport& run);

void check_failures(const Fleet& fleet, Assessment& assessment);
void check_skipped_cases(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_speed(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_order(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_counts(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_settings(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_rdma_ports(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_counts_between_runs(const Fleet& fleet, Assessment& assessment);
void check_versions(const Fleet& fleet, Assessment& assessment);
void check_launches(const Fleet& fleet, Assessment& assessment);
void check_ranges_applied(const Fleet& fleet, Assessment& assessment);
void check_topology_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_baseline_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// Fills in the nodes and the verdict, once all rules have run.
void judge_nodes(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// The settings that explain why this place is slow, each with its remedy; or "".
std::string settings_behind(const Place& place, Id launch, Component component, Basis basis,
                            const Fleet& fleet);

}  // namespace assay
