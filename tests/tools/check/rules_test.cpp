// Each rule, firing and not, on a modelled node of eight H100s.

#include <functional>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/sample_results.h"

namespace assay::test {
namespace {

using namespace testing;
using enum Remedy;

// The rows of h100_node(), in order.
enum ModelRow { kMemory, kGemm, kCopy, kAllReduce, kUnit, kMemtest };

Result h100_node(const std::string& host = "n",
                 const std::string& model = "NVIDIA H100 80GB HBM3") {
  const auto all = [](double rate) { return std::vector<double>(8, rate); };
  Result result = node(host, all(1), model);
  result.rows.clear();
  const auto add = [&](const std::string& name, const char* counter, double work, double rate,
                       double peak) -> Row& {
    Row& row =
        result.rows.emplace_back(row_at_rates(name + "/manual_time", counter, work, all(rate)));
    row.counters["best_time"] = row.time_ns;
    if (peak > 0) row.counters["peak_pct"] = 100 * rate / peak;
    row.telemetry = {{3, {{"temperature_c", 60}, {"pcie_generation", 5}, {"pcie_width", 16}}}};
    return row;
  };
  add("stream/triad/cuda/f32/bytes:1600000000", "GBps", 4.8e9, 3120, 3352);
  add("gemm/tn/cuda/bf16/m:8192/n:8192/k:8192", "TFLOPS", 1.1e9, 830, 989);
  add("copy/h2d/cuda/pinned/bytes:536870912", "GBps", 5.4e8, 50, 63);
  add("nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:268435456/ranks:8", "busbw_GBps", 4.7e8, 370,
      0)
      .details["nccl_transport"] = "NVLS, P2P";
  add("compute/fma/cuda/f32", "TFLOPS", 7e7, 66, 67)
      .counters.insert({{"sms_tested", 132}, {"sms_visible", 132}, {"sms_of_model", 132}});
  add("memtest/random/cuda/u64", "GBps", 3.4e11, 3100, 3352).counters["coverage_pct"] = 99;
  result.environment["driver"] = "580";
  const Metrics links{{"nvlinks_active", 18}, {"nvlink_GBps", 26.5}, {"nvswitch", 1}};
  for (RankInfo& rank : result.ranks) {
    rank.facts.insert({{"ecc", "on"}, {"vbios", "96.00"}});
    rank.figures.insert({{"power_limit_w", 700}, {"rdma_ports", 8}, {"rdma_Gbps", 400}});
    rank.figures.insert(links.begin(), links.end());
    result.health.push_back({"gpu", host, "", rank.rank, {}, links, links});
  }
  const Metrics bus{{"gpus_on_bus", 8}, {"gpus_working", 8}};
  const Metrics port{{"state", 4}, {"rate_Gbps", 400}, {"link_downed", 1}, {"symbol_error", 0}};
  result.health.push_back({"node", host, "", {}, {}, bus, bus});
  result.health.push_back({"port", host, "mlx5_0:1", {}, {}, port, port});
  return result;
}

void slow_down(Row& row, double factor) {
  row.time_ns *= factor;
  for (double& time : row.rank_times_ns) time *= factor;
  for (auto& [key, value] : row.counters) {
    if (key == "best_time") value *= factor;
    if (key == "peak_pct" || metric_named(key).unit.ends_with("/s")) value /= factor;
  }
}

using Change = std::function<void(Result&)>;

Change slower(ModelRow row, double factor) {
  return [=](Result& result) { slow_down(result.rows[row], factor); };
}

Change reading(std::size_t entry, const char* key, double before, double after) {
  return [=](Result& result) {
    result.health[entry].before[key] = before;
    result.health[entry].after[key] = after;
  };
}

Change counter(ModelRow row, const char* key, double value) {
  return [=](Result& result) { result.rows[row].counters[key] = value; };
}

Change telemetry(const char* key, double value) {
  return [=](Result& result) {
    for (Row& row : result.rows) row.telemetry[0].figures[key] = value;
  };
}

Change wrong_data(const char* name, const Mismatch& mismatch) {
  return [=](Result& result) {
    result.failures = {{name, 0, "bit", Failure::Kind::wrong, {mismatch}}};
  };
}

Checked check_changed(const Change& change, const std::string& model = "NVIDIA H100 80GB HBM3") {
  Result result = h100_node("n", model);
  change(result);
  return Checked({result});
}

TEST(Rules, ASoundNodePassesInAllThatItTested) {
  const Checked sound({h100_node()});
  EXPECT_EQ(sound.verdict(), "healthy");
  EXPECT_THAT(texts(sound.warnings), IsEmpty());
  EXPECT_THAT(to_text(sound),
              HasSubstr("Passed: memory, compute, host link, GPU links, health. Not "
                        "tested: network.\nVerdict: healthy. 1 of 1 node accepted."));
}

TEST(Rules, EachFaultIsOneLineWithItsCauseAndAction) {
  const std::vector<std::tuple<Change, std::string, Remedy>> faults{
      {slower(kMemory, 1 / 0.93), "GPUs 0-7: slow memory", drain},
      {slower(kGemm, 1 / 0.93), "GPUs 0-7: slow compute", drain},
      {slower(kCopy, 6), "GPUs 0-7: slow host link", drain},
      {slower(kAllReduce, 2), "slow GPU links", drain},
      {counter(kUnit, "slow_sms", 1), "GPUs 0-7: slow SM", drain},
      {counter(kUnit, "sms_of_model", 144), "GPUs 0-7: missing SMs", reconfigure},
      {counter(kGemm, "sustained_TFLOPS", 400), "GPUs 0-7: slow compute", drain},
      {telemetry("temperature_c", 94), "GPU 3: overheating", drain},
      {telemetry("pcie_width", 8), "GPU 3: degraded PCIe link", drain},
      {telemetry("pcie_generation", 3), "GPU 3: degraded PCIe link", drain},
      {[](Result& r) { r.rows[kGemm].telemetry[0].throttle = {"power_brake"}; },
       "GPU 3: hardware throttling", drain},
      {[](Result& r) { r.rows[kAllReduce].details["nccl_transport"] = "SHM"; }, "slow transport",
       reconfigure},
      {[](Result& r) { r.ranks[1].facts["ecc"] = "off"; }, "GPU 1: different ECC mode",
       reconfigure},
      {[](Result& r) { r.ranks[1].figures["power_limit_w"] = 500; }, "GPU 1: different power limit",
       reconfigure},
      {[](Result& r) { r.health[2].facts["xids"] = "13, 79"; }, "GPU 2: Xid 79", drain},
      {reading(2, "lost", 0, 1), "GPU 2: lost GPU", drain},
      {reading(2, "remap_failed", 1, 1), "GPU 2: failed row remap", return_to_vendor},
      {reading(2, "memory_unrepairable", 1, 1), "GPU 2: unrepairable memory", return_to_vendor},
      {reading(2, "sram_threshold_exceeded", 1, 1), "GPU 2: SRAM errors", return_to_vendor},
      {reading(2, "remap_pending", 0, 1), "GPU 2: pending row remap", reset},
      {reading(2, "ecc_uncorrected", 2, 2), "GPU 2: uncorrected ECC errors", reset},
      {reading(2, "ecc_uncorrected", 0, 1), "GPU 2: uncorrected ECC errors", drain},
      {reading(2, "recovery_action", 1, 1), "GPU 2: recovery action", reset},
      {reading(2, "nvlinks_active", 17, 17), "GPU 2: NVLink down", drain},
      {reading(2, "nvlink_replays", 0, 9), "GPU 2: NVLink errors", drain},
      {reading(2, "fabric_state", 2, 2), "GPU 2: bad fabric state", reconfigure},
      {reading(8, "gpus_on_bus", 9, 9), "broken GPU", drain},
      {reading(9, "link_downed", 1, 2), "RDMA port down", drain},
      {reading(9, "rate_Gbps", 400, 200), "slow RDMA port", drain},
      {wrong_data("compute/fma/cuda/f64/manual_time", {.sm = 7}), "GPU 0: wrong data",
       return_to_vendor},
      {wrong_data("gemm/tn/cuda/f16/manual_time", {.library = "cuBLAS"}),
       "GPU 0: wrong data, from cuBLAS or the card", retest}};
  for (const auto& [change, cause, action] : faults) {
    const Checked checked = check_changed(change);
    EXPECT_EQ(checked.exit_code(), ExitCode::bad_verdict) << cause;
    EXPECT_THAT(to_text(checked),
                StartsWith(fmt::format("n: {}. Action: {}\n", cause, name_of(action))));
  }
}

TEST(Rules, WhatSoundHardwareShowsIsAWarningAtMost) {
  const std::vector<std::pair<Change, std::string>> oddities{
      {slower(kMemory, 1.05), ""},
      {slower(kGemm, 1.05), ""},
      {slower(kCopy, 2), ""},
      {slower(kAllReduce, 1.3), ""},
      {counter(kGemm, "sustained_TFLOPS", 650), ""},
      {[](Result& r) { r.rows[kGemm].telemetry[0].throttle = {"power_cap"}; }, ""},
      {[](Result& r) { r.rows[kMemory].telemetry[0].figures["pcie_generation"] = 1; }, ""},
      {reading(2, "lifetime_ecc_uncorrected", 3, 3), ""},
      {telemetry("temperature_c", 86), "86 °C"},
      {[](Result& r) { r.health[2].facts["xids"] = "13"; }, "Xid 13"},
      {[](Result& r) { r.ranks[1].facts["vbios"] = "95.00"; },
       "n has NVIDIA H100 80GB HBM3 VBIOS 95"},
      {reading(2, "remapped_rows_uncorrected", 1, 1), "rows replaced"},
      {reading(2, "nvlink_replays", 9, 9), "before the run"},
      {reading(9, "symbol_error", 0, 2), "symbol errors"},
      {[](Result& r) {
         r.rows.push_back(row_at_rates("copy/h2d/cuda/pinned/bytes:1073741824/manual_time", "GBps",
                                       1.1e9, std::vector<double>(8, 30)));
       },
       "to 30.00 GB/s at 1 GiB"}};
  for (const auto& [change, warning] : oddities) {
    const Checked checked = check_changed(change);
    EXPECT_EQ(checked.verdict(), "healthy") << to_text(checked);
    if (!warning.empty()) {
      EXPECT_THAT(texts(checked.warnings), Contains(HasSubstr(warning)));
    }
  }
}

TEST(Rules, APartialTestIsIncomplete) {
  for (const Change& change :
       {counter(kMemtest, "coverage_pct", 40), counter(kUnit, "sms_tested", 100)})
    EXPECT_EQ(check_changed(change).nodes.at(0).verdict, "incomplete");
}

TEST(Rules, AnUnlistedGpuIsJudgedByItsHardwareOrItsPciId) {
  for (const ModelRow row : {kMemory, kGemm, kAllReduce, kUnit}) {
    EXPECT_EQ(check_changed(slower(row, 1.3), kUnlistedGpu).verdict(), "healthy") << row;
    EXPECT_EQ(check_changed(slower(row, 4), kUnlistedGpu).verdict(), "suspect") << row;
  }
  const auto with_id = [](Result& result) {
    for (RankInfo& rank : result.ranks) rank.facts["pci_id"] = "10de:2330";
    slow_down(result.rows[kMemory], 1.3);
  };
  EXPECT_EQ(check_changed(with_id, "NVIDIA Graphics Device").verdict(), "suspect");
  EXPECT_EQ(check_changed(with_id, "NVIDIA H100 80GB HBM3 MIG 3g.40gb").suspects.size(), 0U);
}

Result fabric_of(int hosts, double busbw) {
  Result job = launch({});
  for (int host = 0; host < hosts; ++host) {
    for (RankInfo rank : h100_node("n" + std::to_string(host)).ranks) {
      rank.rank = static_cast<int>(job.ranks.size());
      job.ranks.push_back(rank);
    }
  }
  job.rows = {row_at_rates(
      fmt::format("nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:8589934592/ranks:{}/manual_time",
                  8 * hosts),
      "busbw_GBps", 1.7e10, {busbw})};
  return job;
}

TEST(Rules, AFabricIsJudgedByItsNicsAndItsSlownessDrainsNoNode) {
  EXPECT_EQ(Checked({fabric_of(4, 360)}).verdict(), "healthy");
  const Checked slow({fabric_of(4, 60)});
  EXPECT_THAT(to_text(slow), StartsWith("n[0-3]: job on n[0-3]: slow network. Action: retest\n"));
  Labels left_out;
  EXPECT_EQ(to_host_list(slow, left_out), "");

  Result explained = fabric_of(4, 60);
  explained.health = {{"port", "n2", "mlx5_0:1", {}, {}, {{"state", 4}}, {{"state", 1}}}};
  const Checked one({explained});
  EXPECT_EQ(to_host_list(one, left_out), "n2\n");
  EXPECT_EQ(one.status(NodeComponent::network, 0), Status::not_judged);

  Result unknown = fabric_of(4, 3);
  for (RankInfo& rank : unknown.ranks) rank.figures.clear();
  EXPECT_THAT(Checked({unknown}).without_reference, Contains("n0: network"));
}

TEST(Rules, NodesAreSetAgainstEachOtherTheBaselineAndTheOrder) {
  Result seven = h100_node("c");
  seven.ranks.pop_back();
  seven.health.clear();
  Result other = h100_node("b");
  other.environment["driver"] = "570";
  for (RankInfo& rank : other.ranks) rank.figures["rdma_ports"] = 7;
  const Checked fleet({h100_node("a"), other, seven});
  EXPECT_THAT(to_text(fleet),
              AllOf(HasSubstr("b: RDMA port down or slow."), HasSubstr("c: missing GPU."),
                    HasSubstr("b has driver 570"), HasSubstr("1 of 3 nodes")));
  EXPECT_EQ(Checked({seven}).verdict(), "healthy");
  EXPECT_EQ(Checked({seven}, {h100_node()}).verdict(), "incomplete");
  EXPECT_EQ(Checked({seven}, {}, {.gpus = 8}).verdict(), "suspect");
  EXPECT_EQ(Checked({h100_node()}, {}, {.model = "NVIDIA H200"}).verdict(), "suspect");
  EXPECT_EQ(Checked({h100_node("a.example")}, {}, {{"a"}, 8, 8}).verdict(), "healthy");
  EXPECT_THAT(to_text(Checked({h100_node("a1")}, {}, {{"a1", "a2", "a3"}})),
              StartsWith("a[2-3]: no result. Action: retest\n"));
}

TEST(Rules, ANodeWithNoGpuIsNeverHealthyAmongThoseThatHaveThem) {
  Result bare = launch({{"mpi/barrier/host/none/ranks:1/manual_time", 100}});
  bare.ranks = {{0, "bare"}};
  bare.unavailable = {{"cuda", "no device"}};
  EXPECT_THAT(Checked({h100_node(), bare}).named(), ElementsAre("bare"));
  Result twin = bare;
  twin.ranks[0].host = "twin";
  EXPECT_EQ(Checked({bare, twin}).verdict(), "no reference");
  EXPECT_EQ(Checked({bare}, {twin}).verdict(), "healthy");
}

TEST(Rules, BurstsMeetBurstsAndALargeCollectiveHasTheFloorOfAGemm) {
  Result longer = h100_node();
  slow_down(longer.rows[kGemm], 1.15);
  longer.rows[kGemm].counters["best_time"] /= 1.15;
  EXPECT_EQ(Checked({longer}, {h100_node("golden")}).verdict(), "healthy");
  slow_down(longer.rows[kAllReduce], 1.12);
  EXPECT_EQ(Checked({longer}, {h100_node("golden")}).status(NodeComponent::gpu_links),
            Status::failed);
}

TEST(Rules, TheSpreadOfAllCasesKeepsNoiseFromAccusingAndASlowMajorityIsFound) {
  std::mt19937 random(5);
  const auto alarms = [&](int gpus, double noise, double first_share) {
    int count = 0;
    for (int trial = 0; trial < 100; ++trial) {
      Result result = node("n", std::vector<double>(gpus, 1));
      result.rows.clear();
      for (int i = 0; i < 16; ++i) {
        std::vector<double> rates(gpus);
        for (double& rate : rates)
          rate = 100 * std::exp(std::normal_distribution(0.0, noise)(random));
        if (i == 0) rates[0] *= first_share;
        result.rows.push_back(
            row_at_rates(fmt::format("own/op{}/cuda/f32/manual_time", i), "GBps", 1e8, rates));
      }
      describe_rows(result);
      Fleet fleet;
      fleet.add("file", result);
      count += assess(fleet, {0.08}).suspects.empty() ? 0 : 1;
    }
    return count;
  };
  for (const int gpus : {2, 4, 8, 40}) EXPECT_LE(alarms(gpus, 0.03, 1), 8) << gpus;
  EXPECT_GE(alarms(8, 0.01, 0.88), 95);
  EXPECT_THAT(Checked({node("n", {100, 70, 70, 70, 70, 70, 70, 70})}).named(), SizeIs(7));
}

}  // namespace
}  // namespace assay::test
