#pragma once

#include <bit>

#include <fmt/core.h>

#include "support/core/collectives/collective.h"
#include "tools/assay/import/nccl_run.h"

namespace assay::logs {

// nccl-tests times these in place too, but cannot check that.
inline bool unchecked_in_place(const Collective* collective) {
  return collective != nullptr &&
         (collective->flow == Flow::alltoall || collective->flow == Flow::sendrecv);
}

// What the rows of an nccl-tests table show about the run, whatever the lines around it say.
// A table without rows fits everything.
class NcclShape {
 public:
  explicit NcclShape(const NcclRun& run) : run_(run) {
    const auto fastest =
        std::ranges::max_element(run.measurements, {}, [](auto& m) { return m.figures.algbw; });
    if (fastest == run.measurements.end()) return;
    sample_ = &*fastest;
    const NcclWork& work = sample_->work;
    blocks_ = work.count == 0 ? 0 : work.bytes / work.count / size_of(work.type);
  }

  // Whether a table of this shape can come from the collective.
  bool fits(std::string_view name) const {
    const Collective* collective = find_collective(Library::nccl, name);
    if (collective == nullptr || sample_ == nullptr) return true;
    const Flow flow = collective->flow;
    const NcclWork& work = sample_->work;
    if (blocks_ > 1 && !has_blocks(flow)) return false;
    if (has_root(flow) != (work.root >= 0)) return false;
    if (reduces(flow)) return !work.op.empty();
    return work.op.empty() || flow == Flow::sendrecv || flow == Flow::alltoall;
  }

  // Whether the table bears out a count of ranks: a list of devices is often pasted in part.
  bool fits(int ranks, const Collective* collective) const {
    if (sample_ == nullptr) return true;
    if (blocks_ > 1) return std::cmp_equal(blocks_, ranks);
    const NcclFigures& figures = sample_->figures;
    const bool shows_ranks = collective != nullptr ? collective->flow == Flow::all_reduce
                                                   : figures.busbw > figures.algbw;
    return !shows_ranks || has_bus_factor(Flow::all_reduce, ranks);
  }

  struct Shown {
    const Collective* collective = nullptr;  // the only one that the rows look like
    // False if only a check of the in-place half rules out another, as some versions check them
    // all.
    bool certain = false;
  };
  Shown shown_collective(std::optional<int> ranks) const {
    using enum NcclFigures::Check;
    if (sample_ == nullptr) return {};
    const bool skips_in_place = any_half(true, none) && !any_half(false, none);
    std::vector<const Collective*> fitting;
    for (const Collective& one : collectives(Library::nccl)) {
      if (fits(one.name) && rates_fit(one.flow, ranks) &&
          (!skips_in_place || unchecked_in_place(&one)))
        fitting.push_back(&one);
    }
    const bool certain =
        fitting.size() == 1 && (!run_.oldest_layout || fitting.front()->flow != Flow::sendrecv);
    if (any_half(true, count)) std::erase_if(fitting, unchecked_in_place);
    return fitting.size() == 1 ? Shown{fitting.front(), certain} : Shown{};
  }

  // Eight hexadecimal digits that differ between tables.
  std::string fingerprint() const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    for (const NcclRun::Measurement& measurement : run_.measurements) {
      for (const double figure : {measurement.figures.time_ns, measurement.figures.busbw})
        hash = (std::rotl(hash, 32) ^ std::bit_cast<std::uint64_t>(figure)) * kGoldenRatio;
    }
    return fmt::format("{:08x}", hash >> 32U);
  }

 private:
  bool has_bus_factor(Flow flow, int ranks) const {
    const NcclFigures& figures = sample_->figures;
    const double coarse_digit = figures.busbw < 10'000 ? 0.1 : 1;  // the column has six characters
    return std::abs(figures.algbw * bus_factor(flow, ranks) - figures.busbw) <=
           1.6 * (figures.busbw < 1000 ? 0.01 : coarse_digit);
  }

  // Whether busbw / algbw is the flow's, for the count of ranks or, if that is unknown, for some.
  bool rates_fit(Flow flow, std::optional<int> ranks) const {
    if (has_blocks(flow))
      return blocks_ == 0 || blocks_ > kMostRanks ||
             has_bus_factor(flow, static_cast<int>(blocks_));
    if (flow != Flow::all_reduce || ranks) return has_bus_factor(flow, ranks.value_or(2));
    return sample_->figures.busbw >= sample_->figures.algbw || sample_->figures.busbw == 0;
  }

  bool any_half(bool in_place, NcclFigures::Check check) const {
    return std::ranges::any_of(run_.measurements, [&](const NcclRun::Measurement& half) {
      return half.figures.in_place == in_place && half.figures.check == check;
    });
  }

  const NcclRun& run_;
  const NcclRun::Measurement* sample_ = nullptr;  // the fastest, whose rates have the most digits
  std::uint64_t blocks_ = 0;                      // in its buffer
};

}  // namespace assay::logs
