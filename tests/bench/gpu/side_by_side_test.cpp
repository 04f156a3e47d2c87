// Up to eight ranks at once on one GPU, over the P2P transport that a real node uses.

#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class SideBySide : public GpuBenchTest {
 protected:
  void SetUp() override {
    GpuBenchTest::SetUp();
    variables["ASSAY_BUILD_DIR"] = build_path("");
    variables["NCCL_SOCKET_IFNAME"] = "lo";
  }

  // Empty where the machine lacks what tools/shared-gpu needs.
  std::optional<Finished> side_by_side(int ranks, const Arguments& flags) const {
    Finished finished =
        run(Arguments{source_path("tools/shared-gpu")} + command(ranks, shared + flags), variables);
    if (finished.err.find(kLacking) != std::string::npos) return std::nullopt;
    return finished;
  }

  static constexpr const char* kLacking = "no NCCL 2.30 or MPS";
};

class SideBySideCollectives : public SideBySide,
                              public WithParamInterface<std::tuple<int, std::string>> {};

// Large messages from a graph are written straight to the peer's buffer, by its registration.
TEST_P(SideBySideCollectives, AllPassOverP2p) {
  const auto& [ranks, mode] = GetParam();
  const auto finished = side_by_side(
      ranks,
      Arguments{"--benchmark_filter=^nccl/", "--sizes=1000004,64M", "--benchmark_min_time=2x"} +
          (mode == "plain" ? Arguments{} : Arguments{"--" + mode}));
  if (!finished) GTEST_SKIP() << kLacking;
  EXPECT_THAT(*finished, ExitsWith(0));
  EXPECT_THAT(finished->out, Not(HasSubstr("NCCL INFO")));
  const Result all = result();
  EXPECT_EQ(all.rows.size(), (7U * 2 + 3) * 2);
  EXPECT_EQ(all.environment.at("nccl_transport"), "P2P");
  EXPECT_THAT(row_named(all, "nccl/all_reduce").details,
              IsSupersetOf({Key("algorithm"), Key("protocol"), Key("channels")}));
}

INSTANTIATE_TEST_SUITE_P(Gpu, SideBySideCollectives,
                         Combine(Values(2, 4, 8), Values("plain", "graph", "registered")),
                         [](const auto& test) {
                           return std::get<1>(test.param) + std::to_string(std::get<0>(test.param));
                         });

TEST_F(SideBySide, OverlapChecksBothPartsAndGivesTheirSlowdowns) {
  const auto finished = side_by_side(4, {"--benchmark_filter=^overlap/", "--shapes=2048",
                                         "--sizes=8M", "--inject=wrong:3:alltoall"});
  if (!finished) GTEST_SKIP() << kLacking;
  EXPECT_THAT(*finished, ExitsWith(1));
  const auto slowdowns = IsSupersetOf({Key("gemm_slowdown_pct"), Key("collective_slowdown_pct")});
  EXPECT_THAT(result().rows, AllOf(SizeIs(3), Each(Field(&Row::counters, slowdowns))));
  EXPECT_THAT(result().failures,
              ElementsAre(Field(&Failure::reason,
                                AllOf(HasSubstr("in the collective"), HasSubstr("in the GEMM")))));
}

TEST_F(SideBySide, TheNetworkTestSaysSoAndTheUsersLogIsKept) {
  variables["NCCL_DEBUG"] = "INFO";
  variables["NCCL_DEBUG_FILE"] = scratch.path("nccl.log");
  const auto finished = side_by_side(2, {"--network_only", "--sizes=1M"});
  if (!finished) GTEST_SKIP() << kLacking;
  EXPECT_THAT(*finished, ExitsWith(0));
  const Result all = result();
  EXPECT_THAT(row_names(all), ElementsAre(HasSubstr("/ranks:2/via:network/")));
  EXPECT_EQ(all.rows.at(0).description->component, Component::network);
  EXPECT_THAT(all.environment,
              IsSupersetOf({Pair("nccl_transport", "Socket"), Pair("nccl_gpudirect", "off")}));
  EXPECT_THAT(read_file(scratch.path("nccl.log")), HasSubstr("via NET/Socket"));
}

}  // namespace
}  // namespace assay::test
