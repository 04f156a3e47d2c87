#include <filesystem>
#include <fstream>

#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

// Through shared host memory, which takes the same turns and checks as a GPU's.
class Links : public BenchTest {};

TEST_F(Links, EveryOrderedPairHasAFigureInEveryDirection) {
  const Finished finished = bench(3, {"--benchmark_filter=^link/.*/host", "--sizes=4099"});
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, ContainsRegex("rank +0 +1 +2\n +0 +- +[0-9.]+ +[0-9.]+\n"));
  const Result all = result();
  ASSERT_THAT(all.rows, SizeIs(4));
  for (const Row& row : all.rows) {
    std::vector<std::vector<int>> pairs;
    pairs.reserve(row.groups.size());
    for (const GroupFigure& group : row.groups) pairs.push_back(group.ranks);
    EXPECT_EQ(pairs, (decltype(pairs){{0, 1}, {0, 2}, {1, 0}, {1, 2}, {2, 0}, {2, 1}}));
  }
  const GroupFigure& both_ways = row_named(all, "/both/").groups.front();
  EXPECT_DOUBLE_EQ(both_ways.counters.at("GBps"), 2 * 4099 / both_ways.time_ns);
  const Row& at_once = row_named(all, "/alltoall/");
  EXPECT_DOUBLE_EQ(at_once.counters.at("GBps"), 2 * 4099 / at_once.time_ns);
  EXPECT_DOUBLE_EQ(at_once.groups.front().counters.at("GBps"),
                   4099 / at_once.groups.front().time_ns);
}

TEST_F(Links, WrongDataNamesItsRankAndTheSender) {
  for (const std::string drill : {"wrong", "omit"}) {
    EXPECT_THAT(
        bench(3, {"--benchmark_filter=^link/.*/host", "--sizes=4K", "--inject=" + drill + ":2"}),
        ExitsWith(1));
    EXPECT_THAT(result().failures,
                AllOf(SizeIs(4), Each(Field(&Failure::reason,
                                            MatchesRegex("rank 2: index .* data from rank 0")))));
  }
}

// A rank's own buffer is the first that it opens, and starts with the data that it sends.
void garble_what_is_sent(pid_t process) {
  for (int descriptor = 0; descriptor < 100; ++descriptor) {
    const std::string path =
        "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
    std::error_code closed;
    if (!std::filesystem::read_symlink(path, closed).string().starts_with("/memfd:assay")) continue;
    std::fstream(path) << "garbled";
    return;
  }
}

TEST_F(Links, ARankThatSendsWrongDataIsNamedAndNotItsReceivers) {
  Process job(command(3, {"--benchmark_filter=^link/alltoall/host", "--sizes=4K",
                          "--benchmark_min_time=0.5"}),
              variables);
  ASSERT_TRUE(eventually([&] {
    garble_what_is_sent(process_of_rank(job, 1));
    return std::filesystem::exists(file) && result().complete;
  }));
  EXPECT_THAT(job.wait(), ExitsWith(1));
  EXPECT_THAT(result().failures,
              ElementsAre(AllOf(Field(&Failure::rank, 1), Field(&Failure::mismatches, SizeIs(1)))));
}

TEST_F(Links, OneRankIsRefusedWithTheReason) {
  const Finished finished = bench(1, {"--benchmark_filter=^link/.*/host"});
  EXPECT_THAT(finished, ExitsWith(2));
  EXPECT_THAT(finished.err, HasSubstr("2 or more ranks on one node"));
}

}  // namespace
}  // namespace assay::test
