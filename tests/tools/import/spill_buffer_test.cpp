#include "tools/assay/import/spill_buffer.h"

#include <csignal>

#include <gtest/gtest.h>
#include <sys/resource.h>

namespace assay::logs {
namespace {

void expect_round_trip(int count) {
  SpillBuffer buffer(16);
  for (int i = 0; i < count; ++i) buffer.add(i / 7.0);
  SpillBuffer::Reader reader(buffer);
  for (int i = 0; i < count; ++i) ASSERT_EQ(reader.next(), i / 7.0);
}

TEST(SpillBuffer, GivesBackEveryNumberInOrder) {
  for (const int count : {1, 15, 16, 17, 64, 1000}) expect_round_trip(count);
}

TEST(SpillBuffer, LosesNothingWhenItsFileCannotGrow) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{300, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  expect_round_trip(1000);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace assay::logs
