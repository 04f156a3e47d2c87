#include "support/validation/tolerance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include <fmt/core.h>

#include "support/validation/execute.h"
#include "support/validation/region.h"

namespace assay {
namespace {

double bound_of(const Tolerance& tolerance, double expected) {
  return tolerance.absolute + tolerance.relative * std::abs(expected);
}

bool is_within(const Tolerance& tolerance, double expected, DataType type, std::uint64_t bits) {
  if (bits == not_a_number(type).value) return false;
  const double actual = decode(type, bits);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= bound_of(tolerance, expected);
}

}  // namespace

void poison(const RoundedRegion& region) {
  if (!is_float(region.type)) throw std::invalid_argument("only floats have a tolerance");
  fill({region.device, region.data, region.count, not_a_number(region.type)});
}

std::optional<Mismatch> find_mismatch_in(const RoundedRegion& region, const Tolerance& tolerance) {
  constexpr std::uint64_t kAtOnce = 1U << 22U;
  const DataType type = region.type;
  std::vector<char> copy(std::min(kAtOnce, region.count) * size_of(type));
  std::uint64_t faults = 0;
  std::uint64_t first = region.count;
  for (std::uint64_t begin = 0; begin < region.count; begin += kAtOnce) {
    const std::uint64_t count = std::min(kAtOnce, region.count - begin);
    region.device->copy_and_wait(copy.data(), advanced(region.data, begin * size_of(type)),
                                 count * size_of(type));
#pragma omp parallel for reduction(+ : faults) reduction(min : first) if (count == kAtOnce)
    for (std::uint64_t i = 0; i < count; ++i) {
      if (is_within(tolerance, region.expected(begin + i), type, load_bits(type, copy.data(), i)))
        continue;
      ++faults;
      first = std::min(first, begin + i);
    }
  }
  if (faults == 0) return std::nullopt;
  const double expected = region.expected(first);
  const std::uint64_t actual = read_element(*region.device, type, region.data, first);
  Mismatch mismatch{.text = fmt::format(
                        "index {}: expected {} within {:.3g}, actual {} ({} of {} elements wrong)",
                        first, expected, bound_of(tolerance, expected), element_text(type, actual),
                        faults, region.count),
                    .count = faults,
                    .index = first,
                    .address = std::bit_cast<std::uintptr_t>(region.data) + first * size_of(type),
                    .actual_bits = actual};
  if (std::isfinite(expected)) mismatch.expected_bits = encode(type, expected);
  if (actual == not_a_number(type).value) mark_never_written(mismatch);
  return mismatch;
}

void corrupt(const RoundedRegion& region, const Tolerance& tolerance) {
  const std::uint64_t index = region.count / 2;
  const std::uint64_t right = read_element(*region.device, region.type, region.data, index);
  std::uint64_t bits = not_a_number(region.type).value;
  for (int bit = 8 * format_of(region.type).bytes - 1; bit >= 0; --bit) {
    const std::uint64_t flipped = right ^ (std::uint64_t{1} << bit);
    if (!is_within(tolerance, region.expected(index), region.type, flipped)) bits = flipped;
  }
  write_element(*region.device, region.type, region.data, index, bits);
}

}  // namespace assay
