#include "support/judge/fleet.h"

#include <set>

#include "support/judge/rules/rules.h"
#include "support/judge/run_view.h"

namespace assay {
namespace {

constexpr std::array kRunRules{
    check_completeness,      //
    check_memory_coverage,   //
    check_sms,               //
    check_bandwidth_curves,  //
    check_health,            //
    check_telemetry,
    check_settling,          //
    check_transport,         //
    check_peer_access,       //
    check_nvlink_domains,    //
    keep_recorded_suspects,  //
};

constexpr std::array kFleetRules{
    check_failures,             //
    check_order,                //
    check_rdma_ports,           //
    check_counts_between_runs,  //
    check_gpu_counts,           //
    check_gpu_settings,         //
    check_versions,             //
    check_speed,                //
    check_skipped_cases,        //
    check_launches,             //
    check_ranges_applied,       //
    check_topology_applied,     //
    check_baseline_applied,     // after check_speed, which counts what the baseline judged
};

}  // namespace

void RunReport::add(Id participant, Finding finding) const {
  const Participant& own = run.at(participant);
  if (latest != nullptr) {
    Id case_id = finding.name.empty() ? Latest::kHealth : run.table.case_named(finding.name);
    if (!finding.name.empty() && finding.basis == Basis::telemetry)
      case_id = Latest::telemetry_of(case_id);
    // A case that ranks run together is read again as a job.
    if (latest->is_outdated(case_id, own) ||
        (!finding.name.empty() && latest->is_outdated(case_id, run.job()))) {
      return;
    }
  }
  if (!finding.place) finding.place = own.place;
  fleet.findings.add(std::move(finding));
}

void Fleet::add(const std::string& file, const Result& result) {
  Latest* latest = latest_ ? &*latest_ : nullptr;
  RunView run(file, result, table);
  if (latest != nullptr) latest->note_run(run);
  observe(run, &ranges, latest);
  add_to_inventory(run, latest, inventory);
  for (const auto rule : kRunRules) rule({run, *this, latest});
}

Assessment assess(const Fleet& fleet, const Criteria& criteria) {
  Assessment assessment{fleet.findings};
  assessment.files = fleet.table.launches.size();
  std::set<std::pair<Id, Id>> gpus;
  for (const Participant& own : fleet.table.participants) {
    if (own.place.is_gpu()) gpus.emplace(own.slot, own.hardware);
  }
  assessment.gpus = gpus.size();
  for (const auto rule : kFleetRules) rule(fleet, criteria, assessment);
  judge_nodes(fleet, criteria, assessment);
  return assessment;
}

}  // namespace assay
