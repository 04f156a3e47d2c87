#include "tools/assay/import/nccl_shape.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/core.h>

namespace assay::logs {
namespace {

std::uint64_t blocks_of(const NcclWork& work) {
  return work.count == 0 ? 0 : work.bytes / work.count / size_of(work.type);
}

bool has_bus_factor(const NcclFigures& figures, double factor) {
  const double coarse_digit = figures.busbw < 10'000 ? 0.1 : 1;  // the column has six characters
  return std::abs(figures.algbw * factor - figures.busbw) <=
         1.6 * (figures.busbw < 1000 ? 0.01 : coarse_digit);
}

// Whether busbw / algbw is the flow's, for the count of ranks or, if that is unknown, for some.
bool rates_fit(Flow flow, const NcclRun::Measurement& sample, std::optional<int> ranks) {
  const NcclFigures& figures = sample.figures;
  const std::uint64_t blocks = blocks_of(sample.work);
  if (has_blocks(flow)) {
    if (blocks == 0 || blocks > kMostRanks) return true;
    return has_bus_factor(figures, bus_factor(flow, static_cast<int>(blocks)));
  }
  if (flow == Flow::all_reduce && !ranks)
    return figures.busbw >= figures.algbw || figures.busbw == 0;
  return has_bus_factor(figures, bus_factor(flow, ranks.value_or(2)));
}

bool any_half(const NcclRun& run, bool in_place, NcclFigures::Check check) {
  return std::ranges::any_of(run.measurements, [&](const NcclRun::Measurement& half) {
    return half.figures.in_place == in_place && half.figures.check == check;
  });
}

}  // namespace

const NcclRun::Measurement* fastest(const NcclRun& run) {
  const auto best =
      std::ranges::max_element(run.measurements, {}, [](const auto& m) { return m.figures.algbw; });
  return best == run.measurements.end() ? nullptr : &*best;
}

bool fits(std::string_view name, const NcclRun::Measurement* sample) {
  const Collective* collective = find_collective(Library::nccl, name);
  if (collective == nullptr || sample == nullptr) return true;
  const Flow flow = collective->flow;
  const NcclWork& work = sample->work;
  if (blocks_of(work) > 1 && !has_blocks(flow)) return false;
  if (has_root(flow) != (work.root >= 0)) return false;
  if (reduces(flow)) return !work.op.empty();
  return work.op.empty() || flow == Flow::sendrecv || flow == Flow::alltoall;
}

bool fits(int ranks, const Collective* collective, const NcclRun::Measurement* sample) {
  if (sample == nullptr) return true;
  const std::uint64_t blocks = blocks_of(sample->work);
  if (blocks > 1) return blocks == static_cast<std::uint64_t>(ranks);
  const NcclFigures& figures = sample->figures;
  const bool shows_ranks =
      collective != nullptr ? collective->flow == Flow::all_reduce : figures.busbw > figures.algbw;
  return !shows_ranks || has_bus_factor(figures, bus_factor(Flow::all_reduce, ranks));
}

ShownCollective shown_collective(const NcclRun& run, std::optional<int> ranks) {
  using enum NcclFigures::Check;
  const NcclRun::Measurement* sample = fastest(run);
  if (sample == nullptr) return {};
  const bool skips_in_place = any_half(run, true, none) && !any_half(run, false, none);
  std::vector<const Collective*> fitting;
  for (const Collective& collective : collectives(Library::nccl)) {
    if (fits(collective.name, sample) && rates_fit(collective.flow, *sample, ranks) &&
        (!skips_in_place || unchecked_in_place(collective))) {
      fitting.push_back(&collective);
    }
  }
  const bool certain =
      fitting.size() == 1 && (!run.oldest_layout || fitting.front()->flow != Flow::sendrecv);
  if (any_half(run, true, count))
    std::erase_if(fitting, [](const Collective* one) { return unchecked_in_place(*one); });
  return fitting.size() == 1 ? ShownCollective{fitting.front(), certain} : ShownCollective{};
}

bool unchecked_in_place(const Collective& collective) {
  return collective.flow == Flow::alltoall || collective.flow == Flow::sendrecv;
}

std::string fingerprint(const NcclRun& run) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (const NcclRun::Measurement& measurement : run.measurements) {
    for (const double figure : {measurement.figures.time_ns, measurement.figures.busbw})
      hash = (std::rotl(hash, 32) ^ std::bit_cast<std::uint64_t>(figure)) * kGoldenRatio;
  }
  return fmt::format("{:08x}", hash >> 32U);
}

}  // namespace assay::logs
