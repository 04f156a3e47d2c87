// Rules on what the GPUs reported while the cases ran. They fire whatever the speed.

#include <array>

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
    const auto lanes = fmt::format("x{} of its x{}", width, specs.pcie_width);
    const auto speed = fmt::format("generation {} of its {}", generation, specs.pcie_generation);
    const std::string state = joined({is_narrow ? lanes : "", is_slow ? speed : ""}, ", and at ");
    run.report(gpu, {.problem = "degraded PCIe link",
                     .component = NodeComponent::host_link,
                     .basis = Basis::telemetry,
                     .name = *sample.name,
                     .evidence = "the PCIe link ran at " + state});
  }
}

// The median of each third of the points, so that a passing disturbance does not count. 0 if none
// of them has the figure.
std::array<double, 3> by_thirds(const Series& series, std::string_view key) {
  std::array<std::vector<double>, 3> values;
  for (std::size_t i = 0; i < series.points.size(); ++i) {
    if (const double value = figure_or_zero(series.points[i], key); value > 0)
      values.at(3 * i / series.points.size()).push_back(value);
  }
  if (std::ranges::any_of(values, &std::vector<double>::empty)) return {};
  return {median(values[0]), median(values[1]), median(values[2])};
}

// Each third's rise is the same share of the one before, as in anything that warms up.
double final_temperature(const std::array<double, 3>& celsius) {
  constexpr double kSlowestDecay = 0.75;  // a steady climb goes on for as long again
  const double rise = celsius[2] - celsius[1];
  const double decay = rise / std::max(celsius[1] - celsius[0], rise / kSlowestDecay);
  return celsius[2] + rise * decay / (1 - decay);
}

// A GPU with weak cooling may be within every limit on average, and still be getting hotter and
// slower at the end of a long soak.
void check_settling(const Row& row, const Series& series, RunReport& run) {
  const Id gpu = run.rank(series.rank);
  if (gpu == kNoId || !run.place(gpu).is_gpu() || series.points.empty()) return;
  if (figure_or_zero(series.points.back(), "seconds") < kPolicy.settling_seconds) return;
  const auto rate =
      by_thirds(series, headline_rate(series.points.back(), row.description->component));
  const auto celsius = by_thirds(series, "temperature_c");
  Finding finding{.action = Action::retest, .basis = Basis::telemetry, .name = row.run_name};
  // A card's other slices share its power, and start their work unseen.
  const bool slows = !is_gpu_slice(run.place(gpu).model) &&
                     row.description->scope == Scope::device &&
                     rate[2] < (1 - kPolicy.change_threshold) * rate[1];
  const bool warms =  // throughout, unlike under a fan that hunts
      std::min(celsius[1] - celsius[0], celsius[2] - celsius[1]) >= kPolicy.unsettled_celsius;
  if (slows) {
    finding.problem = "slowing under load";
    finding.evidence = fmt::format("its rate fell by {:.0f}% in the last third of the soak",
                                   100 * (1 - rate[2] / rate[1]));
    if (celsius[2] >= kPolicy.warm_celsius && !run.at(gpu).health.was_in_other_use) {
      finding.action = Action::drain;
      finding.cause = fmt::format("weak cooling, at {:.0f} °C", celsius[2]);
    }
  } else if (warms && final_temperature(celsius) >= kPolicy.overheated_celsius) {
    finding.problem = "still heating";
    finding.evidence = fmt::format(
        "it went from {:.0f} to {:.0f} °C in the last third of the soak, and is heading for "
        "{:.0f}; a longer --soak will tell",
        celsius[1], celsius[2], final_temperature(celsius));
  }
  if (!finding.problem.empty()) run.report(gpu, finding);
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
  for (const CaseRows& rows : run.cases) {
    for (const Row* row : rows.rows) {
      for (const Series& series : row->series) check_settling(*row, series, run);
    }
  }
}

}  // namespace assay
