#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "bench/families.h"
#include "kernels/compute/unit_run.h"
#include "support/core/text.h"
#include "support/device/peaks.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

using compute::SmPace;
using compute::UnitKind;
using compute::UnitRun;

class ComputeUnit final : public Fixture {
 public:
  ComputeUnit(const CaseName& name, const compute::Unit* unit)
      : unit_(*unit), on_gpu_(name.on_gpu()) {}

  Work prepare() override {
    run_ = keep(
        std::make_unique<UnitRun>(device(on_gpu_), unit_, own_seed(), options().sanitizer_mode));
    seen_.reset();
    Work work{.timed_on = device(on_gpu_).gpu()};
    (unit_.counts_bytes() ? work.amount.bytes : work.amount.flops) =
        run_->work_per_block() * run_->blocks();
    if (const std::optional<Pipe> pipe = pipe_with_peak())
      work.amount.peak = peak_tflops(gpu().info(), resources().gpu_limits, *pipe, unit_.type);
    // The prolog has no time to rest, and is over before the GPU meets its power limit.
    work.needs_rest = unit_.on_tensor_cores() && options().selection.preset != Preset::prolog;
    if (unit_.on_tensor_cores()) work.details["instruction"] = run_->code().instruction;
    return work;
  }

  void launch() override { run_->launch(); }

  bool has_output() const override { return true; }
  void poison_output() override { run_->restart(); }

  // A soak checks many times, and keeps the worst of each figure.
  std::optional<Mismatch> find_mismatch() override {
    const compute::UnitReport report = run_->check();
    if (!seen_) seen_ = Seen{.tested = report.sms_tested};
    seen_->tested = std::min(seen_->tested, report.sms_tested);
    seen_->median_cycles = std::max(seen_->median_cycles, report.paces.median_cycles);
    for (const SmPace& pace : report.paces.slowest_first) {
      if (pace.ratio > seen_->slowest.ratio) seen_->slowest = pace;
    }
    for (const SmPace& pace : report.slow) seen_->slow.insert(pace.sm);
    return report.mismatch;
  }

  Metrics counters() override {
    if (!seen_) return {};
    Metrics counters{{"sms_tested", seen_->tested}, {"sms_visible", run_->code().blocks}};
    if (const int whole = on_gpu_ ? sms_of_model(gpu().info().name) : 0)
      counters["sms_of_model"] = whole;
    if (run_->code().capacity_pct > 0) counters["capacity_pct"] = run_->code().capacity_pct;
    if (seen_->median_cycles == 0) return counters;
    counters["slow_sms"] = static_cast<double>(seen_->slow.size());
    counters["slowest_sm"] = seen_->slowest.sm;
    counters["slowest_sm_ratio"] = seen_->slowest.ratio;
    const std::optional<Pipe> pipe = pipe_with_peak();
    const double peak = pipe ? operations_per_cycle(gpu().info(), *pipe, unit_.type) : 0;
    if (peak > 0)
      counters["cycle_peak_pct"] = 100 * run_->work_per_block() / seen_->median_cycles / peak;
    return counters;
  }

  std::vector<std::string> warnings() override {
    std::vector<std::string> warnings;
    if (!seen_ || seen_->median_cycles == 0) return warnings;
    if (seen_->tested < run_->blocks()) {
      warnings.push_back(
          fmt::format("only {} of {} SMs ran {}, so the rest are not tested: another process may "
                      "be holding them",
                      seen_->tested, run_->blocks(), run_->name()));
    }
    const auto& [sm, ratio] = seen_->slowest;
    if (!seen_->slow.empty()) {
      warnings.push_back(
          fmt::format("SM {} is slow: it takes {:.2f} times the median SM's cycles for {}", sm,
                      ratio, run_->name()));
    }
    if (seen_->slow.size() > 1) {
      warnings.back() += fmt::format("; in all, SMs {} are slow",
                                     number_ranges({seen_->slow.begin(), seen_->slow.end()}));
    }
    return warnings;
  }

  // Sound launches follow, so that the check has to find one bad launch among many.
  void corrupt_output() override {
    constexpr std::uint64_t kBit = 1U << 22;  // the highest of an f32's fraction
    const Drill::Kind kind = options().drill.kind;
    const compute::Upset upset{.inverted = kind == Drill::Kind::word ? own_seed() | kBit : kBit,
                               .cleared = kind == Drill::Kind::stuck ? kBit : 0};
    run_->launch_with({.sm = run_->middle_sm(), .round = compute::kRounds / 2, .upset = upset});
    for (int i = 0; i < 3; ++i) run_->launch();
  }

  bool slow_down() override {
    run_->slow_down(run_->middle_sm());
    return on_gpu_;
  }

 private:
  struct Seen {
    int tested = 0;
    double median_cycles = 0;
    SmPace slowest;
    std::set<int> slow;
  };

  std::optional<Pipe> pipe_with_peak() const {
    if (!on_gpu_ || !run_->code().can_reach_peak) return std::nullopt;
    if (unit_.on_tensor_cores()) return Pipe::tensor;
    return unit_.kind == UnitKind::fma ? std::optional(Pipe::fma) : std::nullopt;
  }

  const compute::Unit& unit_;
  bool on_gpu_;
  UnitRun* run_ = nullptr;
  std::optional<Seen> seen_;
};

bool is_offered(const Catalogue& catalogue, const compute::Unit& unit, const CaseName& outer) {
  const std::vector<DataType>& types = catalogue.options().selection.types.listed;
  if (!types.empty() && std::ranges::count(types, unit.type) == 0) return false;
  return outer.on_gpu() || unit.on_host();
}

// As measured on H100s. The others differ by 1 to 4% between launches of the program.
Steadiness steadiness_of(const compute::Unit& unit) {
  const bool steady =
      (unit.kind == UnitKind::fma && unit.type != DataType::f16) ||
      (unit.kind == UnitKind::tensor && is_float(unit.type) && unit.type != DataType::f64);
  return steady ? Steadiness::steady : Steadiness::variable;
}

void place_in_presets(const compute::Unit& unit, const CaseName& name, CaseTraits& traits) {
  traits.presets = {Preset::acceptance};
  if (unit.kind == UnitKind::mma_sync) return;  // on most GPUs it repeats `tensor`
  traits.presets.push_back(Preset::prolog);
  if (unit.is_main) traits.presets.push_back(Preset::standard);
  const compute::Unit* draws_most = name.where == "cuda"
                                        ? compute::find_unit("tensor", DataType::f16)
                                        : compute::find_unit("fma", DataType::f32);
  traits.soak_role = &unit == draws_most ? SoakRole::turn_and_pulse : SoakRole::turn;
}

}  // namespace

void add_compute(Catalogue& catalogue) {
  for (const compute::Unit& unit : compute::kUnits) {
    const auto type_if_offered = [&](const CaseName& outer) {
      return is_offered(catalogue, unit, outer) ? AxisValues{std::string(name_of(unit.type))}
                                                : AxisValues{};
    };
    const auto adjust = [&](const CaseName& name, CaseTraits& traits) {
      traits.quick &= name.on_gpu() || !catalogue.job().no_gpu.empty();
      if (name.on_gpu()) traits.pacing = Pacing::burst;
      place_in_presets(unit, name, traits);
    };
    catalogue.declare<ComputeUnit>(
        {.name = {"compute", std::string(unit.name)},
         .description = {Scope::device, Component::compute, steadiness_of(unit)},
         .axes = {catalogue.where_axis(), {"type", Axis::ValuesFor(type_if_offered)}},
         .adjust = adjust},
        &unit);
  }
}

}  // namespace assay
