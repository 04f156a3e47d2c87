#include <thread>

#include "tests/common/bench.h"
#include "tests/common/fake_sysfs.h"

namespace assay::test {
namespace {

using namespace testing;

class FourHosts : public BenchTest {
 protected:
  void SetUp() override {
    const Arguments probe{"sh", "-c",
                          "ip link add type veth && tc qdisc add dev veth0 root tbf rate 1mbit "
                          "burst 64kb latency 1s"};
    if (run(isolated_ + probe).status != 0)
      GTEST_SKIP() << "network namespaces cannot be made here";
    variables["OMPI_MCA_btl_tcp_if_include"] = variables["OMPI_MCA_oob_tcp_if_include"] =
        "10.0.0.0/24";
    variables["OMPI_MCA_plm"] = "rsh";
    variables.erase("OMPI_MCA_btl");
  }

  Finished on_hosts(int ranks_each, int capped, const Arguments& flags) const {
    const Arguments hosts{source_path("tests/cluster/four_hosts.sh"), std::to_string(ranks_each),
                          std::to_string(capped)};
    const Arguments allreduce{"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=512K",
                              "--benchmark_min_time=0.1"};
    return run(isolated_ + hosts + command(1, allreduce + flags), variables);
  }

 private:
  const Arguments isolated_{"unshare", "--net", "--mount"};
};

TEST_F(FourHosts, PairsNameTheHostWhoseLinkIsCapped) {
  const Finished finished = on_hosts(1, 3, {"--groups=pairs"});
  EXPECT_THAT(finished, ExitsWith(1));
  EXPECT_THAT(finished.out, HasSubstr("Suspect: host host3 "));
  EXPECT_THAT(result().suspects, ElementsAre(Field(&Suspect::host, "host3")));
}

TEST_F(FourHosts, PairsNameNobodyWhenNoLinkIsCapped) {
  EXPECT_THAT(on_hosts(1, 0, {"--groups=pairs"}), ExitsWith(0));
}

TEST_F(FourHosts, NodesAndRailsEachKeepTheirFigure) {
  const auto group = [](auto... ranks) {
    return Field(&GroupFigure::ranks, ElementsAre(ranks...));
  };
  EXPECT_THAT(on_hosts(2, 0, {"--groups=node", "--sanitizer_mode"}), ExitsWith(0));
  EXPECT_THAT(result().rows.at(0).groups,
              ElementsAre(group(0, 1), group(2, 3), group(4, 5), group(6, 7)));
  EXPECT_THAT(on_hosts(2, 0, {"--groups=rail", "--sanitizer_mode"}), ExitsWith(0));
  EXPECT_THAT(result().rows.at(0).groups, ElementsAre(group(0, 2, 4, 6), group(1, 3, 5, 7)));
}

TEST_F(FourHosts, ARankThatHangsOnAnotherHostNamesItself) {
  const Finished finished = on_hosts(1, 0, {"--inject=hang:2", "--timeout=4"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("rank 2 did not arrive"));
  EXPECT_FALSE(result().complete);
}

TEST_F(FourHosts, AnotherHostNamesItsLostPortBeforeRankZeroTimesOut) {
  const FakeSysfs node;
  node.add_port("ib0");
  variables["ASSAY_SYSTEM_ROOT"] = node.root();
  const std::jthread cable([&] {
    eventually([&] { return std::filesystem::exists(file) && result().planned; });
    node.write("sys/class/infiniband/ib0/ports/1/state", "1: DOWN");
  });
  const Finished finished = on_hosts(1, 0, {"--inject=hang:0", "--timeout=4"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("assay_bench: on host3, ib0:1 went down during the run"));
}

}  // namespace
}  // namespace assay::test
