#include "kernels/gemm.h"

#include <algorithm>

#include <fmt/core.h>

#include "bench/families.h"
#include "bench/soak.h"
#include "support/core/errors.h"
#include "support/device/peaks.h"
#include "support/harness/fixture.h"
#include "support/validation/gemm_check.h"

namespace assay {
namespace {

class Gemm final : public Fixture {
 public:
  Gemm(const GemmProblem& problem, bool on_gpu) : problem_(problem), on_gpu_(on_gpu) {}

  Work prepare() override {
    const Precision& precision = problem_.precision;
    if (on_gpu_ && gpu().info().capability < precision.least_capability) {
      throw Unavailable(fmt::format("{} needs compute capability {:.1f}, which the {} lacks",
                                    name_of(precision.input), precision.least_capability / 10.0,
                                    gpu().info().name));
    }
    Device& where = device(on_gpu_);
    const auto memory = allocate(where, {problem_.a_count() * size_of(precision.input),
                                         problem_.b_count() * size_of(precision.input),
                                         problem_.c_count() * size_of(precision.output)});
    const GemmBuffers buffers{memory[0], memory[1], memory[2]};
    multiplier_ = keep(on_gpu_ ? gpu_multiplier(gpu(), problem_, buffers)
                               : host_multiplier(problem_, buffers));
    check_ = keep(
        std::make_unique<GemmCheck>(where, problem_, buffers, own_seed(), [this] { launch(); }));
    check_->fill_random_inputs();
    remembered_ = false;
    return {.timed_on = where.gpu(),
            .amount = {.flops = 2 * static_cast<double>(problem_.c_count()) *
                                static_cast<double>(problem_.k),
                       .peak = on_gpu_ ? gemm_peak_tflops(gpu().info().name, precision.input) : 0},
            .needs_rest = on_gpu_,
            .candidates = multiplier_->candidates(),
            .details = {{"input", std::string(name_of(precision.input))},
                        {"accumulator", std::string(name_of(precision.accumulator))},
                        {"output", std::string(name_of(precision.output))}}};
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

  Finding check_and_keep_inputs() override { return check_->compare_with_remembered(); }

  Finding check() override {
    if (Finding finding = check_->check_sample()) return finding;
    if (Finding finding = check_->compare_with_remembered()) return finding;
    return check_->check_exactly();
  }

 private:
  GemmProblem problem_;
  bool on_gpu_;
  bool remembered_ = false;
  Multiplier* multiplier_ = nullptr;
  GemmCheck* check_ = nullptr;
};

std::vector<Shape> shapes_of(const Catalogue& catalogue, const Precision& precision, bool on_gpu) {
  const Options& options = catalogue.options();
  if (!options.selection.shapes.empty()) return options.selection.shapes;
  const auto unit = static_cast<std::uint64_t>(precision.alignment);
  if (options.sanitizer_mode) return {{67 * unit, 33 * unit, 19 * unit}};
  std::vector<Shape> shapes;
  for (const std::uint64_t side : on_gpu ? size_range(1024, 16384) : size_range(256, 2048))
    shapes.push_back({side, side, side});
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

void add_problem(Catalogue& catalogue, const GemmProblem& problem, bool on_gpu,
                 const std::string& layout) {
  const Options& options = catalogue.options();
  const Job& job = catalogue.job();
  const Precision& precision = problem.precision;
  CaseName name{"gemm", layout, on_gpu ? job.vendor : "host",
                std::string(name_of(precision.input))};
  name.with("m", problem.m).with("n", problem.n).with("k", problem.k);
  if (problem.batch > 1) name.with("batch", problem.batch);

  const bool usual_layout = layout == (precision.on_host ? "nn" : "tn");
  const bool usual_shape = !options.selection.shapes.empty() || options.sanitizer_mode ||
                           problem.m == (on_gpu ? 8192 : 1024);
  CaseTraits listing{.quick = usual_layout && usual_shape && (on_gpu || !job.no_gpu.empty()),
                     .uses_gpu = on_gpu,
                     .unavailable = on_gpu ? job.no_gpu : "",
                     .impossible = why_impossible(problem, on_gpu)};
  // What the table rules out is only mentioned to those who ask for that type.
  listing.rare_type = !listing.impossible.empty() && options.selection.types.listed.empty();
  if (on_gpu && job.no_gpu.empty() && job.vendor != "cuda")
    listing.unavailable = "this build has no rocBLAS";
  const MakeFixture make = [=] { return std::make_unique<Gemm>(problem, on_gpu); };
  catalogue.add(name, listing, make);
  // f16 draws the most power of the types that every supported GPU has.
  listing.quick &= precision.input == (on_gpu ? DataType::f16 : DataType::f32) ||
                   !options.selection.types.listed.empty();
  if (usual_layout) add_soak(catalogue, "gemm", name, listing, make);
}

}  // namespace

void add_gemm(Catalogue& catalogue) {
  std::vector<DataType> types;
  types.reserve(kPrecisions.size());
  for (const Precision& precision : kPrecisions) types.push_back(precision.input);
  for (const bool on_gpu : {true, false}) {
    for (const auto& offer : catalogue.types(types, types)) {
      const auto known = std::find(types.begin(), types.end(), offer.item);
      if (known == types.end()) continue;
      const Precision& precision = kPrecisions.at(static_cast<std::size_t>(known - types.begin()));
      for (const std::string layout : {"nn", "tn", "nt", "tt"}) {
        for (const Shape& shape : shapes_of(catalogue, precision, on_gpu)) {
          add_problem(catalogue,
                      {precision, layout[0] == 't', layout[1] == 't', shape.m, shape.n, shape.k,
                       catalogue.options().selection.batch},
                      on_gpu, layout);
        }
      }
    }
  }
}

}  // namespace assay
