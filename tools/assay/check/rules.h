#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/check/finding.h"
#include "tools/assay/check/rank_table.h"
#include "tools/assay/results/inputs.h"

// check is two lists of rules, both in rules.cpp. A result rule sees one whole result, while it is
// in memory. A fleet rule sees what Fleet keeps of all of them. To add a rule, write a function
// such as this one and list it:
//
//   void check_fans(const RunView& run, FindingList& findings) {
//     for (const RankInfo& rank : run.ranks.ranks()) {
//       if (!rank.figures.contains("fan_pct")) continue;
//       const Subject gpu = run.ranks.subject(rank, true);
//       findings.mark_judged(gpu, NodeComponent::health);
//       if (rank.figures.at("fan_pct") > 0) continue;
//       findings.add({.subject = gpu, .problem = "stopped fan", .remedy = Remedy::drain,
//                     .basis = "health", .evidence = "the fan stands still"});
//     }
//   }
namespace assay {

class Fleet;
struct Assessment;
struct Criteria;

// One result, with what several rules need of it.
struct RunView {
  RunView(const std::string& path, const Result& whole, const std::set<std::string>& left_out)
      : file(path),
        result(whole),
        superseded(left_out),
        ranks(path, whole),
        cases(rows_by_case(whole)) {}

  bool is_imported() const { return result.context.facts.contains("imported_from"); }

  // What the row's data really crossed. Groups may stay inside the hosts of a larger job, and the
  // user may have sent one node's collectives through its NICs.
  Component component_of(const Row& row) const;

  std::size_t ranks_together(const Row& row) const;  // in the job, or in one of its groups

  const std::string& file;
  const Result& result;
  const std::set<std::string>& superseded;  // hosts that have a later result
  RankTable ranks;
  std::vector<CaseRows> cases;
};

using ResultRule = void (*)(const RunView&, FindingList&);
using FleetRule = void (*)(const Fleet&, const Criteria&, Assessment&);

std::span<const ResultRule> result_rules();
std::span<const FleetRule> fleet_rules();

// run_rules.cpp
void check_failures(const RunView& run, FindingList& findings);
void check_completeness(const RunView& run, FindingList& findings);
void check_memory_coverage(const RunView& run, FindingList& findings);
void check_sms(const RunView& run, FindingList& findings);
void check_transport(const RunView& run, FindingList& findings);

// health_rules.cpp
void check_health(const RunView& run, FindingList& findings);

// telemetry_rules.cpp
void check_uncorrected_ecc(const RunView& run, FindingList& findings);
void check_telemetry(const RunView& run, FindingList& findings);

// curve_rules.cpp
void check_sustained_rate(const RunView& run, FindingList& findings);
void check_bandwidth_curves(const RunView& run, FindingList& findings);

// groups.cpp
void check_groups(const RunView& run, FindingList& findings);

// speed_rule.cpp
void check_speed(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// equipment_rules.cpp
void check_order(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_counts(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_gpu_settings(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_rdma_ports(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_versions(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

// reference_rules.cpp
void check_ranges_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_baseline_applied(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);
void check_lost_cases(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

}  // namespace assay
