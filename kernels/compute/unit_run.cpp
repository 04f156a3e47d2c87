#include "kernels/compute/unit_run.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/device/peaks.h"

namespace assay::compute {
namespace {

constexpr double kCyclesOfLaunch = 1 << 21;
constexpr std::uint32_t kTripsOnHost = 256;
constexpr int kBriefBlocks = 4;  // enough for a vote, and whole clusters
constexpr int kMostRetries = 24;
constexpr std::uint64_t kRecordBytes = kSmRecords * sizeof(SmRecord);

// An H100's SMs agree within 1% on work of their own. They get unequal shares of a busy L2, where
// 1.4 times the median has been seen. AMD's compute units have not been measured.
double slow_ratio_of(const Unit& unit, const Device& device) {
  return unit.leaves_the_sm() || device.where() != "cuda" ? 3 : 1.1;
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

// Empty on a tie. An SM votes for each signature that it gave.
std::optional<std::uint32_t> commonest_signature(const std::vector<SmResult>& results) {
  std::map<std::uint32_t, int> votes;
  for (const SmResult& result : results) {
    ++votes[result.lowest_signature];
    if (result.highest_signature != result.lowest_signature) ++votes[result.highest_signature];
  }
  const auto best =
      std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  const auto equal =
      std::ranges::count_if(votes, [&](const auto& vote) { return vote.second == best->second; });
  return equal == 1 ? std::optional(best->first) : std::nullopt;
}

std::string name_sms(const std::vector<SmResult>& wrong, std::string_view noun) {
  std::vector<int> numbers;
  for (const SmResult& result : wrong) {
    if (result.sm) numbers.push_back(*result.sm);
  }
  if (numbers.empty()) return "a block that moved between SMs";
  return fmt::format("{}{} {}", noun, numbers.size() > 1 ? "s" : "", number_ranges(numbers));
}

}  // namespace

std::optional<Mismatch> find_wrong_sms(const std::vector<SmResult>& results,
                                       std::optional<std::uint32_t> reference,
                                       std::string_view unit, std::string_view noun) {
  if (results.empty()) {
    return Mismatch{.text = fmt::format("no {} wrote a signature for {}", noun, unit),
                    .never_written = true};
  }
  const std::optional<std::uint32_t> expected =
      reference ? reference : commonest_signature(results);
  std::vector<SmResult> wrong;
  std::ranges::copy_if(results, std::back_inserter(wrong), [&](const SmResult& result) {
    return result.lowest_signature != result.highest_signature ||
           (expected && result.lowest_signature != *expected);
  });
  if (expected && wrong.empty()) return std::nullopt;
  if (wrong.empty()) {
    return Mismatch{.text = fmt::format("{} disagree on {}, and no signature has a majority",
                                        name_sms(results, noun), unit)};
  }

  const SmResult& first = wrong.front();
  const std::uint32_t actual =
      first.highest_signature == expected ? first.lowest_signature : first.highest_signature;
  Mismatch mismatch{
      .count = wrong.size(), .expected_bits = expected, .actual_bits = actual, .sm = first.sm};
  const bool all_alike =
      results.size() > 1 && std::ranges::all_of(results, [&](const SmResult& result) {
        return result.lowest_signature == actual && result.highest_signature == actual;
      });
  if (!expected) {
    mismatch.text = fmt::format(
        "{} computed {} wrongly: the same work gave the signatures {:#010x} and {:#010x}",
        name_sms(wrong, noun), unit, first.lowest_signature, first.highest_signature);
    return mismatch;
  }
  mismatch.text =
      fmt::format("{} computed {} wrongly: expected signature {:#010x} ({}), actual {:#010x}",
                  name_sms(wrong, noun), unit, *expected, reference ? "exact" : "by vote", actual);
  if (all_alike) {
    mismatch.sm.reset();
    mismatch.text += "; as all agree, suspect the compiler or the driver first";
  }
  return mismatch;
}

Paces compare_paces(const std::vector<SmResult>& results) {
  Paces paces;
  std::vector<SmPace>& all = paces.slowest_first;
  for (const SmResult& result : results) {
    if (result.sm) all.push_back({*result.sm, static_cast<double>(result.fewest_cycles)});
  }
  if (all.empty()) return paces;
  std::ranges::sort(all, std::ranges::greater{}, &SmPace::ratio);
  paces.median_cycles = all[all.size() / 2].ratio;  // of two, the faster
  for (SmPace& pace : all) pace.ratio /= paces.median_cycles;
  return paces;
}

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

void UnitRun::launch_with(const Fault& fault) {
  Launch faulty = launch_;
  faulty.fault = fault;
  code_.launch(faulty, code_.blocks);  // a few blocks might miss that SM
}

void UnitRun::slow_down(int sm) {
  launch_.slow_sm = sm;
  launch_.slowdown = slow_ratio_ < 2 ? 2 : 8;
}

UnitReport UnitRun::check() {
  for (int retries = 0;; ++retries) {
    const std::vector<SmResult> results = read_results();
    UnitReport report;
    report.mismatch = earlier_ ? earlier_ : vote(results, std::nullopt);
    report.sms_tested = static_cast<int>(std::ranges::count_if(
        results, [](const SmResult& result) { return result.sm.has_value(); }));
    if (is_timed_) report.paces = compare_paces(results);
    std::ranges::copy_if(report.paces.slowest_first, std::back_inserter(report.slow),
                         [&](const SmPace& pace) { return pace.ratio > slow_ratio_; });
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

std::optional<Mismatch> UnitRun::vote(const std::vector<SmResult>& results,
                                      std::optional<std::uint32_t> reference) const {
  return find_wrong_sms(results, reference, name(), device_.gpu() != nullptr ? "SM" : "thread");
}

std::vector<SmResult> UnitRun::read_results() {
  device_.copy_and_wait(records_.data(), launch_.records, kRecordBytes);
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
  device_.copy_and_wait(launch_.records, records_.data(), kRecordBytes);
}

}  // namespace assay::compute
