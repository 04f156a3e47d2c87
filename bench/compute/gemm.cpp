#include "kernels/gemm.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "bench/compute/gemm_problems.h"
#include "bench/families.h"
#include "bench/memory/copier.h"
#include "bench/soak.h"
#include "kernels/compute/unit_run.h"
#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/device/peaks.h"
#include "support/harness/fixture.h"
#include "support/validation/gemm_check.h"

namespace assay {
namespace {

class Gemm : public Fixture {
 public:
  explicit Gemm(const CaseName& name)
      : problem_(problem_of(name)), on_gpu_(name.on_gpu()), searches_(name.operation == "search") {}

  Work prepare() override {
    const Precision precision = problem_.precision;
    if (on_gpu_ && gpu().info().capability < precision.least_capability) {
      throw Unavailable(fmt::format("{} needs compute capability {:.1f}, which the {} lacks",
                                    name_of(precision.input), precision.least_capability / 10.0,
                                    gpu().info().name));
    }
    if (searches_ && !options().sanitizer_mode)
      problem_ = fastest_problem(gpu(), problem_, [this] { note_progress(); });
    Device& where = device(on_gpu_);
    const auto memory = allocate(where, matrix_bytes(problem_));
    const GemmBuffers buffers{memory[0], memory[1], memory[2]};
    multiplier_ = keep(on_gpu_ ? gpu_multiplier(gpu(), problem_, buffers)
                               : host_multiplier(problem_, buffers));
    check_ = keep(
        std::make_unique<GemmCheck>(where, problem_, buffers, own_seed(), [this] { launch(); }));
    remembered_ = false;
    Work work{.timed_on = where.gpu(),
              .amount = {.flops = 2 * static_cast<double>(problem_.c_count()) *
                                  static_cast<double>(problem_.k),
                         .peak = on_gpu_ ? gemm_peak_tflops(gpu().info(), resources().gpu_limits,
                                                            precision.input)
                                         : 0},
              .needs_rest = on_gpu_,
              .candidates = multiplier_->candidates(),
              .details = {{"input", std::string(name_of(precision.input))},
                          {"accumulator", std::string(name_of(precision.accumulator))},
                          {"output", std::string(name_of(precision.output))}}};
    if (searches_) {
      // Shapes differ between GPUs and between runs, so the time is that of 10^12 operations.
      work.operations_per_launch = work.amount.flops / 1e12;
      work.amount.flops = 1e12;
      work.details["shape"] = fmt::format("{}x{}x{}", problem_.m, problem_.n, problem_.k);
      work.details["layout"] = usual_layout(precision);
    }
    return work;
  }

  std::string choose(std::size_t candidate) override { return multiplier_->choose(candidate); }
  void launch() override { multiplier_->multiply(); }

  bool has_output() const override { return true; }
  void corrupt_output() override { check_->corrupt_product(); }

  void poison_output() override {
    if (!remembered_) check_->remember_product();
    remembered_ = true;
    check_->poison_product();
  }

  std::optional<Mismatch> find_mismatch_keeping_inputs() override {
    return attributed(check_->compare_with_remembered());
  }

  std::optional<Mismatch> find_mismatch() override { return attributed(check_->check_all()); }

 private:
  // Says who is to blame for a wrong cuBLAS product. It runs our own kernel on the same unit: if
  // that is right, the library is as likely as the card.
  std::optional<Mismatch> attributed(std::optional<Mismatch> mismatch) const {
    if (!mismatch || !on_gpu_) return mismatch;
    constexpr int kLaunches = 16;
    for (const char* name : {"tensor", "fma"}) {
      const compute::Unit* unit = compute::find_unit(name, problem_.precision.input);
      if (unit == nullptr) continue;
      try {
        compute::UnitRun run(gpu(), *unit, 1, options().sanitizer_mode);
        for (int i = 0; i < kLaunches; ++i) run.launch();
        if (const auto own = run.check().mismatch) {
          mismatch->sm = own->sm;
          mismatch->text += "; our own kernel fails too: " + own->text;
        } else {
          mismatch->library = "cuBLAS";
          mismatch->text += fmt::format(
              "; our own {} kernel passes, so the library (cuBLAS) is as likely as the card",
              run.name());
        }
        break;
      } catch (const Unavailable&) {
        continue;  // older tensor cores lack some types
      }
    }
    return mismatch;
  }

