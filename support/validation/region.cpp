#include "support/validation/region.h"

#include <bit>

#include <fmt/core.h>

#include "support/validation/execute.h"

namespace assay {
namespace {

void fill_flipped(const Region& region, std::uint64_t flipped) {
  std::visit(
      [&]<class Values>(const Values& values) {
        execute(*region.device, region.count, Fill<Values>{region.data, values, flipped});
      },
      region.pattern);
}

static_assert(std::endian::native == std::endian::little,
              "an element is the low bytes of its bits");

}  // namespace

void fill(const Region& region) { fill_flipped(region, 0); }

void poison(const Region& region) { fill_flipped(region, ~std::uint64_t{0}); }

std::optional<Mismatch> find_mismatch_in(const Region& region) {
  const Tally tally = std::visit(
      [&]<class Values>(const Values& values) {
        return execute(*region.device, region.count, Verify<Values>{region.data, values});
      },
      region.pattern);
  if (tally.faults == 0) return std::nullopt;
  const DataType type = type_of(region.pattern);
  const std::uint64_t expected =
      std::visit([&](const auto& values) { return values.bits(tally.first); }, region.pattern);
  const std::uint64_t actual = read_element(*region.device, type, region.data, tally.first);
  Mismatch mismatch{
      .text = fmt::format("index {}: expected {}, actual {} ({} of {} elements wrong)", tally.first,
                          element_text(type, expected), element_text(type, actual), tally.faults,
                          region.count),
      .count = tally.faults,
      .index = tally.first,
      .address = std::bit_cast<std::uintptr_t>(region.data) + tally.first * size_of(type),
      .expected_bits = expected,
      .actual_bits = actual};
  if ((expected ^ actual) == low_bits(8 * format_of(type).bytes)) mark_never_written(mismatch);
  return mismatch;
}

void mark_never_written(Mismatch& mismatch) {
  mismatch.never_written = true;
  mismatch.text += "; it was never written, since it still holds what was put there beforehand";
}

void corrupt(const Region& region) {
  const DataType type = type_of(region.pattern);
  const std::uint64_t index = region.count / 2;
  std::uint64_t bits = read_element(*region.device, type, region.data, index) ^ 1U;
  const auto is_accepted = [&](const auto& values) { return accepts(values, index, bits); };
  while (std::visit(is_accepted, region.pattern)) ++bits;
  write_element(*region.device, type, region.data, index, bits);
}

std::uint64_t read_element(Device& device, DataType type, const void* data, std::uint64_t index) {
  std::uint64_t bits = 0;
  device.copy_and_wait(&bits, static_cast<const char*>(data) + index * size_of(type),
                       size_of(type));
  return bits;
}

void write_element(Device& device, DataType type, void* data, std::uint64_t index,
                   std::uint64_t bits) {
  device.copy_and_wait(advanced(data, index * size_of(type)), &bits, size_of(type));
}

std::string element_text(DataType type, std::uint64_t bits) {
  if (type == DataType::u64) return fmt::format("{}", bits);
  if (type == DataType::i64) return fmt::format("{}", static_cast<std::int64_t>(bits));
  if (size_of(type) < 8 && is_float(type))
    return fmt::format("{}", static_cast<float>(decode(type, bits)));
  return fmt::format("{}", decode(type, bits));
}

}  // namespace assay
