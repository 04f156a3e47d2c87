#include "support/validation/region.h"

#include <gmock/gmock.h>

#include "support/core/collectives/exchange.h"
#include "tests/common/devices.h"
#include "tests/support/validation/mismatch_text.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Optional;
using testing::StartsWith;

class Regions : public DeviceTest {
 protected:
  Region region_of(const Pattern& pattern, std::uint64_t count) {
    buffers_.push_back(device->allocate(count * size_of(type_of(pattern))));
    return {device.get(), buffers_.back().get(), count, pattern};
  }

  // What the last of `ranks` must receive, and has.
  Region received(const char* collective, DataType type, int ranks) {
    const Call call{find_collective(Library::mpi, collective), type, ReduceOp::sum, false, 0, 1024};
    const Exchange exchange = exchange_of(call, ranks - 1, ranks, 1);
    const Region region = region_of(exchange.received.pattern, exchange.received.count);
    fill(region);
    return region;
  }

  void swap_elements(const Region& region, std::uint64_t a, std::uint64_t b) {
    const DataType type = type_of(region.pattern);
    const std::uint64_t first = read_element(*device, type, region.data, a);
    write_element(*device, type, region.data, a, read_element(*device, type, region.data, b));
    write_element(*device, type, region.data, b, first);
  }

 private:
  std::vector<Buffer> buffers_;
};

std::vector<Pattern> every_pattern() {
  std::vector<Pattern> patterns{Linear<float>{1, 21, 1, 3}, Linear<double>{1, 30, 1, 3},
                                Constant{DataType::f64, 0}};
  for (const DataType type : enumerators<DataType>()) {
    if (type == DataType::tf32) continue;
    patterns.emplace_back(TransferPattern{type, 1, 0, 5, 1000});
    for (const ReduceOp op : enumerators<ReduceOp>())
      patterns.emplace_back(ReductionOutput{type, Reduction(type, op, 3, 1), 9});
  }
  return patterns;
}

TEST_P(Regions, CatchAnOmittedOperationInEveryElement) {
  for (const Pattern& pattern : every_pattern()) {
    const Region region = region_of(pattern, 3001);
    poison(region);
    EXPECT_THAT(text_of(find_mismatch_in(region)),
                Optional(HasSubstr("(3001 of 3001 elements wrong)")))
        << name_of(type_of(pattern));
  }
}

TEST_P(Regions, CatchOneChangedElement) {
  for (const Pattern& pattern : every_pattern()) {
    const Region region = region_of(pattern, 300'001);
    fill(region);
    ASSERT_EQ(text_of(find_mismatch_in(region)), std::nullopt);
    corrupt(region);
    EXPECT_THAT(
        text_of(find_mismatch_in(region)),
        Optional(testing::AllOf(StartsWith("index 150000: expected "), HasSubstr("(1 of"))));
  }
}

TEST_P(Regions, NameTheFirstFaultWithBothValues) {
  const Region region = region_of(Constant{DataType::i32, 7}, 1'000'000);
  fill(region);
  write_element(*device, DataType::i32, region.data, 999'999, 1);
  write_element(*device, DataType::i32, region.data, 70'000, encode_integer(DataType::i32, -2));
  EXPECT_EQ(text_of(find_mismatch_in(region)),
            "index 70000: expected 7, actual -2 (2 of 1000000 elements wrong)");
}

TEST_P(Regions, CatchTwoBlocksSwapped) {
  for (const char* collective : {"allgather", "alltoall"}) {
    const Region region = received(collective, DataType::i8, 3);
    for (std::uint64_t i = 0; i < 1024; ++i) swap_elements(region, i, 2048 + i);
    EXPECT_THAT(text_of(find_mismatch_in(region)), Optional(HasSubstr("(2048 of 3072")));
  }
}

TEST_P(Regions, CatchElementsReorderedInABlock) {
  for (const char* collective : {"allgather", "allreduce", "bcast"}) {
    const Region region = received(collective, DataType::f32, 3);
    swap_elements(region, 10, 11);
    EXPECT_THAT(text_of(find_mismatch_in(region)), Optional(StartsWith("index 10:")));
  }
}

TEST_P(Regions, CatchOneRankCountedTwiceOrInPlaceOfAnother) {
  for (const DataType type : {DataType::i8, DataType::bf16, DataType::f32}) {
    const Reduction reduction(type, ReduceOp::sum, 3, 1);
    for (const std::vector<int>& counted : {std::vector{0, 1, 2}, {0, 1, 2, 2}, {0, 2, 2}}) {
      const Region region = region_of(ReductionOutput{type, reduction}, 16);
      for (std::uint64_t i = 0; i < region.count; ++i) {
        double sum = 0;
        for (const int rank : counted) sum += decode(type, reduction.input(rank, i));
        write_element(*device, type, region.data, i, encode(type, sum));
      }
      EXPECT_EQ(text_of(find_mismatch_in(region)).has_value(), (counted != std::vector{0, 1, 2}))
          << name_of(type);
    }
  }
}

TEST_P(Regions, CatchAFloatOffByAHalfOnTheLastRank) {
  const Region region = received("reduce_scatter", DataType::f32, 3);
  const std::uint64_t last = region.count - 1;
  const double right =
      decode(DataType::f32, read_element(*device, DataType::f32, region.data, last));
  write_element(*device, DataType::f32, region.data, last, encode(DataType::f32, right + 0.5));
  EXPECT_THAT(text_of(find_mismatch_in(region)), Optional(StartsWith("index 84:")));
}

ASSAY_ON_HOST_AND_GPU(Regions);

}  // namespace
}  // namespace assay::test
