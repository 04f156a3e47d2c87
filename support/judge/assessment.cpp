#include "support/judge/rules/rules.h"

namespace assay {

void RunReport::report(Id participant, Finding finding) {
  Id case_id = Latest::kHealth;
  if (latest != nullptr && !finding.name.empty()) {
    case_id = table.case_named(finding.name);
    if (finding.basis == Basis::telemetry) case_id = Latest::telemetry_of(case_id);
  }
  if (is_outdated(case_id, participant)) return;
  if (!finding.place) finding.place = place(participant);
  fleet.findings.add(std::move(finding));
}

void Fleet::add(const std::string& file, const Result& result) {
  RunReport run{{file, result, table, latest_ ? &*latest_ : nullptr}, *this};
  if (latest_) latest_->note_run(run);
  observe(run, &ranges);
  add_to_inventory(run, inventory);
  check_completeness(run);
  check_memory_coverage(run);
  check_sms(run);
  check_bandwidth_curves(run);
  check_health(run);
  check_telemetry(run);
  check_transport(run);
  check_peer_access(run);
  check_nvlink_domains(run);
  keep_recorded_suspects(run);
}

Assessment assess(const Fleet& fleet, const Criteria& criteria) {
  Assessment assessment{fleet.findings};
  assessment.files = fleet.table.launches.size();
  std::set<std::pair<Id, Id>> gpus;
  for (const Participant& own : fleet.table.participants) {
    if (own.place.is_gpu()) gpus.emplace(own.slot, own.hardware);
  }
  assessment.gpus = gpus.size();
  check_failures(fleet, assessment);
  check_order(fleet, criteria, assessment);
  check_rdma_ports(fleet, criteria, assessment);
  check_counts_between_runs(fleet, assessment);
  check_gpu_counts(fleet, criteria, assessment);
  check_gpu_settings(fleet, criteria, assessment);
  check_versions(fleet, assessment);
  check_speed(fleet, criteria, assessment);
  check_skipped_cases(fleet, criteria, assessment);
  check_launches(fleet, assessment);
  check_ranges_applied(fleet, assessment);
  check_topology_applied(fleet, criteria, assessment);
  check_baseline_applied(fleet, criteria, assessment);  // after check_speed, which tries it
  judge_nodes(fleet, criteria, assessment);
  return assessment;
}

}  // namespace assay
