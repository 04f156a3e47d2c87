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

// busbw / algbw is above 1 for all_reduce on three ranks or more, and below 1 where there are
// blocks.
bool rates_fit(Flow flow, const NcclFigures& figures, std::optional<int> ranks) {
  if (has_blocks(flow)) return figures.busbw < figures.algbw;
  if (figures.busbw > figures.algbw) return flow == Flow::all_reduce;
  return flow != Flow::all_reduce || ranks.value_or(2) <= 2;
}

bool checks_fit(const Collective& collective, const NcclRun& run) {
  const auto any_half = [&](bool in_place, NcclFigures::Check check) {
    return std::ranges::any_of(run.measurements, [&](const NcclRun::Measurement& half) {
      return half.figures.in_place == in_place && half.figures.check == check;
    });
  };
  using enum NcclFigures::Check;
  if (unchecked_in_place(collective)) return !any_half(true, count);
  return !any_half(true, none) || any_half(false, none);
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
  if (!shows_ranks) return true;
  const double expected = figures.algbw * bus_factor(Flow::all_reduce, ranks);
  const double coarse_digit = figures.busbw < 10'000 ? 0.1 : 1;  // the column has six characters
  return std::abs(expected - figures.busbw) <= 1.6 * (figures.busbw < 1000 ? 0.01 : coarse_digit);
}

const Collective* shown_collective(const NcclRun& run, std::optional<int> ranks) {
  const NcclRun::Measurement* sample = fastest(run);
  if (sample == nullptr) return nullptr;
  const Collective* shown = nullptr;
  for (const Collective& collective : collectives(Library::nccl)) {
    if (!fits(collective.name, sample) || !checks_fit(collective, run)) continue;
    if (has_blocks(collective.flow) != (blocks_of(sample->work) > 1)) continue;
    if (!rates_fit(collective.flow, sample->figures, ranks)) continue;
    if (shown != nullptr) return nullptr;
    shown = &collective;
  }
  return shown;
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
