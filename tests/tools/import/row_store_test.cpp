#include "tools/assay/import/row_store.h"

#include <csignal>

#include <gtest/gtest.h>
#include <sys/resource.h>

namespace assay::logs {
namespace {

void expect_round_trip(int count) {
  RowStore rows(16);
  for (int i = 0; i < count; ++i) rows.add({.run_name = "case", .time_ns = i / 7.0});
  int seen = 0;
  rows.for_each(1, [&](const Row& row) { ASSERT_EQ(row.time_ns, seen++ / 7.0); });
  EXPECT_EQ(seen, count);
}

TEST(RowStore, GivesBackEveryRowInOrder) {
  for (const int count : {1, 15, 16, 17, 64, 1000}) expect_round_trip(count);
}

TEST(RowStore, LosesNothingWhenItsFileCannotGrow) {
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
