#include "kernels/compute/unit_run.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/device/peaks.h"

namespace assay::compute {
namespace {

constexpr double kCyclesOfLaunch = 1 << 21;
constexpr std::uint32_t kTripsOnHost = 256;
constexpr int kBriefBlocks = 3;
constexpr int kMostRetries = 24;
constexpr std::uint64_t kRecordBytes = kSmRecords * sizeof(SmRecord);

// An H100's SMs agree within 1% on work of their own. They get unequal shares of a busy L2, where
// 1.4 times the median has been seen. AMD's compute units have not been measured.
double slow_ratio_of(const Unit& unit, const Device& device) {
  return unit.waits_for_l2() || device.where() != "cuda" ? 3 : 1.1;
}

// The same on every GPU of a model, so that their times compare. Most GPUs outside the data centre
// have a 32nd of an H100's f64 rate.
std::uint32_t trips_on_gpu(const Unit& unit, const UnitCode& code, const GpuInfo& gpu) {
  const bool is_weak =
      unit.type == DataType::f64 && operations_per_cycle(gpu, Pipe::fma, unit.type) < 64;
  const double work = kCyclesOfLaunch * unit.size / (is_weak ? 32 : 1);
  return static_cast<std::uint32_t>(
      std::max(1.0, std::round(work / (code.work_per_trip * kRounds))));
}

}  // namespace

UnitRun::UnitRun(Device& device, const Unit& unit, std::uint64_t seed, bool brief)
    : device_(device),
      unit_(unit),
      is_timed_(device.gpu() != nullptr && !brief),
      code_(device.gpu() != nullptr ? code_on_gpu(*device.gpu(), unit) : code_on_host(unit)),
      blocks_(brief ? std::min(kBriefBlocks, code_.blocks) : code_.blocks),
      slow_ratio_(slow_ratio_of(unit, device)),
      memory_(device.allocate(
          kRecordBytes +
          (code_.uses_workspace ? sizeof(std::uint32_t) * kWorkspaceWords * code_.blocks : 0))),
      launch_{.seed = static_cast<std::uint32_t>(seed),
              .exact = true,
              .records = static_cast<SmRecord*>(memory_.get()),
              .workspace = static_cast<std::uint32_t*>(advanced(memory_.get(), kRecordBytes)),
              .shared_words = code_.shared_words} {
  clear_records();
  launch();
  const auto reference = reference_signature(unit, code_, device.gpu() != nullptr, launch_);
  const std::vector<SmResult> results = read_results();
  earlier_ = vote(results, reference);
  if (!results.empty()) middle_sm_ = results[(results.size() - 1) / 2].sm.value_or(0);
  clear_records();

  if (!brief) {
    launch_.trips =
        device.gpu() == nullptr ? kTripsOnHost : trips_on_gpu(unit, code_, device.gpu()->info());
  }
  launch_.exact = false;
}

std::string UnitRun::name() const { return fmt::format("{} {}", unit_.name, name_of(unit_.type)); }

void UnitRun::launch() {
  code_.launch(launch_, blocks_);
  ++launch_.number;
}

void UnitRun::launch_with(const BitFlip& flip) {
  Launch flipped = launch_;
  flipped.flip = flip;
  code_.launch(flipped, code_.blocks);  // a few blocks might miss that SM
}

void UnitRun::slow_down(int sm) {
  launch_.slow_sm = sm;
  launch_.slowdown = slow_ratio_ < 2 ? 2 : 8;
}

UnitReport UnitRun::check() {
  for (int retries = 0;; ++retries) {
    UnitReport report = report_on(read_results());
    const bool doubtful = is_timed_ && (report.sms_tested < blocks_ || !report.slow.empty());
    if (report.mismatch || !doubtful || retries == kMostRetries) {
      earlier_.reset();
      return report;
    }
    launch();
  }
}

void UnitRun::restart() {
  const std::vector<SmResult> results = read_results();
  if (!earlier_ && !results.empty()) earlier_ = vote(results, std::nullopt);
  clear_records();
  launch_.seed = mix(launch_.seed, 0);
}

UnitReport UnitRun::report_on(const std::vector<SmResult>& results) const {
  UnitReport report;
  report.mismatch = earlier_ ? earlier_ : vote(results, std::nullopt);
  report.sms_tested = static_cast<int>(
      std::ranges::count_if(results, [](const SmResult& result) { return result.sm.has_value(); }));
  if (is_timed_) report.paces = compare_paces(results);
  std::ranges::copy_if(report.paces.slowest_first, std::back_inserter(report.slow),
                       [&](const SmPace& pace) { return pace.ratio > slow_ratio_; });
  return report;
}

std::optional<Mismatch> UnitRun::vote(const std::vector<SmResult>& results,
                                      std::optional<std::uint32_t> reference) const {
  return find_wrong_sms(results, reference, name(), device_.gpu() != nullptr ? "SM" : "thread");
}

std::vector<SmResult> UnitRun::read_results() {
  device_.copy(records_.data(), launch_.records, kRecordBytes);
  device_.synchronize();
  std::vector<SmResult> results;
  for (int sm = 0; sm < kSmRecords; ++sm) {
    const SmRecord& record = records_[sm];
    if (record.blocks == 0) continue;
    results.push_back({sm == kUnknownSm ? std::nullopt : std::optional(sm),
                       ~record.lowest_signature_inverted, record.highest_signature,
                       ~record.fewest_cycles_inverted});
  }
  return results;
}

void UnitRun::clear_records() {
  records_.assign(kSmRecords, {});
  device_.copy(launch_.records, records_.data(), kRecordBytes);
  device_.synchronize();
}

}  // namespace assay::compute