  GemmProblem problem_;
  bool on_gpu_;
  bool searches_;
  bool remembered_ = false;
  Multiplier* multiplier_ = nullptr;
  GemmCheck* check_ = nullptr;
};

// The load that heats a GPU most evenly. While it multiplies, one stream copies within its memory,
// and another to the host and back. Only the product is timed, so a slow host link costs no rate.
// Each check also runs the next unit once, since the die would cool during a turn of its own.
class GemmBesideCopies final : public Gemm {
 public:
  using Gemm::Gemm;

  Work prepare() override {
    Work work = Gemm::prepare();
    const auto in_memory = allocate(gpu(), {kInMemory, kInMemory});
    const auto by_host = allocate(gpu(), {kByHost, kByHost});
    void* on_host = keep(gpu().allocate_pinned(kByHost));
    routes_ = {{{keep(gpu().make_stream()), in_memory, kInMemory},
                {keep(gpu().make_stream()), {by_host[0], on_host, by_host[1]}, kByHost}}};
    for (int source = 0; const auto& [stream, stops, bytes] : routes_) {
      input(copied_region(gpu(), stops.front(), bytes, own_seed(), source));
      output(copied_region(gpu(), stops.back(), bytes, own_seed(), source++));
    }
    units_.clear();
    for (const compute::Unit& unit : compute::kUnits) {
      try {
        units_.push_back(keep(
            std::make_unique<compute::UnitRun>(gpu(), unit, own_seed(), options().sanitizer_mode)));
      } catch (const Unavailable&) {
        continue;  // the unit's own turn says so
      }
    }
    return work;
  }

  void launch() override {
    for (const auto& [stream, stops, bytes] : routes_) {
      stream->wait_for(gpu().main_stream());
      for (std::size_t i = 1; i < stops.size(); ++i) stream->copy(stops[i], stops[i - 1], bytes);
    }
    Gemm::launch();
  }

  void poison_output() override {
    await_copies();
    Gemm::poison_output();
    Workload::poison_output();  // NOLINT(bugprone-parent-virtual-call): that of the copies
    const auto& [stream, stops, bytes] = routes_.back();
    stream->wait_for(gpu().main_stream());
    stream->copy(stops[1], stops[2], bytes);  // poisons the host's buffer too
  }

  std::optional<Mismatch> find_mismatch_keeping_inputs() override {
    await_copies();
    auto in_copy = Workload::find_mismatch();  // NOLINT(bugprone-parent-virtual-call)
    if (in_copy) in_copy->text = "in a copy beside the GEMM, " + in_copy->text;
    if (auto wrong = in_copy ? in_copy : Gemm::find_mismatch_keeping_inputs()) return wrong;
    compute::UnitRun& unit = *units_.at(checks_++ % units_.size());
    unit.restart();
    unit.launch();
    return unit.check().mismatch;
  }

 private:
  static constexpr std::uint64_t kInMemory = kGiB;
  static constexpr std::uint64_t kByHost = 64 * kMiB;

  struct Route {
    GpuStream* stream = nullptr;
    std::vector<void*> stops;
    std::uint64_t bytes = 0;
  };

  void await_copies() {
    for (const Route& route : routes_) gpu().main_stream().wait_for(*route.stream);
  }

