// Rules on what the GPUs reported while the cases ran. They fire whatever the speed.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "tools/assay/check/conditions.h"
#include "tools/assay/check/rank_figures.h"
#include "tools/assay/check/rules.h"

namespace assay {
namespace {

Events hardware_throttling() {
  static const Events events = events_named({"hw_thermal", "hw_slowdown", "power_brake"});
  return events;
}

// One GPU's telemetry over the whole run.
struct GpuHistory {
  Events events = 0;
  int hottest_c = 0;
  const std::string* hottest_case = nullptr;
  const std::string* throttled_case = nullptr;
  int pcie_width = 0;       // the narrowest
  int pcie_generation = 0;  // in the last case that loaded the link, since an idle one is slower
  const std::string* link_case = nullptr;
  bool copies_bypass_pcie = false;  // as over NVLink-C2C

  void add(const Conditions& now, const std::string& name, bool loads_link) {
    if (throttled_case == nullptr && (now.events & hardware_throttling()) != 0)
      throttled_case = &name;
    events |= now.events;
    if (now.temperature_c > hottest_c) hottest_case = &name;
    hottest_c = std::max<int>(hottest_c, now.temperature_c);
    if (now.pcie_width > 0 && (pcie_width == 0 || now.pcie_width < pcie_width))
      pcie_width = now.pcie_width;
    if (loads_link && now.pcie_generation > 0) pcie_generation = now.pcie_generation;
    if (loads_link && link_case == nullptr) link_case = &name;
  }
};

std::map<int, GpuHistory> histories(const RunView& run) {
  std::map<int, GpuHistory> by_rank;
  for (const Row& row : run.result.rows) {
    const bool loads_link = row.description->component == Component::host_link &&
                            !headline_rate(row.counters, Component::host_link).empty();
    for (const Telemetry& telemetry : row.telemetry) {
      GpuHistory& history = by_rank[telemetry.rank];
      history.add(conditions_of(telemetry), row.run_name, loads_link);
      history.copies_bypass_pcie |= loads_link && figure_or_zero(row.counters, "peak_pct") > 100;
    }
  }
  for (const Failure& failure : run.result.failures) {
    for (const Telemetry& telemetry : failure.telemetry)
      by_rank[telemetry.rank].add(conditions_of(telemetry), failure.name, false);
  }
  return by_rank;
}

void check_heat(const Subject& gpu, const GpuHistory& history, FindingList& findings) {
  Finding finding{.subject = gpu, .basis = "telemetry", .slows_gpu = true};
  const std::string heat = fmt::format("{} °C", history.hottest_c);
  if (history.throttled_case != nullptr) {
    finding.problem = "hardware throttling";
    finding.name = *history.throttled_case;
    finding.evidence = describe_events(history.events & hardware_throttling()) +
                       (history.hottest_c > 0 ? ", at up to " + heat : "");
    findings.add(finding);
  } else if (history.hottest_c >= kOverheatedCelsius) {
    finding.problem = "overheating";
    finding.name = *history.hottest_case;
    finding.evidence = fmt::format("{}, where the limit is {} °C", heat, kOverheatedCelsius);
    findings.add(finding);
  } else if (history.hottest_c >= kWarmCelsius) {
    findings.warnings.push_back(
        {fmt::format("{} reached {}", gpu.label(), heat), gpu.nodes(), "heat"});
  }
}

void check_pcie_link(const Subject& gpu, const GpuHistory& history, const Metrics& limits,
                     FindingList& findings) {
  const double width = figure_or_zero(limits, "max_pcie_width");
  const double generation = figure_or_zero(limits, "max_pcie_generation");
  const bool loaded = history.link_case != nullptr;
  const bool narrow = history.pcie_width > 0 && history.pcie_width < width;
  const bool slow = history.pcie_generation > 0 && history.pcie_generation < generation;
  if (history.copies_bypass_pcie || !(narrow || slow)) return;
  std::string evidence = "the PCIe link ran at ";
  if (narrow) evidence += fmt::format("x{} of its x{}", history.pcie_width, width);
  if (narrow && slow) evidence += ", and at ";
  if (slow) evidence += fmt::format("generation {} of its {}", history.pcie_generation, generation);
  findings.add({.subject = gpu,
                .problem = "degraded PCIe link",
                .component = NodeComponent::host_link,
                .basis = "telemetry",
                .name = loaded ? *history.link_case : "",
                .evidence = evidence});
}

}  // namespace

void check_uncorrected_ecc(const RunView& run, FindingList& findings) {
  for (const Row& row : run.result.rows) {
    for (const Telemetry& telemetry : row.telemetry) {
      const double errors = figure_or_zero(telemetry.figures, "ecc_uncorrected");
      if (errors <= 0) continue;
      findings.add({.subject = run.ranks.subject(telemetry.rank, ""),
                    .problem = "uncorrected ECC errors",
                    .basis = "telemetry",
                    .name = row.run_name,
                    .evidence = fmt::format("uncorrected ECC errors: {}, expected 0", errors)});
    }
  }
}

void check_telemetry(const RunView& run, FindingList& findings) {
  const Events worrying = events_named({"sw_thermal", "ecc_corrected", "pcie_replays"});
  for (const auto& [number, history] : histories(run)) {
    const Subject gpu = run.ranks.subject(number, "");
    findings.mark_judged(gpu, NodeComponent::health);
    check_heat(gpu, history, findings);
    if (const RankInfo* rank = run.ranks.find(number))
      check_pcie_link(gpu, history, rank->figures, findings);
    if (const std::string seen = describe_events(history.events & worrying); !seen.empty()) {
      findings.warnings.push_back(
          {fmt::format("{} showed {}", gpu.label(), seen), gpu.nodes(), seen});
    }
  }
}

}  // namespace assay
