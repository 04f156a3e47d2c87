#include "tests/tools/sample_results.h"

#include <algorithm>

#include <fmt/core.h>

namespace assay::test {
namespace {

constexpr int kGpus = 8;

class NodeMaker {
 public:
  NodeMaker(Result& result, std::mt19937& random, int hot_gpu)
      : result_(result), random_(random), hot_gpu_(hot_gpu) {}

  Row& add(const std::string& name, const std::string& counter, double work, double rate) {
    std::vector<double> rates(kGpus);
    const int hot = counter == "TFLOPS" ? hot_gpu_ : -1;
    for (int rank = 0; rank < kGpus; ++rank) rates[rank] = near(rate) * (rank == hot ? 0.75 : 1);
    Row& row = result_.rows.emplace_back(row_at_rates(name + "/manual_time", counter, work, rates));
    for (int rank = 0; rank < kGpus; ++rank) {
      row.telemetry.push_back({rank, telemetry(rank == hot)});
      if (rank == hot) row.telemetry.back().throttle = {"hw_thermal"};
    }
    return row;
  }

  // A fixed latency, and then the bytes at the rate.
  void sweep(const std::string& head, const std::string& tail, const std::string& counter,
             double latency_ns, double rate) {
    constexpr int kSizes = 19;
    for (int step = 0; step < kSizes; ++step) {
      const double bytes = 4096 << step;
      Row& row = add(fmt::format("{}/bytes:{:.0f}{}", head, bytes, tail), counter, bytes,
                     bytes / (latency_ns + bytes / rate));
      if (counter == "GBps") row.counters["peak_pct"] = row.counters[counter] / rate * 90;
    }
  }

  void soak() {
    Row& row = add("soak/gemm/cuda/bf16/m:8192/n:8192/k:8192/seconds:60", "TFLOPS", 1.1e9, 700);
    for (int rank = 0; rank < kGpus; ++rank) {
      Series& series = row.series.emplace_back(Series{rank});
      for (int seconds = 1; seconds <= 60; ++seconds) {
        const bool hot = rank == hot_gpu_ && seconds > 15;
        Metrics& point = series.points.emplace_back(telemetry(hot));
        point["seconds"] = seconds;
        point["TFLOPS"] = near(690 + 100.0 / seconds) * (hot ? 0.7 : 1);
      }
    }
  }

 private:
  double near(double value) { return value * std::uniform_real_distribution(0.99, 1.01)(random_); }

  Metrics telemetry(bool hot) {
    return {{"sm_clock_mhz", near(hot ? 1400 : 1950)},
            {"min_sm_clock_mhz", 1920},
            {"memory_clock_mhz", 2619},
            {"power_w", near(650)},
            {"temperature_c", hot ? 91 : 61},
            {"ecc_corrected", 0},
            {"ecc_uncorrected", 0},
            {"pcie_replays", 0},
            {"pcie_generation", 5},
            {"pcie_width", 16},
            {"other_processes", 0}};
  }

  Result& result_;
  std::mt19937& random_;
  int hot_gpu_;
};

}  // namespace

Result launch(const std::vector<std::pair<std::string, double>>& times) {
  Result result{.complete = true, .checked = true};
  for (const auto& [name, time] : times) result.rows.push_back({.run_name = name, .time_ns = time});
  return result;
}

Row row_at_rates(const std::string& name, const std::string& counter, double work,
                 const std::vector<double>& rates) {
  const double slowest = *std::min_element(rates.begin(), rates.end());
  Row row{.run_name = name,
          .time_ns = work / slowest,
          .statistic = statistic::kMaxOverRanks,
          .counters = {{counter, slowest}, {"wrong", 0}}};
  if (rates.size() == 1) return row;
  for (const double rate : rates) row.rank_times_ns.push_back(work / rate);
  return row;
}

Result node(const std::string& host, const std::vector<double>& rates, const std::string& model) {
  Result result = launch({});
  for (int rank = 0; rank < std::ssize(rates); ++rank) {
    result.ranks.push_back(
        {rank,
         host,
         rank,
         {{"device_name", model}, {"uuid", fmt::format("GPU-{}-{}", host, rank)}},
         {{"max_sm_clock_mhz", 1980},
          {"max_memory_clock_mhz", 2619},
          {"max_pcie_generation", 5},
          {"max_pcie_width", 16}}});
  }
  result.rows.push_back(row_at_rates(kTriad, "GBps", 6e8, rates));
  return result;
}

Result confirmed(Result result) {
  for (Row& row : result.rows) {
    Retest job{.times_ns = {row.time_ns}};
    for (int rank = 0; rank < std::ssize(row.rank_times_ns); ++rank) {
      row.retests.push_back({{rank}, {row.rank_times_ns[rank]}});
      job.ranks.push_back(rank);
    }
    if (job.ranks.size() > 1) row.retests.push_back(job);
  }
  return result;
}

Row pairs_row(int ranks, int slow_rank) {
  Row row{.run_name = fmt::format(
              "nccl/sendrecv/cuda/f32/bytes:67108864/ranks:{}/groups:pairs/manual_time", ranks)};
  for (int a = 0; a < ranks; ++a) {
    for (int b = a + 1; b < ranks; ++b) {
      const double time = (a == slow_rank || b == slow_rank ? 4e5 : 2e5) + 300 * (a + b);
      row.groups.push_back({{a, b}, time, time, {{"busbw_GBps", 67108864 / time}}});
      row.time_ns = std::max(row.time_ns, time);
    }
  }
  return row;
}

Result full_node(const std::string& host, std::mt19937& random, int hot_gpu) {
  Result result = node(host, std::vector<double>(kGpus, 3000));
  result.rows.clear();
  result.environment = {{"driver", "580.1"}, {"nccl", "2.28.3"}, {"commit", "abc1234"}};
  NodeMaker maker(result, random, hot_gpu);
  for (const std::string operation : {"copy", "triad"}) {
    maker.sweep("stream/" + operation + "/cuda/f32", "", "GBps", 2000, 3000);
  }
  maker.sweep("copy/h2d/cuda/pinned", "", "GBps", 3000, 48);
  maker.sweep("copy/d2h/cuda/pinned", "", "GBps", 3000, 52);
  maker.sweep("copy/h2d/cuda/pageable", "", "GBps", 9000, 12);
  double rate = 450;
  for (const std::string operation : {"all_reduce", "all_gather", "reduce", "alltoall", "gather"}) {
    maker.sweep("nccl/" + operation + "/cuda/f32/place:out", "/ranks:8", "busbw_GBps", 2e4, rate);
    rate *= 0.8;
  }
  const Metrics gemm{{"f64", 61}, {"f32", 51}, {"tf32", 370}, {"bf16", 720}, {"f8", 1270}};
  for (const auto& [type, tflops] : gemm) {
    Row& row = maker.add(fmt::format("gemm/tn/cuda/{}/m:8192/n:8192/k:8192", type), "TFLOPS", 1.1e9,
                         tflops);
    row.counters["peak_pct"] = row.counters["TFLOPS"] / tflops * 72;
  }
  for (const std::string operation : {"launch", "graph", "sync"}) {
    maker.add("latency/" + operation + "/cuda/none", "", 2500, 1).counters = {};
  }
  maker.soak();
  result.rows.push_back(pairs_row(kGpus, hot_gpu));
  return result;
}

}  // namespace assay::test
