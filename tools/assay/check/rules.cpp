#include "tools/assay/check/rules.h"

#include <algorithm>
#include <array>

#include "support/core/results/case_name.h"
#include "tools/assay/check/groups.h"

namespace assay {

std::span<const ResultRule> result_rules() {
  static constexpr std::array kRules{
      check_failures,          //
      check_completeness,      //
      check_memory_coverage,   //
      check_sms,               //
      check_transport,         //
      check_health,            //
      check_uncorrected_ecc,   //
      check_telemetry,         //
      check_sustained_rate,    //
      check_bandwidth_curves,  //
      check_groups,            //
  };
  return kRules;
}

std::span<const FleetRule> fleet_rules() {
  static constexpr std::array kRules{
      check_order,             //
      check_rdma_ports,        //
      check_gpu_counts,        //
      check_gpu_settings,      //
      check_versions,          //
      check_speed,             //
      check_lost_cases,        //
      check_ranges_applied,    //
      check_baseline_applied,  // after check_speed, which counts what the baseline judged
  };
  return kRules;
}

std::size_t RunView::ranks_together(const Row& row) const {
  if (!row.groups.empty()) return row.groups.front().ranks.size();
  const std::optional<CaseName> name = CaseName::parse(row.run_name);
  return name ? name->number("ranks").value_or(1) : 1;
}

Component RunView::component_of(const Row& row) const {
  const Component described = row.description.value().component;
  if (described == Component::network && groups_stay_on_hosts(row, ranks)) {
    const std::optional<CaseName> name = CaseName::parse(row.run_name);
    if (name && !name->value("via")) return component_between(name->where, 2, 1);
  }
  const auto is_set = [&](const char* key) { return fact_or(result.environment, key) == "1"; };
  const bool is_collective = row.description->scope == Scope::job;
  if (described == Component::gpu_links && is_collective && is_set("NCCL_P2P_DISABLE") &&
      is_set("NCCL_SHM_DISABLE")) {
    return Component::network;
  }
  return described;
}

}  // namespace assay