  std::array<Route, 2> routes_;
  std::vector<compute::UnitRun*> units_;
  std::size_t checks_ = 0;
};

AxisValues shapes_of(const Catalogue& catalogue, const CaseName& outer) {
  const Options& options = catalogue.options();
  const Precision* precision = precision_of(outer);
  if (precision == nullptr) return {};
  // A search picks its own shape, so it has no place beside --shapes or --batch.
  const bool may_search =
      outer.on_gpu() && options.selection.shapes.empty() && options.selection.batch == 1;
  if (outer.operation == "search") return may_search ? AxisValues{""} : AxisValues{};
  AxisValues shapes;
  for (const Shape& shape : options.selection.shapes) shapes.push_back(shape_value(shape, true));
  if (shapes.empty() && options.selection.sizes.empty() &&
      !options.selection.size_percents.empty()) {
    constexpr std::uint64_t kTile = 128;
    const auto cell_bytes =
        static_cast<double>(2 * size_of(precision->input) + size_of(precision->output));
    for (const auto [cells, quick] : catalogue.sizes({.buffers = cell_bytes}, outer)) {
      const auto side = static_cast<std::uint64_t>(std::sqrt(cells)) / kTile * kTile;
      shapes.push_back(shape_value({side, side, side}, quick));
    }
  }
  if (!shapes.empty()) return shapes;
  const auto unit = static_cast<std::uint64_t>(precision->alignment);
  if (options.sanitizer_mode) return {shape_value({67 * unit, 33 * unit, 19 * unit}, true)};
  // One product then fills a soak's sample, so that every one is checked.
  if (outer.operation == "mixed") return {shape_value({16384, 16384, 16384})};
  for (const std::uint64_t side : outer.on_gpu() ? size_range(1024, 16384) : size_range(256, 2048))
    shapes.push_back(shape_value({side, side, side}, side == (outer.on_gpu() ? 8192 : 1024)));
  return shapes;
}

std::string why_impossible(const GemmProblem& problem, bool on_gpu) {
  constexpr double kMostElements = 0x1p56;  // so that no count of bytes overflows
  const Precision& precision = problem.precision;
  const std::string_view type = name_of(precision.input);
  if (!on_gpu && !precision.on_host) return "the host multiplies f32 and f64 only";
  if (precision.only_tn && (!problem.transpose_a || problem.transpose_b))
    return fmt::format("{} is multiplied as tn only", type);
  const auto unit = static_cast<std::uint64_t>(precision.alignment);
  if (problem.m % unit != 0 || problem.k % unit != 0)
    return fmt::format("{} needs M and K to be multiples of {}", type, unit);
  const std::uint64_t largest =
      std::max({problem.m * problem.k, problem.k * problem.n, problem.m * problem.n});
  return static_cast<double>(largest) * static_cast<double>(problem.batch) > kMostElements
             ? "the batch is too large"
             : "";
}

FamilySpec gemm_family(const Catalogue& catalogue, AxisValues operations) {
  const auto adjust = [&catalogue](const CaseName& name, CaseTraits& traits) {
    const Job& job = catalogue.job();
    const GemmProblem problem = problem_of(name);
    traits.quick &= name.operation.size() > 2 || name.operation == usual_layout(problem.precision);
    if (name.on_gpu() && traits.soak_seconds == 0) traits.pacing = Pacing::burst;
    traits.soak_role = SoakRole::turn;
    if (problem.precision.input == (name.on_gpu() ? DataType::bf16 : DataType::f32))
      traits.presets.push_back(Preset::checkup);
    if (job.only_gemm_tests_tensor_cores && name.on_gpu() &&
        problem.precision.input == DataType::bf16)
      traits.presets.push_back(Preset::prolog);
    if (name.operation == "search") {
      traits.quick &= problem.precision.input == DataType::bf16 ||
                      !catalogue.options().selection.types.listed.empty();
      traits.presets = {Preset::acceptance};
      traits.soak_role = SoakRole::none;
    }
    traits.quick &= name.on_gpu() || !job.no_gpu.empty();
    traits.impossible = why_impossible(problem, name.on_gpu());
    // What the table rules out is only mentioned to those who ask for that type.
    traits.rare_type =
        !traits.impossible.empty() && catalogue.options().selection.types.listed.empty();
    if (name.on_gpu() && job.no_gpu.empty() && job.vendor != "cuda")
      traits.unavailable = "this build has no rocBLAS";
  };
  const std::vector<DataType> types = transformed(kPrecisions, &Precision::input);
  const std::uint64_t batch = catalogue.options().selection.batch;
  return {
      .name = {"gemm"},
      .description = {Scope::device, Component::compute, Steadiness::steady},
      .axes = {catalogue.where_axis(),
               catalogue.type_axis(types, types),
               {"operation", std::move(operations)},
               {"m", [&catalogue](const CaseName& outer) { return shapes_of(catalogue, outer); }},
               {"batch", AxisValues{batch > 1 ? std::to_string(batch) : ""}}},
      .adjust = adjust};
}

}  // namespace

void add_gemm(Catalogue& catalogue) {
  catalogue.declare<Gemm>(gemm_family(catalogue, {"nn", "tn", "nt", "tt", "search"}));
  // f16 draws the most power of the types that every supported GPU has.
  catalogue.declare<Gemm>(
      as_soak(catalogue, gemm_family(catalogue, {"gemm"}), DataType::f16, DataType::f32));
  if (!catalogue.options().selection.rotate) return;
  FamilySpec heat = gemm_family(catalogue, {"mixed"});
  heat.adjust = [adjust = heat.adjust](const CaseName& name, CaseTraits& traits) {
    adjust(name, traits);
    const bool draws_most = name.on_gpu() && name.data_type() == DataType::f16;
    traits.soak_role = draws_most ? SoakRole::heat : SoakRole::none;
    traits.presets = {};
  };
  catalogue.declare<GemmBesideCopies>(heat);
}

}  // namespace assay
