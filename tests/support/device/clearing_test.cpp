#include "support/device/clearing.h"

#include <chrono>

#include <gmock/gmock.h>

#include "support/core/units.h"

namespace assay {
namespace {

TEST(Clearing, IsAllowedLongerThanAnH100TakesAndLongerStillOnSlowMemory) {
  const double on_h100 = seconds_to_clear({.pin_gbps = 3352}, 73 * kGiB);
  EXPECT_GT(on_h100, 0.217);  // as measured
  EXPECT_LT(on_h100, 0.25);
  EXPECT_EQ(seconds_to_clear({}, 73 * kGiB), on_h100);
  EXPECT_GT(seconds_to_clear({.pin_gbps = 320}, 73 * kGiB), 4 * on_h100);
}

TEST(Clearing, TheWaitFollowsTheFree) {
  using Clock = std::chrono::steady_clock;
  int memory = 0;
  std::vector<Clock::time_point> frees;
  const auto note_free = [&](void* data) {
    EXPECT_EQ(data, &memory);
    frees.push_back(Clock::now());
  };
  Buffer buffer = noting_its_clearing({&memory, note_free}, {}, kGiB);
  EXPECT_EQ(buffer.get(), &memory);
  EXPECT_THAT(frees, testing::IsEmpty());
  buffer.reset();
  ASSERT_THAT(frees, testing::SizeIs(1));
  await_clearing();
  EXPECT_GE(std::chrono::duration<double>(Clock::now() - frees[0]).count(),
            seconds_to_clear({}, kGiB));
}

}  // namespace
}  // namespace assay
