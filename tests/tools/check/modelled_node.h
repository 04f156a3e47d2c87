// A sound node of eight H100s, for tests to damage.
#pragma once

#include <fmt/core.h>

#include "support/core/results/metrics.h"
#include "tests/tools/sample_results.h"

namespace assay::test {

// The rows of h100_node(), in order.
enum ModelRow { kMemory, kGemm, kCopy, kAllReduce, kUnit, kMemtest };

inline Result h100_node(const std::string& host = "n",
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

inline void slow_down(Row& row, double factor) {
  row.time_ns *= factor;
  for (double& time : row.rank_times_ns) time *= factor;
  for (auto& [key, value] : row.counters) {
    if (key == "best_time") value *= factor;
    if (key == "peak_pct" || metric_named(key).unit.ends_with("/s")) value /= factor;
  }
}

}  // namespace assay::test
