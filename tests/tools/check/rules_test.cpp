// Each rule, firing and not, on a modelled node of eight H100s.

#include <functional>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"
#include "tests/tools/sample_results.h"

namespace assay::test {
namespace {

using namespace testing;
using enum Action;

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
  return Checked({confirmed(result)});
}

TEST(Rules, ASoundNodePassesInAllThatItTested) {
  const Checked sound({h100_node()});
  EXPECT_EQ(sound.verdict, NodeState::healthy);
  EXPECT_THAT(sound.texts(Severity::warning), IsEmpty());
  EXPECT_THAT(to_text(sound),
              HasSubstr("Passed: memory, compute, host link, GPU links, health. Not "
                        "tested: network.\nVerdict: healthy. 1 of 1 node accepted."));
}

TEST(Rules, EachFaultIsOneLineWithItsCauseAndAction) {
  const std::vector<std::tuple<Change, std::string, Action>> faults{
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
      {[](Result& r) { r.rows[kCopy].telemetry[0].figures["pcie_width"] = 8; },
       "GPU 3: degraded PCIe link", drain},
      {reading(2, "pcie_width", 16, 8), "GPU 2: degraded PCIe link", drain},
      {reading(2, "temperature_c", 40, 95), "GPU 2: overheating", drain},
      {[](Result& r) {
         for (int gpu = 0; gpu < 8; ++gpu) {
           r.ranks[gpu].facts["pci_id"] = "10de:2330";
           r.health[gpu].before =
               r.health[gpu].after = {{"nvlinks_active", 0}, {"nvlinks_inactive", 18}};
         }
       },
       "GPUs 0-7: NVLink down", drain},
      {[](Result& r) {
         for (RankInfo& rank : r.ranks) rank.facts["pci_id"] = "10de:2330";
         for (RankInfo& rank : r.ranks) rank.figures.erase("nvswitch");
         r.rows[kAllReduce].details["nccl_transport"] = "SHM";
       },
       "slow transport", reconfigure},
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
    EXPECT_EQ(checked.verdict, NodeState::healthy) << to_text(checked);
    if (!warning.empty()) {
      EXPECT_THAT(checked.texts(Severity::warning), Contains(HasSubstr(warning)));
    }
  }
}

TEST(Rules, APartialTestIsIncomplete) {
  for (const Change& change :
       {counter(kMemtest, "coverage_pct", 40), counter(kUnit, "sms_tested", 100),
        Change([](Result& r) { r.health.erase(r.health.begin() + 3); })})
    EXPECT_EQ(check_changed(change).nodes.at(0).verdict, NodeState::incomplete);
}

TEST(Rules, AGpuThatSharesItsHostsMemoryNeedNotTestAllOfIt) {
  const auto half = [](Result& result) {
    result.rows[kMemtest].counters["coverage_pct"] = 49;
    result.rows[kMemtest].details["memory"] = "shared with the host";
  };
  const Checked checked = check_changed(half);
  EXPECT_EQ(checked.verdict, NodeState::healthy);
  EXPECT_THAT(checked.texts(Severity::warning),
              testing::Contains(testing::HasSubstr("covered only 49")));
}

TEST(Rules, AnUnlistedGpuIsJudgedByItsHardwareOrItsPciId) {
  for (const ModelRow row : {kMemory, kGemm, kAllReduce, kUnit}) {
    EXPECT_EQ(check_changed(slower(row, 1.3), kUnlistedGpu).verdict, NodeState::healthy) << row;
    EXPECT_EQ(check_changed(slower(row, 4), kUnlistedGpu).verdict, NodeState::suspect) << row;
  }
  const auto with_id = [](Result& result) {
    for (RankInfo& rank : result.ranks) rank.facts["pci_id"] = "10de:2330";
    slow_down(result.rows[kMemory], 1.3);
  };
  EXPECT_EQ(check_changed(with_id, "NVIDIA Graphics Device").verdict, NodeState::suspect);
  EXPECT_EQ(check_changed(with_id, "NVIDIA H100 80GB HBM3 MIG 3g.40gb").faults().size(), 0U);
}

}  // namespace
}  // namespace assay::test
