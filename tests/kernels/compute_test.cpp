#include <iostream>
#include <set>
#include <utility>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "kernels/compute/reference.h"
#include "kernels/compute/unit_run.h"
#include "support/core/errors.h"
#include "tests/common/devices.h"

namespace assay::compute {
namespace {

using namespace testing;

TEST(Vote, NamesTheSmsThatDifferAndNoOthers) {
  struct Example {
    std::vector<SmResult> results;
    std::optional<std::uint32_t> reference;
    std::optional<int> sm;
    std::string text;
  };
  for (const auto& [results, reference, sm, text] : std::vector<Example>{
           {{{0, 5, 5}, {1, 5, 5}, {7, 9, 9}},
            {},
            7,
            "SM 7 computed u wrongly: expected signature 0x00000005 (by vote), actual 0x00000009"},
           {{{0, 5, 5}, {1, 2, 5}}, {}, 1, "actual 0x00000002"},  // in one launch of several
           {{{0, 1, 1}, {1, 2, 2}, {2, 5, 5}, {3, 5, 5}}, {}, 0, "SMs 0-1 "},
           {{{0, 9, 9}, {1, 9, 9}, {2, 5, 5}}, 5, 0, "(exact)"},  // the majority is wrong
           {{{0, 9, 9}, {1, 9, 9}}, 5, {}, "suspect the compiler"},
           {{{0, 5, 5}, {1, 9, 9}}, {}, {}, "no signature has a majority"},
           {{{4, 5, 9}}, {}, 4, "the same work gave"},
           {{{0, 5, 5}, {1, 5, 5}, {{}, 9, 9}}, {}, {}, "a block that moved"},
           {{}, {}, {}, "no SM wrote"}}) {
    EXPECT_THAT(find_wrong_sms(results, reference, "u", "SM"),
                Optional(AllOf(Field(&Mismatch::text, HasSubstr(text)), Field(&Mismatch::sm, sm))));
  }
  EXPECT_FALSE(find_wrong_sms({{0, 5, 5}, {{}, 5, 5}}, {}, "u", "SM"));
  EXPECT_FALSE(find_wrong_sms({{0, 5, 5}}, 5, "u", "SM"));
}

TEST(Vote, TimesEachSmAgainstTheMedianOne) {
  const Paces paces =
      compare_paces({{0, 0, 0, 100}, {5, 0, 0, 250}, {{}, 0, 0, 900}, {9, 0, 0, 50}});
  EXPECT_EQ(paces.median_cycles, 100);
  EXPECT_THAT(paces.slowest_first,
              ElementsAre(FieldsAre(5, 2.5), FieldsAre(0, 1), FieldsAre(9, 0.5)));
}

// A chain that overflowed or died out would give one signature whatever the hardware did.
template <class Float>
void expect_lively_values() {
  using Format = Floats<Float::kType>;
  for (int round = 0; round < kRounds; ++round) {
    FmaStep<Float> step;
    step.start(0, round);
    auto x = step.input(draw<typename Format::Word>(mix(0, round), 0));
    auto y = step.input(draw<typename Format::Word>(mix(0, round), 1));
    std::set<double> values;
    for (int i = 0; i < 256; ++i) {
      y = std::exchange(x, step.next(x, y, i));
      const double value = decode(Float::kType, Float::bits(x) & low_bits(Format::kWidth));
      ASSERT_TRUE(std::isfinite(value));
      values.insert(value);
    }
    EXPECT_GT(values.size(), 200U) << name_of(Float::kType) << " in round " << round;
  }
}

TEST(FmaChain, StaysFiniteAndVariedAtEveryMagnitude) {
  expect_lively_values<NativeFloat<double>>();
  expect_lively_values<NativeFloat<float>>();
  expect_lively_values<EmulatedHalves>();
}

class ComputeUnits : public test::DeviceTest {
 protected:
  void for_each_unit(bool brief, const std::function<void(const Unit&, UnitRun&)>& test) {
    for (const Unit& unit : kUnits) {
      if (device->gpu() == nullptr && !unit.on_host()) continue;
      try {
        UnitRun run(*device, unit, 7, brief);
        SCOPED_TRACE(run.name());
        test(unit, run);
      } catch (const Unavailable&) {
        EXPECT_TRUE(unit.on_tensor_cores() || unit.transfers());
      }
    }
  }
};

TEST_P(ComputeUnits, PassAndKeepAnErrorOfTheWarmUp) {
  for_each_unit(false, [](const Unit& /*unit*/, UnitRun& run) {
    run.launch();
    const UnitReport sound = run.check();
    EXPECT_FALSE(sound.mismatch) << sound.mismatch->text;
    EXPECT_EQ(sound.sms_tested, run.blocks());
    EXPECT_THAT(sound.slow, IsEmpty());

    run.launch_with({.sm = run.middle_sm(), .round = 3, .upset = {.inverted = 1U << 22}});
    run.restart();
    run.launch();
    EXPECT_THAT(run.check().mismatch, Optional(Field(&Mismatch::sm, run.middle_sm())));
  });
}

// How many of these upsets, each in another thread and round, name their SM.
int caught_of(int count, UnitRun& run, const std::function<Upset(int)>& upset, int sound_launches) {
  int caught = 0;
  for (int i = 0; i < count; ++i) {
    run.launch_with(
        {run.middle_sm(), mix(0, i) % run.code().threads, (i + i / 32) % kRounds, upset(i)});
    // Fewer than three SMs cannot outvote one.
    for (int k = 0; k < std::max(sound_launches, run.blocks() < 3 ? 1 : 0); ++k) run.launch();
    const std::optional<Mismatch> mismatch = run.check().mismatch;
    caught += mismatch && mismatch->sm == run.middle_sm() ? 1 : 0;
    run.restart();
  }
  return caught;
}

// Prints the table of docs/performance.md.
TEST_P(ComputeUnits, CatchFlippedBitsStuckBitsAndRareWrongWords) {
  const bool on_host = device->gpu() == nullptr;
  for_each_unit(on_host, [&](const Unit& unit, UnitRun& run) {
    const int width = size_of(unit.type) == 8 ? 64 : 32;
    const auto bit = [&](int i) { return std::uint64_t{1} << i % width; };
    const int flips = width * (on_host ? 1 : kRounds);
    constexpr int kWords = 8;
    const int flipped = caught_of(flips, run, [&](int i) { return Upset{bit(i)}; }, 0);
    const int stuck = caught_of(width, run, [&](int i) { return Upset{bit(i), bit(i)}; }, 0);
    const int words = caught_of(kWords, run, [](int i) { return Upset{hash_of(1, i)}; }, 15);
    std::cout << fmt::format("{}: {} of {} flipped bits, {} of {} stuck bits, {} of {} words\n",
                             run.name(), flipped, flips, stuck, width, words, kWords);
    // A chain of FMAs can round a low bit away. A host's one thread can have a stuck bit set
    // anyway.
    EXPECT_GE(flipped, flips * (unit.kind == UnitKind::fma ? 0.95 : 1));
    EXPECT_GE(stuck, width * (on_host ? 0.9 : 1));
    EXPECT_EQ(words, kWords);
  });
}

ASSAY_ON_HOST_AND_GPU(ComputeUnits);

}  // namespace
}  // namespace assay::compute
