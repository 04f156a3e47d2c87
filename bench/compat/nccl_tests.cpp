#include <algorithm>

#include <fmt/core.h>

#include "bench/compat/nccl_table.h"
#include "bench/compat/tool.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay::compat {
namespace {

constexpr std::string_view kRankForEachGpu =
    "one process drives one GPU, so start a rank for each (mpirun -np GPUS, or srun "
    "--ntasks-per-node=GPUS) with -g 1 -t 1";
constexpr std::string_view kNoSuchMode = "Assay has no such mode, so leave it out";
constexpr std::string_view kSingleCalls =
    "for the times of single calls, run assay_bench --percentiles";

constexpr auto kNcclFlags = std::to_array<ToolFlag>({
    {'b', "minbytes", "SIZE", "The first size. Default: 32M"},
    {'e', "maxbytes", "SIZE", "The last size. Default: 32M"},
    {'i', "stepbytes", "SIZE", "Added at each step. Default: 1M"},
    {'f', "stepfactor", "N", "Multiplied at each step instead, from 2 on"},
    {'n', "iters", "N", "Timed calls. Default: 20"},
    {'w', "warmup_iters", "N", "Untimed calls before them, at least. Default: 1"},
    {'c', "check", "0|1", "Check the results. Default: 1"},
    {'d', "datatype", "TYPE", "Such as half, or all. Default: float"},
    {'o', "op", "OP", "sum, prod, max, min, avg or all. Default: sum"},
    {'r', "root", "RANK", "Or all. Default: 0"},
    {'a', "average", "0|1|2|3", "Rank 0's time, the mean, the least or the most. Default: 1"},
    {'G', "cudagraph", "N", "Replay the calls from a graph, N times over"},
    {'R', "local_register", "0|1", "Register the buffers"},
    {'T', "timeout", "SECONDS", "Without progress, before the job is ended. Default: 120"},
    {'g', "ngpus", "N", "", kRankForEachGpu, "1"},
    {'t', "nthreads", "N", "", kRankForEachGpu, "1"},
    {'N', "run_cycles", "N", "", "run assay_bench --benchmark_repetitions=N", "1"},
    {'J', "output_file", "FILE", "", "use --benchmark_out=FILE"},
    {'z', "blocking", "N", "", kSingleCalls, "0"},
    {'I', "per_iter_timing", "N", "", kSingleCalls, "0"},
    {'m', "agg_iters", "N", "", "calls are never grouped, so use -m 1 and a larger -n", "1"},
    {'p', "parallel_init", "N", "", kNoSuchMode, "0"},
    {'y', "stream_null", "N", "", kNoSuchMode, "0"},
    {'C', "report_cputime", "N", "", kNoSuchMode, "0"},
    {'S', "report_timestamps", "N", "", kNoSuchMode, "0"},
    {'D', "device_implementation", "N", "", kNoSuchMode, "0"},
    {'M', "memory", "N", "", kNoSuchMode, "0"},
    {'u', "unalign", "N", "", kNoSuchMode, "0"},
});

std::uint64_t size_given(const ToolCommand& command, char letter, std::string_view otherwise) {
  try {
    return parse_bytes(command.text(letter, otherwise));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("-{}: {}", letter, error.what()));
  }
}

// Returns the sweep as the table's settings line has it.
std::string set_nccl_sizes(ToolCommand& command) {
  const std::uint64_t first = size_given(command, 'b', "32M");
  const std::uint64_t last = size_given(command, 'e', "32M");
  if (first > last) throw UsageError(fmt::format("-b ({}) is above -e ({})", first, last));
  const std::uint64_t factor = command.number('f', 1);
  const bool multiplies = factor > 1;
  if (multiplies && command.has('i')) throw command.refusal('i', "give either -i or -f");
  const std::uint64_t step = multiplies ? factor : size_given(command, 'i', "1M");
  command.set("sizes", fmt::format("{}:{}:{}{}", first, last, multiplies ? 'x' : '+', step));
  return fmt::format("minBytes {} maxBytes {} step: {}({})", first, last, step,
                     multiplies ? "factor" : "bytes");
}

void set_nccl_operands(ToolCommand& command) {
  const std::string type = command.text('d', "float");
  std::vector<std::string> types;
  std::string known;
  for (const auto& [name, ours] : kNcclTypes) {
    if (type == name || type == "all") types.emplace_back(name_of(ours));
    known += fmt::format("{}, ", name);
  }
  if (types.empty()) throw command.refusal('d', fmt::format("use {}or all", known));
  command.set("types", join(types, ","));

  const std::string op = command.text('o', "sum");
  if (op != "all" && !reduce_op_named(op))
    throw command.refusal('o', "use sum, prod, max, min, avg or all");
  command.set("ops", op == "all" ? "sum,prod,max,min,avg" : op);

  const std::string root = command.text('r', "0");
  command.set("root",
              root == "all" || root == "-1" ? "all" : std::to_string(command.number('r', 0)));
}

void set_nccl_pace(ToolCommand& command, const NcclSettings& settings) {
  constexpr std::uint64_t kCallsInGraph = 20;
  constexpr std::uint64_t kMostGraphLaunches = 1'000'000;
  if (settings.graph_launches > kMostGraphLaunches) throw command.refusal('G', "raise -n instead");
  std::uint64_t launches = settings.iterations;
  if (settings.graph_launches > 0) {
    command.set("graph", "true");
    launches = (launches * settings.graph_launches - 1) / kCallsInGraph + 1;
  }
  command.set("benchmark_min_time", fmt::format("{}x", launches), 'n');
  command.set("warmup", std::to_string(settings.warm_up));
  if (command.number('T', 0) > 0) command.set("timeout", command.text('T', ""), 'T');
}

MakeDisplay translate_nccl(ToolCommand& command) {
  command.refuse_operands();
  const std::string operation = command.program().substr(0, command.program().rfind("_perf"));
  if (command.number('a', 1) > 3) throw command.refusal('a', "use 0, 1, 2 or 3");
  if (command.number('c', 1) > 1) throw command.refusal('c', "use -c 1, which checks every size");
  if (command.number('R', 0) > 1) throw command.refusal('R', "use -R 1");
  const NcclSettings settings{.collective = find_collective(Library::nccl, operation),
                              .sweep = set_nccl_sizes(command),
                              .warm_up = command.number('w', 1),
                              .iterations = command.number('n', 20, 1),
                              .graph_launches = command.number('G', 0),
                              .over_ranks = static_cast<OverRanks>(command.number('a', 1))};
  command.set("benchmark_filter", fmt::format("^nccl/{}/", operation));
  set_nccl_operands(command);
  set_nccl_pace(command, settings);
  command.set("validate", command.number('c', 1) == 1 ? "true" : "false", 'c');
  command.set("registered", command.number('R', 0) == 1 ? "true" : "false");
  command.set("rank_time", settings.over_ranks == OverRanks::most ? "max" : "mean");
  return [settings, line = command.line()](Display::Print print) {
    return std::make_unique<NcclTable>(std::move(print), line, settings);
  };
}

}  // namespace

Tool nccl_tests() {
  Tool tool{{}, kNcclFlags, "-b 8 -e 1G -f 2 -g 1", translate_nccl};
  for (const Collective& collective : collectives(Library::nccl))
    tool.programs.push_back(fmt::format("{}_perf", collective.name));
  return tool;
}

}  // namespace assay::compat
