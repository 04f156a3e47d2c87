#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/name_filter.h"
#include "support/core/numeric/data_type.h"
#include "support/core/results/result.h"
#include "support/core/units.h"

// The flags of a run, parsed. A workload reads them through options():
//
//   const int passes = options().sanitizer_mode ? 2 : 100;
namespace assay {

// A named selection of cases. `standard` is the run with no filter.
enum class Preset { standard, prolog, acceptance, checkup, health };

struct Drill {
  enum class Kind { none, wrong, stuck, word, omit, slow, hang, crash };
  friend constexpr auto spellings(Kind) {
    return std::array{"none", "wrong", "stuck", "word", "omit", "slow", "hang", "crash"};
  }
  Kind kind = Kind::none;
  int rank = 0;
  NameFilter cases;
  std::string text;
};

// A list flag that also takes `all`.
template <class Item>
struct Choice {
  std::vector<Item> listed;
  bool all = false;
};

// What follows each NCCL call, numbered as nccl-tests' -z.
enum class Blocking { none, wait_and_barrier, wait, wait_then_untimed_barrier };

// Which cases run.
struct Selection {
  std::string filter;
  std::vector<std::uint64_t> sizes;
  std::vector<Shape> shapes;
  Choice<DataType> types;
  Choice<ReduceOp> ops;
  Choice<int> roots;
  std::uint64_t batch = 1;
  bool graph = false;
  bool registered = false;
  std::string groups;
  int max_rounds = 32;
  double soak_seconds = 0;
  Preset preset = Preset::standard;
  std::vector<double> size_percents{};  // of the memory, beside `sizes`
  bool rotate = false;                  // the soak goes through every unit and all memory
  std::vector<double> pulse_periods{};  // in seconds, of the soak's pulsed load
  bool network_only = false;
  std::string split{};     // makes the groups, where `groups` is "split"
  bool symmetric = false;  // registered buffers are symmetric windows
  std::optional<int> cta_policy{};
  std::uint64_t aggregated = 1;  // NCCL calls in one group
  Blocking blocking = Blocking::none;
  bool nccl_tests_extras = false;  // empty calls, and alltoall and sendrecv in place
  double soak_each = 0;            // if not 0, the seconds of each case of the soak

  bool soaks_ordinary_cases() const { return rotate || !pulse_periods.empty(); }
  bool ends_with_soak() const { return preset == Preset::acceptance || preset == Preset::checkup; }
};

// How long each is timed.
struct TimingOptions {
  double min_seconds = 0.1;
  std::uint64_t iterations = 0;  // if not 0, instead of min_seconds
  double warm_up_seconds = 0;
  std::uint64_t warm_up_launches = 0;
  int repetitions = 1;
  bool interleave = false;
  bool is_default = true;  // no flag set min_seconds or iterations
};

// Where the results go.
struct Destination {
  std::string format = "console";
  std::string file;
  std::string file_format = "json";
  bool resume = false;
  bool only_aggregates_shown = false;
  bool only_aggregates_kept = false;
  std::optional<bool> colour;
  std::string time_unit;
  Attributes context;
};

// docs/usage.md describes every flag.
struct Options {
  Selection selection;
  TimingOptions pace;
  Destination destination;
  Drill drill;
  std::string memory;
  std::optional<int> device;
  std::vector<std::string> required;
  std::string perf_counters;
  double timeout_seconds = 120;
  std::uint64_t seed = 1;
  bool list = false;
  bool mean_over_ranks = false;
  bool percentiles = false;
  bool validate = true;
  bool telemetry = true;
  bool bind = true;
  bool share_gpu = false;
  bool sanitizer_mode = false;

  std::string answer;        // to --help or --version; nothing runs then
  Attributes configuration;  // the flags that all ranks, and a resumed run, must share

  static constexpr int kAllGpus = 0;
  static constexpr int kAnyGpus = -1;  // all, or one rank on the host where there is none
  std::optional<int> gpus{};           // ranks to start on this node
  std::optional<bool> gpu_aware_mpi{};
  std::uint64_t cycles = 1;  // 0 is for ever
  std::vector<int> percentile_list{50, 99};
  std::string nic{};  // RDMA ports, by node-local rank
  Attributes rdma{};  // settings of its connections
};

// Throws UsageError. BENCHMARK_* variables count as their flags do in Google Benchmark.
Options parse_options(const std::vector<std::string>& arguments);

// The flags' values that are more than a number. Each parser throws UsageError.
Choice<DataType> parse_types(std::string_view text);
Choice<ReduceOp> parse_ops(std::string_view text);
Choice<int> parse_roots(std::string_view text);
std::vector<std::string> parse_required(std::string_view text);
int parse_gpus(std::string_view text);
std::vector<int> parse_percentiles(std::string_view text);
Drill parse_drill(std::string_view text);
void parse_min_time(std::string_view text, TimingOptions& pace);    // 0.5, 0.5s, 100ms, 20x
void parse_size_list(std::string_view text, Selection& selection);  // sizes and percentages
std::vector<double> parse_periods(std::string_view text);
double parse_positive_seconds(std::string_view text);
bool parse_truth(std::string_view text);
void parse_context(std::string_view text, Attributes& context);  // key=value,...

}  // namespace assay
