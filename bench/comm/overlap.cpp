#include <array>

#include <fmt/core.h>

#include "bench/comm/nccl_collective.h"
#include "bench/compute/gemm_problems.h"
#include "bench/families.h"
#include "kernels/gemm.h"
#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/validation/gemm_check.h"

namespace assay {
namespace {

// A collective on one stream and a GEMM on another, as in training. The case's time is that of
// both.
class Overlap final : public NcclCollective {
 public:
  Overlap(const CaseName& name, WorkspaceNeeds needs)
      : NcclCollective(name, find_collective(Library::nccl, name.operation), std::move(needs)),
        problem_(problem_of(name)) {}

  Work prepare() override {
    if (gpu().info().capability < problem_.precision.least_capability)
      throw Unavailable(
          fmt::format("the {} has no {}", gpu().info().name, name_of(problem_.precision.input)));
    Work work = NcclCollective::prepare();
    work.amount = {};  // a rate over the time of both would be that of neither
    const auto memory = allocate(gpu(), matrix_bytes(problem_));
    const GemmBuffers buffers{memory[0], memory[1], memory[2]};
    multiplier_ = keep(gpu_multiplier(gpu(), problem_, buffers));
    multiplier_->choose(0);
    gemm_check_ = keep(std::make_unique<GemmCheck>(gpu(), problem_, buffers, own_seed(),
                                                   [this] { multiplier_->multiply(); }));
    // Every product beside the collective must equal this one, which had the GPU to itself.
    multiplier_->multiply();
    gemm_check_->remember_product();
    side_stream_ = keep(gpu().make_stream());
    gemm_timer_ = keep(gpu().main_stream().make_timer());
    collective_timer_ = keep(side_stream_->make_timer());
    slowdowns_.clear();
    return work;
  }

  void launch() override {
    if (slowdowns_.empty()) {
      observe_once([&] { queue(gpu().main_stream(), 1); });
      measure_slowdowns();
    }
    queue_parts(true, true);
  }

  void poison_output() override {
    NcclCollective::poison_output();
    gemm_check_->poison_product();
  }

  void corrupt_output() override {
    NcclCollective::corrupt_output();
    gemm_check_->corrupt_product();
  }

  std::optional<Mismatch> find_mismatch_keeping_inputs() override {
    return either(NcclCollective::find_mismatch(), gemm_check_->compare_with_remembered());
  }

  std::optional<Mismatch> find_mismatch() override {
    const std::optional<Mismatch> in_gemm = gemm_check_->check_all();
    return either(NcclCollective::find_mismatch(), in_gemm);
  }

  Metrics counters() override { return slowdowns_; }

 private:
  static std::optional<Mismatch> either(std::optional<Mismatch> in_collective,
                                        std::optional<Mismatch> in_gemm) {
    if (in_gemm) in_gemm->text = "in the GEMM, " + in_gemm->text;
    if (!in_collective) return in_gemm;
    in_collective->text = "in the collective, " + in_collective->text;
    if (in_gemm) in_collective->text += "; " + in_gemm->text;
    return in_collective;
  }

  // The collective goes first, so that its few blocks do not wait for the GEMM to free an SM.
  void queue_parts(bool collective, bool gemm) {
    side_stream_->wait_for(gpu().main_stream());
    if (collective) collective_timer_->queue([&] { queue(*side_stream_, 1); }, false);
    if (gemm) gemm_timer_->queue([&] { multiplier_->multiply(); }, false);
    gpu().main_stream().wait_for(*side_stream_);
  }

  double await(GpuTimer& timer) {
    for (;; poll()) {
      if (const auto elapsed = timer.elapsed_ns()) return *elapsed;
    }
  }

  // Alone and together take turns, so that both meet the same clocks. An untimed collective before
  // each brings the GPUs into step.
  void measure_slowdowns() {
    std::array<std::vector<double>, 2> collective_ns;  // alone, and beside the other
    std::array<std::vector<double>, 2> gemm_ns;
    for (int round = 0; round < (options().sanitizer_mode ? 1 : 7); ++round) {
      for (const auto& [collective, gemm] : {std::pair(true, false), {false, true}, {true, true}}) {
        queue(gpu().main_stream(), 1);
        queue_parts(collective, gemm);
        if (collective) collective_ns[gemm ? 1 : 0].push_back(await(*collective_timer_));
        if (gemm) gemm_ns[collective ? 1 : 0].push_back(await(*gemm_timer_));
        note_progress();
      }
    }
    for (const auto& [part, times] : {std::pair("collective", collective_ns), {"gemm", gemm_ns}}) {
      const double alone = median(times[0]);
      slowdowns_[fmt::format("{}_alone_time", part)] = alone;
      slowdowns_[fmt::format("{}_slowdown_pct", part)] = 100 * (median(times[1]) / alone - 1);
    }
  }

  GemmProblem problem_;
  Multiplier* multiplier_ = nullptr;
  GemmCheck* gemm_check_ = nullptr;
  GpuStream* side_stream_ = nullptr;
  GpuTimer* gemm_timer_ = nullptr;
  GpuTimer* collective_timer_ = nullptr;
  Metrics slowdowns_;
};

AxisValues overlap_shapes(const Options& options) {
  std::vector<Shape> shapes = options.selection.shapes;
  if (shapes.empty())
    shapes = {options.sanitizer_mode ? Shape{67, 33, 19} : Shape{8192, 8192, 8192}};
  return transformed(shapes, [](const Shape& shape) { return shape_value(shape); });
}

}  // namespace

void add_overlap(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const Selection& selection = catalogue.options().selection;
  const bool plain_calls =
      !selection.graph && selection.aggregated == 1 && selection.blocking == Blocking::none;
  if (job.ranks == 1 || !plain_calls) return;
  const auto adjust = [&](const CaseName& name, CaseTraits& traits) {
    const Collective& collective = *find_collective(Library::nccl, name.operation);
    if (extent_of(collective, name.bytes(), name.data_type(), job.ranks).count == 0)
      traits.impossible = "the size leaves a rank less than 16 bytes";
    traits.quick &= selection.groups.empty() && !selection.network_only;
  };
  FamilySpec family{
      .name = {"overlap", "", job.vendor, "bf16"},
      .description = {Scope::job, Component::network, Steadiness::variable},
      .axes = {{"operation", AxisValues{"all_reduce", "all_gather", "reduce_scatter", "alltoall"}},
               {"m", overlap_shapes(catalogue.options())},
               catalogue.size_axis({{256 * kMiB}, {256 * kMiB}, {100'004}}),
               {"ranks", AxisValues{std::to_string(job.ranks)}}},
      .traits = {.among_ranks = true, .presets = {Preset::acceptance}},
      .adjust = adjust};
  add_nccl_keys(catalogue, family);
  catalogue.declare<Overlap>(family, std::make_shared<WorkspaceNeeds::element_type>());
}

}  // namespace assay
