// Rules on what the GPUs reported while the cases ran. They fire whatever the speed.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// One GPU in one case.
struct Sample {
  const std::string* name;
  Conditions conditions;
  bool loads_link = false;  // an idle PCIe link drops to a slower generation
};

std::map<Id, std::vector<Sample>> samples_by_gpu(const RunView& run) {
  std::map<Id, std::vector<Sample>> samples;
  const auto add = [&](const std::vector<Telemetry>& all, Sample sample) {
    for (const Telemetry& telemetry : all) {
      sample.conditions = conditions_of(telemetry);
      const Id gpu = run.rank(telemetry.rank);
      samples[gpu == kNoId ? run.launch().job : gpu].push_back(sample);
    }
  };
  for (const CaseRows& rows : run.cases) {
    const Row& row = *rows.rows.front();
    const bool loads_link = row.description->component == Component::host_link &&
                            !headline_rate(row.counters, Component::host_link).empty();
    for (const Row* each : rows.rows) add(each->telemetry, {&row.run_name, {}, loads_link});
  }
  for (const Failure& failure : run.result.failures) add(failure.telemetry, {&failure.name});
  return samples;
}

void check_heat(Id gpu, const Sample& sample, RunReport& run) {
  static const Events by_hardware = events_named({"hw_thermal", "hw_slowdown", "power_brake"});
  const int celsius = sample.conditions.temperature_c;
  Finding finding{.basis = Basis::telemetry, .name = *sample.name, .slows_gpu = true};
  if (const Events throttling = sample.conditions.events & by_hardware; throttling != 0) {
    finding.problem = "hardware throttling";
    finding.evidence =
        describe_events(throttling) + (celsius > 0 ? fmt::format(", at up to {} °C", celsius) : "");
  } else if (celsius >= kPolicy.overheated_celsius) {
    finding.problem = "overheating";
    finding.evidence =
        fmt::format("{} °C, where the limit is {} °C", celsius, kPolicy.overheated_celsius);
  }
  if (!finding.problem.empty()) run.report(gpu, finding);
}

void check_pcie_link(Id gpu, const std::vector<Sample>& samples, RunReport& run) {
  const Specs& specs = run.at(gpu).specs;
  if (specs.over_c2c) return;
  // A link may take a moment to wake, so its generation is that of the last case that loaded it.
  const auto last_loaded =
      std::find_if(samples.rbegin(), samples.rend(), std::mem_fn(&Sample::loads_link));
  for (const Sample& sample : samples) {
    const int width = sample.conditions.pcie_width;
    const int generation = sample.conditions.pcie_generation;
    const bool is_narrow = width > 0 && static_cast<float>(width) < specs.pcie_width;
    const bool is_slow = last_loaded != samples.rend() && &sample == &*last_loaded &&
                         generation > 0 && static_cast<float>(generation) < specs.pcie_generation;
    if (!is_narrow && !is_slow) continue;
    std::string evidence = "the PCIe link ran at ";
    if (is_narrow) evidence += fmt::format("x{} of its x{}", width, specs.pcie_width);
    if (is_narrow && is_slow) evidence += ", and at ";
    if (is_slow)
      evidence += fmt::format("generation {} of its {}", generation, specs.pcie_generation);
    run.report(gpu, {.problem = "degraded PCIe link",
                     .component = NodeComponent::host_link,
                     .basis = Basis::telemetry,
                     .name = *sample.name,
                     .evidence = evidence});
  }
}

}  // namespace

void check_telemetry(RunReport& run) {
  static const Events worrying = events_named({"sw_thermal", "ecc_corrected", "pcie_replays"});
  for (const auto& [gpu, samples] : samples_by_gpu(run)) {
    run.fleet.health_read.push_back(gpu);
    check_pcie_link(gpu, samples, run);
    Events seen = 0;
    int hottest = 0;
    for (const Sample& sample : samples) {
      check_heat(gpu, sample, run);
      seen |= sample.conditions.events & worrying;
      hottest = std::max<int>(hottest, sample.conditions.temperature_c);
    }
    const auto label = [&, own = gpu] { return run.place(own).label(); };
    if (hottest >= kPolicy.warm_celsius && hottest < kPolicy.overheated_celsius)
      run.report(gpu, warning(fmt::format("{} reached {} °C", label(), hottest), {}, "heat"));
    if (const std::string events = describe_events(seen); !events.empty())
      run.report(gpu, warning(fmt::format("{} showed {}", label(), events), {}, events));
  }
}

}  // namespace assay
