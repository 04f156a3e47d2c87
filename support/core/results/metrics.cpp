#include "support/core/results/metrics.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace assay {
namespace {

using enum Better;
using enum Reduce;

// clang-format off
constexpr auto kMetrics = std::to_array<Metric>({
    // key                unit       better   over time  over ranks
    {"GBps",              "GB/s",    higher,  mean,      minimum},
    {"best_GBps",         "GB/s",    higher,  maximum,   minimum},
    {"burst_GBps",        "GB/s",    higher,  maximum,   minimum},
    {"sustained_GBps",    "GB/s",    higher,  mean,      minimum},
    {"algbw_GBps",        "GB/s",    higher,  mean,      minimum},
    {"busbw_GBps",        "GB/s",    higher,  mean,      minimum},
    {"TFLOPS",            "TFLOP/s", higher,  mean,      minimum},
    {"best_TFLOPS",       "TFLOP/s", higher,  maximum,   minimum},
    {"burst_TFLOPS",      "TFLOP/s", higher,  maximum,   minimum},
    {"sustained_TFLOPS",  "TFLOP/s", higher,  mean,      minimum},
    {"messages_per_second", "1/s",   higher,  mean,      minimum},
    {"bytes_per_second",  "B/s",     higher,  mean,      minimum},
    {"items_per_second",  "1/s",     higher,  mean,      minimum},
    {"peak_pct",          "%",       higher,  mean,      minimum},
    {"best_peak_pct",     "%",       higher,  maximum,   minimum},  // for expected ranges
    {"coverage_pct",      "%",       higher,  minimum,   minimum},
    {"capacity_pct",      "%",       higher,  minimum,   minimum},
    {"overlap_pct",       "%",       higher,  mean,      mean},
    {"gemm_slowdown_pct", "%",       lower,   mean,      maximum},
    {"collective_slowdown_pct", "%", lower,   mean,      maximum},
    {"gemm_alone_time",   "ns",      lower,   mean,      slowest},
    {"collective_alone_time", "ns",  lower,   mean,      slowest},
    {"real_time",         "ns",      lower,   mean,      slowest},
    {"cpu_time",          "ns",      lower,   mean,      slowest},
    {"best_time",         "ns",      lower,   minimum,   slowest},
    {"p50_time",          "ns",      lower,   mean,      slowest},  // and any other percentile
    {"burst_time",        "ns",      lower,   minimum,   slowest},
    {"sustained_time",    "ns",      lower,   mean,      slowest},
    {"min_rank_time",     "ns",      lower,   mean,      minimum},
    {"mean_rank_time",    "ns",      lower,   mean,      mean},
    {"max_rank_time",     "ns",      lower,   mean,      maximum},
    {"samples",           "",        neither, sum,       minimum},
    {"sample_cv",         "",        lower,   mean,      maximum},
    {"wrong",             "",        lower,   sum,       sum},

    // The SMs of a compute case. slowest_sm is a number, so read it for one rank.
    {"cycle_peak_pct",    "%",       higher,  mean,      minimum},
    {"sms_tested",        "",        higher,  minimum,   minimum},
    {"sms_visible",       "",        higher,  minimum,   minimum},
    {"sms_of_model",      "",        neither, maximum,   maximum},
    {"slow_sms",          "",        lower,   maximum,   sum},
    {"slowest_sm",        "",        neither, maximum,   maximum},
    {"slowest_sm_ratio",  "",        lower,   maximum,   maximum},

    // An RDMA port during a case.
    {"lost_packets",      "",        lower,   sum,       sum},
    {"link_downed",       "",        lower,   sum,       sum},
    {"link_error_recovery", "",      lower,   sum,       sum},
    {"local_link_integrity_errors", "", lower, sum,      sum},
    {"symbol_error",      "",        lower,   sum,       sum},
    {"port_rcv_errors",   "",        lower,   sum,       sum},
    {"port_xmit_discards", "",       lower,   sum,       sum},
    {"other_traffic_pct", "%",       neither, maximum,   maximum},

    // Telemetry. An idle PCIe link drops to a slower state, so the best one says what it can do.
    {"sm_clock_mhz",      "MHz",     higher,  mean,      minimum},
    {"min_sm_clock_mhz",  "MHz",     higher,  minimum,   minimum},
    {"memory_clock_mhz",  "MHz",     higher,  mean,      minimum},
    {"power_w",           "W",       neither, mean,      maximum},
    {"temperature_c",     "°C",      lower,   maximum,   maximum},
    {"memory_temperature_c", "°C",   lower,   maximum,   maximum},
    {"pcie_generation",   "",        higher,  maximum,   minimum},
    {"pcie_width",        "lanes",   higher,  maximum,   minimum},
    {"ecc_corrected",     "",        lower,   sum,       sum},
    {"ecc_uncorrected",   "",        lower,   sum,       sum},
    {"pcie_replays",      "",        lower,   sum,       sum},
    {"other_processes",   "",        lower,   maximum,   maximum},
});
// clang-format on

}  // namespace

double figure_or(const Metrics& figures, std::string_view key, double otherwise) {
  const auto found = figures.find(key);
  return found == figures.end() ? otherwise : found->second;
}

const Metric& metric_named(std::string_view key) {
  static constexpr Metric kUnknown;
  const bool is_percentile = key.starts_with('p') && key.ends_with("_time") &&
                             key.find_first_not_of("0123456789", 1) == key.find('_');
  if (is_percentile) key = "p50_time";
  const auto* found = std::ranges::find(kMetrics, key, &Metric::key);
  return found == kMetrics.end() ? kUnknown : *found;
}

double reduce(Reduce how, const std::vector<double>& values) {
  if (how == minimum) return std::ranges::min(values);
  if (how == maximum || how == slowest) return std::ranges::max(values);
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  return how == sum ? total : total / static_cast<double>(values.size());
}

std::string_view headline_rate(const Metrics& counters, Component component) {
  // A kernel that counts both bytes and operations is judged by what limits it.
  if (component == Component::memory && figure_or_zero(counters, "GBps") > 0) return "GBps";
  for (const std::string_view key :
       {"busbw_GBps", "algbw_GBps", "TFLOPS", "GBps", "sustained_TFLOPS", "sustained_GBps"}) {
    if (figure_or_zero(counters, key) > 0) return key;
  }
  return {};
}

}  // namespace assay
