#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/results/metrics.h"
#include "support/core/results/mismatch.h"

// A result file in memory. docs/results.md describes every key. A Display reads it like this:
//
//   for (const Row& row : result.rows) print(row.run_name + " " + format_time(row.time_ns) + "\n");
namespace assay {

inline constexpr int kSchema = 1;

// Text by key.
using Attributes = std::map<std::string, std::string, std::less<>>;

std::string fact_or(const Attributes& facts, std::string_view key, std::string_view otherwise = {});

struct RankInfo {
  int rank = 0;
  std::string host;
  std::optional<int> device;
  Attributes facts;  // device_name, uuid, bus_id, cpu, binding, memory
  Metrics figures;   // pin_GBps, max_sm_clock_mhz, power_limit_w, max_pcie_generation, ...
};

struct Telemetry {
  int rank = 0;
  Metrics figures;  // sm_clock_mhz, power_w, temperature_c, ...
  std::vector<std::string> throttle;
};

// The throttle reasons that are worth a flag. Any GPU under full load reaches its power limit.
std::vector<std::string> abnormal_throttling(const Telemetry& telemetry);

// What a GPU, a node or an RDMA port said about itself at both ends of the run.
struct Health {
  std::string kind;  // gpu, node or port
  std::string host;
  std::string name;         // a GPU's bus id, or a port such as mlx5_0:1
  std::optional<int> rank;  // the first that used the GPU
  Attributes facts;
  Metrics before;
  Metrics after;  // empty if the run never got there
};

struct GroupFigure {
  std::vector<int> ranks;
  double time_ns = 0;
  double best_ns = 0;
  Metrics counters;
};

struct Series {
  int rank = 0;
  std::vector<Metrics> points;  // seconds, the rate, and telemetry
};

// A figure that was measured again, because its first reading was slow.
struct Retest {
  std::vector<int> ranks;  // one rank, a group, or the whole job
  std::vector<double> times_ns{};
  std::vector<double> best_times_ns{};
};

struct Row {
  std::string run_name;   // the case; an aggregate's `name` adds _mean and so on
  std::string aggregate;  // empty, or mean, median, stddev, cv
  std::int64_t family_index = 0;
  std::int64_t repetitions = 1;
  std::int64_t repetition_index = 0;
  std::int64_t iterations = 1;
  double time_ns = 0;
  std::string statistic;  // what time_ns is: one of the constants below
  Metrics counters;
  Attributes details;
  std::optional<int> device;  // imported rows only
  std::vector<double> rank_times_ns;
  std::vector<Telemetry> telemetry;
  std::vector<GroupFigure> groups;
  std::vector<Series> series;
  std::optional<Description> description;  // every row that is read or measured has one
  std::vector<double> rank_best_times_ns;
  std::vector<Metrics> rank_counters;  // by rank: the counters that the workload itself reports
  std::vector<Retest> retests;
  std::int64_t threads = 1;
};

namespace statistic {
inline constexpr const char* kMean = "mean";
inline constexpr const char* kMaxOverRanks = "mean, max over ranks";
inline constexpr const char* kMeanOverRanks = "mean, mean over ranks";
inline constexpr const char* kBest = "best";
}  // namespace statistic

struct Failure {
  enum class Kind { wrong, error, hang };
  friend constexpr auto spellings(Kind) { return std::array{"wrong", "error", "hang"}; }
  std::string name;
  std::optional<int> rank;
  std::string reason;
  Kind kind = Kind::wrong;
  std::vector<Mismatch> mismatches{};  // one for each rank that found wrong data
  std::vector<Telemetry> telemetry{};
  std::optional<Description> description{};
};

struct Skipped {
  std::string name;  // a case, or a back end
  std::string reason;
  std::optional<int> rank = std::nullopt;    // the first that could not run it, if others could
  std::optional<Description> description{};  // of a case

  bool is_back_end() const { return !description && name.find('/') == std::string::npos; }
};

// What the slow groups of one case have in common.
struct Suspect {
  enum class Kind { rank, host, link };
  friend constexpr auto spellings(Kind) { return std::array{"rank", "host", "link"}; }
  std::string name;
  Kind kind = Kind::rank;
  std::vector<int> ranks;
  std::string host;  // empty for a link between two hosts
  std::string reason;
};

// Google Benchmark's `context`.
struct Context {
  struct Cache {
    std::string type;
    int level = 0;
    std::int64_t size = 0;
    int num_sharing = 0;
  };
  Attributes facts;  // date, host_name, executable, and --benchmark_context
  int num_cpus = 0;
  int mhz_per_cpu = 0;
  bool cpu_scaling_enabled = false;
  std::vector<Cache> caches;
  std::vector<double> load_avg;
};

struct Result {
  Context context;
  std::vector<Row> rows;
  bool complete = false;
  bool checked = false;  // every row was validated
  std::string drill;     // the --inject argument
  bool timings_meaningless = false;
  std::string stopped;  // why and where an incomplete run ended, if it could tell
  std::optional<std::size_t> planned;
  std::vector<RankInfo> ranks;
  std::vector<Failure> failures;
  std::vector<Skipped> unavailable;
  std::vector<Suspect> suspects;
  std::vector<std::string> warnings;
  Attributes environment;
  Attributes configuration;  // what --resume must find unchanged
  std::vector<Health> health;
  std::set<std::string> plain;  // the cases of plain BENCHMARK()s, whose names mean nothing to us
};

std::size_t wrong_cases(const Result& result);
std::set<std::string> measured_cases(const Result& result);
std::set<std::string> finished_cases(const Result& result);  // measured or failed, but not hung

// The rows that stand for one case: its repetitions, or the median or mean in a file of aggregates
// only.
struct CaseRows {
  std::vector<const Row*> rows;
  const Row* deviation = nullptr;  // the _stddev row
};

// In the order of the file.
std::vector<CaseRows> rows_by_case(const Result& result);

// The entries of a null-ended NAME=VALUE list that can change a figure and are safe to publish.
Attributes tuning_variables(const char* const* environment);

}  // namespace assay
