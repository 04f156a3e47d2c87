#include "kernels/stream.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bench/families.h"
#include "bench/soak.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

struct Operation {
  std::string_view name;
  StreamOp op;
  int arrays;
  int x_factor;  // of the output; both 0 for a sum
  int y_factor;
  bool reads_y;
};

constexpr auto kOperations = std::to_array<Operation>({
    {"copy", StreamOp::copy, 2, 1, 0, false},
    {"scale", StreamOp::scale, 2, kStreamScalar, 0, false},
    {"add", StreamOp::add, 3, 1, 1, true},
    {"triad", StreamOp::triad, 3, 1, kStreamScalar, true},
    {"dot", StreamOp::dot, 2, 0, 0, true},
    {"read", StreamOp::read, 1, 0, 0, false},
    {"write", StreamOp::write, 1, 1, 0, false},
});

constexpr auto kShapes = std::to_array<LaunchShape>({{1024, 100, true},
                                                     {1024, 100, false},
                                                     {256, 100, true},
                                                     {128, 100, false},
                                                     {256, 75, false},
                                                     {128, 75, false},
                                                     {128, 62, false},
                                                     {128, 50, false}});

constexpr std::uint64_t kLargestUsual = 1'600'000'000;
constexpr std::uint64_t kTimesTheCache = 4;  // STREAM's rule

const Operation& operation_of(const CaseName& name) {
  return *std::ranges::find(kOperations, name.operation, &Operation::name);
}

template <class Real>
class Stream final : public Fixture {
 public:
  explicit Stream(const CaseName& name)
      : operation_(operation_of(name)),
        count_(name.bytes() / sizeof(Real)),
        on_gpu_(name.on_gpu()) {}

  Work prepare() override {
    Device& where = device(on_gpu_);
    const std::uint64_t bytes = count_ * sizeof(Real);
    const bool sums = operation_.x_factor == 0;
    const bool only_writes = operation_.op == StreamOp::write;
    const auto buffers = allocate(where, {sums ? sizeof(double) : bytes, only_writes ? 0 : bytes,
                                          operation_.reads_y ? bytes : 0, kStreamWorkspaceBytes});
    call_ = {operation_.op, kType,         count_,     buffers[0], buffers[only_writes ? 0 : 1],
             buffers[2],    passes(bytes), buffers[3], own_seed()};

    const int bits = sums ? kStreamSumBits : std::min(format_of(kType).precision - 3, 30);
    const auto values = [&](int x_factor, int y_factor) {
      return Linear<Real>{own_seed(), bits, x_factor, y_factor};
    };
    if (!only_writes) input({&where, buffers[1], count_, values(1, 0)});
    if (operation_.reads_y) input({&where, buffers[2], count_, values(0, 1)});
    input({&where, buffers[3], kStreamWorkspaceBytes, Constant{DataType::u8, 0}});
    if (sums) {
      output({&where, buffers[0], 1,
              Constant{DataType::f64, encode_integer(DataType::f64, exact_sum(values(0, 0)))}});
    } else if (only_writes) {
      output({&where, buffers[0], count_,
              on_gpu_ ? Pattern(Linear<Real>{call_.seed, kStreamWriteBits, 1})
                      : Constant{kType, encode_integer(kType, kStreamScalar)}});
    } else {
      output({&where, buffers[0], count_, values(operation_.x_factor, operation_.y_factor)});
    }

    const std::uint64_t moved = bytes * static_cast<std::uint64_t>(operation_.arrays);
    cached_ = moved < kTimesTheCache * where.cache_bytes();
    Work work{.timed_on = where.gpu(),
              .amount = {.bytes = static_cast<double>(moved),
                         .peak = on_gpu_ && !cached_ ? gpu().info().pin_gbps : 0},
              .operations_per_launch = static_cast<double>(call_.passes),
              .candidates = on_gpu_ ? kShapes.size() : 1};
    if (cached_) work.details["cached"] = "the arrays are under four times the last cache";
    return work;
  }

  std::string choose(std::size_t candidate) override {
    if (!on_gpu_) return host_vector_codes().front() + (cached_ ? "" : ", streaming stores");
    shape_ = kShapes.at(candidate);
    return fmt::format("{} threads a block, {}% occupancy{}", shape_.threads, shape_.occupancy_pct,
                       shape_.streaming_loads ? ", streaming loads" : "");
  }

  void launch() override {
    on_gpu_ ? stream_on_gpu(gpu(), call_, shape_) : stream_on_host(call_, !cached_);
  }

