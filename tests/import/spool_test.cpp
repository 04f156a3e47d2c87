#include "tools/assay/import/spool.h"

#include <csignal>

#include <gtest/gtest.h>
#include <sys/resource.h>

namespace assay::logs {
namespace {

void expect_round_trip(int count) {
  Spool spool(16);
  for (int i = 0; i < count; ++i) spool.add(i / 7.0);
  Spool::Reader reader(spool);
  for (int i = 0; i < count; ++i) ASSERT_EQ(reader.next(), i / 7.0);
}

TEST(Spool, GivesBackEveryNumberInOrder) {
  for (const int count : {1, 15, 16, 17, 64, 1000}) expect_round_trip(count);
}

TEST(Spool, LosesNothingWhenItsFileCannotGrow) {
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
