#pragma once

// The rules, which fleet.cpp lists. A run rule sees one whole result, while it is in memory. A
// fleet rule sees what Fleet keeps of all of them. A new rule looks like this:
//
//   void check_fans(const RunReport& report) {
//     for (const RankInfo& rank : report.run.result.ranks) {
//       if (!rank.figures.contains("fan_pct") || rank.figures.at("fan_pct") > 0) continue;
//       report.add(report.run.rank(rank.rank), {.problem = "fan", .evidence = "it stands still"});
//     }
//   }

#include "support/judge/assessment.h"
#include "support/judge/run_view.h"

namespace assay {

// One result, and where the findings about it go.
struct RunReport {
  RunView& run;
  Fleet& fleet;
  const Latest* latest;  // null without --latest

  const Place& place(Id participant) const { return run.at(participant).place; }

  // Places it there. With --latest, a later reading of its case, or else of health, drops it.
  void add(Id participant, Finding finding) const;
};

void check_completeness(const RunReport& report);
void check_memory_coverage(const RunReport& report);
void check_sms(const RunReport& report);
void check_bandwidth_curves(const RunReport& report);
void check_health(const RunReport& report);
void check_telemetry(const RunReport& report);
void check_settling(const RunReport& report);
void check_transport(const RunReport& report);
void check_peer_access(const RunReport& report);
void check_nvlink_domains(const RunReport& report);
void keep_recorded_suspects(const RunReport& report);

void check_failures(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_skipped_cases(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_speed(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_order(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_counts(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_settings(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_rdma_ports(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_counts_between_runs(const Fleet& fleet, const Criteria& criteria,
                               Assessment& assessment);
void check_versions(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_launches(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_ranges_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_topology_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_baseline_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// Fills in the nodes and the verdict, once all rules have run.
void judge_nodes(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// The settings that explain why this place is slow, each with its remedy; or "".
std::string settings_behind(const Place& place, Id launch, Component component, Basis basis,
                            const Fleet& fleet);

// True of the A100, H100, H200, B200 and GB200 on their own boards, where every NVLink is wired and
// reaches every GPU. Others, such as the H800 or a card with a bridge, leave some out.
bool is_fully_wired(const Specs& specs);

}  // namespace assay