 private:
  static constexpr DataType kType = Linear<Real>::type;

  // A small array is read many times in one launch, or the launch would be all that is timed.
  std::uint64_t passes(std::uint64_t bytes) const {
    if (operation_.op != StreamOp::read) return 1;
    return std::clamp<std::uint64_t>((on_gpu_ ? 2 * kGiB : 64 * kMiB) / bytes, 1,
                                     options().sanitizer_mode ? 2 : 4096);
  }

  std::int64_t exact_sum(const Linear<Real> values) const {
    const bool products = operation_.reads_y;
    std::int64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count_ > kMiB)
    for (std::uint64_t i = 0; i < count_; ++i) sum += values.x(i) * (products ? values.y(i) : 1);
    return sum * static_cast<std::int64_t>(call_.passes);
  }

  Operation operation_;
  std::uint64_t count_;
  bool on_gpu_;
  bool cached_ = false;
  StreamCall call_{};
  LaunchShape shape_ = kShapes.front();
};

std::unique_ptr<Fixture> make_stream(const CaseName& name) {
  if (name.data_type() == DataType::f32) return std::make_unique<Stream<float>>(name);
  return std::make_unique<Stream<double>>(name);
}

// On the host the quick run takes the smallest size that is still far beyond the cache.
SizeRange stream_sizes(const Job& job, const CaseName& outer) {
  SizeRange range{.awkward = {8, 100'004, 1'048'584},
                  .buffers = static_cast<double>(operation_of(outer).arrays)};
  if (operation_of(outer).op == StreamOp::read) {
    range.all = size_range(outer.on_gpu() ? kMiB : 16 * kKiB, kGiB);
    for (const std::uint64_t between : {24, 48, 96}) range.all.push_back(between * kMiB);
    std::ranges::sort(range.all);
    return range;
  }
  std::uint64_t usual = outer.on_gpu() ? kLargestUsual : kLargestUsual / 8;
  while (usual < std::min(kLargestUsual, kTimesTheCache * job.host_cache_bytes)) usual *= 2;
  range.all = size_range(kLargestUsual / 8, kLargestUsual);
  range.usual = {usual};
  return range;
}

FamilySpec stream_family(const Catalogue& catalogue, AxisValues operations) {
  const auto whole_elements = [&catalogue](const CaseName& outer) {
    const std::uint64_t element = size_of(outer.data_type());
    AxisValues values;
    for (const auto [bytes, usual] : catalogue.sizes(stream_sizes(catalogue.job(), outer), outer))
      values.emplace_back(bytes < element ? bytes : bytes / element * element, usual);
    return values;
  };
  const auto adjust = [&catalogue](const CaseName& name, CaseTraits& traits) {
    const StreamOp op = operation_of(name).op;
    const DataType type = name.data_type();
    // Beside a GPU, one figure for the host's memory is enough.
    traits.quick &= name.on_gpu() || !catalogue.job().no_gpu.empty() ||
                    (op == StreamOp::triad && type == DataType::f64);
    traits.quick &= op != StreamOp::read || catalogue.options().sanitizer_mode;
    if (op == StreamOp::write && !catalogue.options().sanitizer_mode)
      traits.presets = {Preset::acceptance};
    if (op == StreamOp::triad && type == DataType::f32) {
      traits.presets.push_back(Preset::prolog);
      traits.soak_role = SoakRole::turn;
    }
    if (name.bytes() < size_of(type)) traits.impossible = "the size is less than one element";
    if (type != DataType::f32 && type != DataType::f64)
      traits.impossible = "STREAM has f32 and f64 only";
  };
  const std::vector types{DataType::f32, DataType::f64};
  // The host goes first, while the driver clears what the memory test has freed.
  return {.name = {"stream"},
          .description = {Scope::device, Component::memory, Steadiness::steady},
          .axes = {{"where", AxisValues{"host", catalogue.job().vendor}},
                   catalogue.type_axis(types, types),
                   {"operation", std::move(operations)},
                   {"bytes", whole_elements}},
          .adjust = adjust};
}

}  // namespace

void add_stream(Catalogue& catalogue) {
  catalogue.declare(stream_family(catalogue, names_in(kOperations)), make_stream);
  catalogue.declare(
      as_soak(catalogue, stream_family(catalogue, {"triad"}), DataType::f64, DataType::f64),
      make_stream);
}

}  // namespace assay
