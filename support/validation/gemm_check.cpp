#include "support/validation/gemm_check.h"

#include <algorithm>
#include <bit>
#include <vector>

#include <fmt/core.h>

#include "support/validation/execute.h"

namespace assay {
namespace {

constexpr std::uint64_t kSamples = 1024;
constexpr std::uint64_t kMostLanes = (1U << 18U) - 1;  // odd, so that a lane is not one row

std::uint64_t stride_for(const GemmProblem& problem) {
  const Precision& precision = problem.precision;
  const std::uint64_t largest_sum = low_bits(format_of(precision.output).precision);
  const std::uint64_t terms = largest_sum / precision.exact_a / precision.exact_b;
  return (problem.k - 1) / terms + 1;
}

}  // namespace

GemmCheck::GemmCheck(Device& device, const GemmProblem& problem, const GemmBuffers& buffers,
                     std::uint64_t seed, std::function<void()> multiply)
    : device_(device),
      problem_(problem),
      buffers_(buffers),
      a_{problem.precision.input, hash_of(seed, 0)},
      b_{problem.precision.input, hash_of(seed, 1)},
      multiply_(std::move(multiply)),
      lanes_(std::min(problem.c_count(), kMostLanes)),
      sums_(device.allocate(lanes_ * sizeof(std::uint64_t))),
      weighed_(device.allocate(problem.batch * problem.k * sizeof(std::uint64_t))) {
  fill({&device_, buffers_.a, problem_.a_count(), a_});
  fill({&device_, buffers_.b, problem_.b_count(), b_});
}

void GemmCheck::poison_product() {
  fill({&device_, buffers_.c, problem_.c_count(), not_a_number(problem_.precision.output)});
}

void GemmCheck::corrupt_product() {
  const std::uint64_t index = problem_.c_count() / 2;
  write_element(device_, problem_.precision.output, buffers_.c, index, element(index) ^ 1U);
}

void GemmCheck::remember_product() { execute(device_, lanes_, fingerprint(false)); }

// Only checksums are kept, so the expected value comes from multiplying once more.
std::optional<Mismatch> GemmCheck::compare_with_remembered() {
  const Tally tally = execute(device_, lanes_, fingerprint(true));
  if (tally.faults == 0) return std::nullopt;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> lane;
  for (std::uint64_t i = tally.first; i < problem_.c_count(); i += lanes_) {
    lane.emplace_back(i, element(i));
  }
  multiply_();
  for (const auto& [index, actual] : lane) {
    const std::uint64_t again = element(index);
    if (again == actual) continue;
    Mismatch mismatch = describe(index, element_text(problem_.precision.output, again), actual,
                                 ", against another launch on the same inputs");
    mismatch.expected_bits = again;
    return mismatch;
  }
  return Mismatch{fmt::format(
      "the product differs from the first one of the same inputs, at index {} plus a multiple of "
      "{}",
      tally.first, lanes_)};
}

std::optional<Mismatch> GemmCheck::check_sample() {
  const SampledProduct step{problem_, a_, b_, buffers_.c};
  const Tally tally = execute(device_, std::min(kSamples, problem_.c_count()), step);
  if (tally.faults == 0) return std::nullopt;
  const auto expected = step.reference(tally.first);
  return describe(expected.index, fmt::format("{} within {:.3g}", expected.value, expected.bound),
                  element(expected.index));
}

std::optional<Mismatch> GemmCheck::check_exactly() {
  const WholeMatrices matrices{problem_, a_.seed, stride_for(problem_)};
  execute(device_, problem_.a_count(), FillWhole{matrices, buffers_.a, true});
  execute(device_, problem_.b_count(), FillWhole{matrices, buffers_.b, false});
  poison_product();
  multiply_();
  auto* weighed = static_cast<std::uint64_t*>(weighed_.get());
  execute(device_, problem_.batch * problem_.k, WeighRowOfB{matrices, weighed});
  const Tally rows =
      execute(device_, problem_.batch * problem_.m, CheckRowOfC{matrices, weighed, buffers_.c});
  if (rows.faults == 0) return std::nullopt;
  const std::uint64_t which = rows.first / problem_.m;
  const std::uint64_t i = rows.first % problem_.m;
  const Tally columns =
      execute(device_, problem_.n, CheckElementOfC{matrices, which, i, buffers_.c});
  if (columns.faults == 0)
    return Mismatch{fmt::format("row {} of C reads differently each time", i)};
  const std::uint64_t index = problem_.c_index(which, i, columns.first);
  return describe(index, fmt::format("{}", matrices.c(which, i, columns.first)), element(index),
                  ", in the exact product of whole numbers");
}

Fingerprint GemmCheck::fingerprint(bool compare) const {
  return {problem_.precision.output,
          buffers_.c,
          problem_.c_count(),
          lanes_,
          static_cast<std::uint64_t*>(sums_.get()),
          compare};
}

std::uint64_t GemmCheck::element(std::uint64_t index) const {
  return read_element(device_, problem_.precision.output, buffers_.c, index);
}

Mismatch GemmCheck::describe(std::uint64_t index, const std::string& expected, std::uint64_t actual,
                             std::string_view against) const {
  const DataType type = problem_.precision.output;
  Mismatch mismatch{.text = fmt::format("index {} (row {}, column {}): expected {}, actual {}{}",
                                        index, index % problem_.m, index / problem_.m % problem_.n,
                                        expected, element_text(type, actual), against),
                    .index = index,
                    .address = std::bit_cast<std::uintptr_t>(buffers_.c) + index * size_of(type),
                    .actual_bits = actual};
  if (actual == not_a_number(type).value) mark_never_written(mismatch);
  return mismatch;
}

}  // namespace assay
