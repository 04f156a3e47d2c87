#include "kernels/compute/vote.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay::compute {
namespace {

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

}  // namespace assay::compute
