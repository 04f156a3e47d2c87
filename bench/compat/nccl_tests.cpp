#include <fmt/core.h>

#include "bench/compat/nccl_table.h"
#include "support/comm/launcher.h"
#include "support/core/host_name.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay::compat {
namespace {

constexpr std::string_view kRankForEachGpu =
    "under a launcher one task drives one GPU, so start one for each (mpirun -np GPUS, or srun "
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
    {'R', "local_register", "0|1|2", "Register the buffers; with 2, as symmetric windows"},
    {'x', "cta_policy", "0|1|2", "NCCL's default, efficiency, or copy engines"},
    {'T', "timeout", "SECONDS", "Without progress, before the job is ended. Default: 120"},
    {'g', "ngpus", "N", "Start a rank for each of N GPUs. Default: 1"},
    {'t', "nthreads", "N", "Multiplies -g. Default: 1"},
    {'N', "run_cycles", "N", "Run the sweep N times, or with 0 until stopped. Default: 1"},
    {'J', "output_file", "FILE", "Write the table as JSON too"},
    {'z', "blocking", "0|1|2|3", "Wait for each call: 1 with a barrier, 3 with an untimed one"},
    {'m', "agg_iters", "N", "Calls in one NCCL group. Default: 1"},
    {'I', "per_iter_timing", "N", "", kSingleCalls, "0"},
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

void set_nccl_sizes(ToolCommand& command, NcclSettings& settings) {
  const std::uint64_t first = settings.first = size_given(command, 'b', "32M");
  const std::uint64_t last = settings.last = size_given(command, 'e', "32M");
  if (first > last) throw UsageError(fmt::format("-b ({}) is above -e ({})", first, last));
  const bool multiplies = settings.multiplies = command.number('f', 1) > 1;
  if (multiplies && command.has('i')) throw command.refusal('i', "give either -i or -f");
  settings.step = multiplies ? command.number('f', 1) : size_given(command, 'i', "1M");
  command.set("sizes",
              fmt::format("{}:{}:{}{}", first, last, multiplies ? 'x' : '+', settings.step));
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
  if (op != "all" && !enum_named<ReduceOp>(op))
    throw command.refusal('o', "use sum, prod, max, min, avg or all");
  command.set("ops", op == "all" ? "sum,prod,max,min,avg" : op);

  const std::string root = command.text('r', "0");
  command.set("root",
              root == "all" || root == "-1" ? "all" : std::to_string(command.number('r', 0)));
}

void set_nccl_pace(ToolCommand& command, const NcclSettings& settings) {
  constexpr std::uint64_t kCallsInGraph = 20;
  std::uint64_t launches = settings.iterations;
  if (settings.graph_launches > 0) {
    command.set("graph", "true");
    launches = (launches * settings.graph_launches - 1) / kCallsInGraph + 1;
  }
  command.set("benchmark_min_time", fmt::format("{}x", launches), 'n');
  command.set("warmup", std::to_string(settings.warm_up));
  if (command.number('T', 0) > 0) command.set("timeout", command.text('T', ""), 'T');
}

void set_nccl_calls(ToolCommand& command, const NcclSettings& settings) {
  command.set("registered", command.number('R', 0, 0, 2) == 1 ? "true" : "false");
  if (command.number('R', 0, 0, 2) == 2) command.set("register_as", "symmetric");
  if (command.has('x')) command.set("cta_policy", std::to_string(command.number('x', 0, 0, 2)));
  const bool blocks = command.number('z', 0, 0, 3) > 0;
  if (blocks && settings.graph_launches > 0)
    throw command.refusal('z', "a graph cannot wait: leave out -G");
  if (blocks) command.set("blocking", command.text('z', ""));
  if (settings.aggregated > 1) command.set("aggregated", std::to_string(settings.aggregated));
  if (command.has('N')) command.set("cycles", std::to_string(command.number('N', 1)));
  command.set("nccl_tests_extras", "true");
}

void set_nccl_ranks(ToolCommand& command, const NcclSettings& settings) {
  const std::uint64_t ranks = settings.gpus * settings.threads;
  if (ranks == 1) return;
  if (launcher_tasks() > 1 && !is_local_rank())
    throw command.refusal(settings.gpus > 1 ? 'g' : 't', kRankForEachGpu);
  command.set("gpus", std::to_string(ranks));
}

void read_nccl_tests_variables(ToolCommand& command, NcclSettings& settings) {
  const auto variable = [](const char* name) { return std::string(trim(variable_or(name))); };
  if (const std::string device = variable("NCCL_TESTS_DEVICE"); !device.empty() && device != "-1") {
    if (!parse_number<unsigned>(device))
      throw UsageError(fmt::format("NCCL_TESTS_DEVICE: '{}' is not a GPU's number", device));
    command.set("device", device);
  }
  if (const std::string least = variable("NCCL_TESTS_MIN_BW"); !least.empty() && least != "-1") {
    settings.least_busbw = parse_number<double>(least);
    if (!(settings.least_busbw >= 0))
      throw UsageError(fmt::format("NCCL_TESTS_MIN_BW: '{}' is not a rate in GB/s", least));
  }
  const std::string mask = lower_case(variable("NCCL_TESTS_SPLIT_MASK"));
  const std::string expression = mask.empty() ? variable("NCCL_TESTS_SPLIT")
                                              : (mask.starts_with("0x") ? "AND " : "AND 0x") + mask;
  if (expression.empty()) return;
  try {
    const Split split(expression);
    // nccl-tests splits processes, and with -g or -t it has only one.
    const auto groups = split.groups(launcher_tasks());
    if (groups.size() == 1 || settings.gpus * settings.threads > 1) return;
    settings.split = split;
    command.set("split", expression);
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("NCCL_TESTS_SPLIT{}: {}", mask.empty() ? "" : "_MASK", error.what()));
  }
}

MakeDisplay translate_nccl(ToolCommand& command) {
  constexpr std::uint64_t kMostGpus = 1024;
  constexpr std::uint64_t kMostGraphLaunches = 1'000'000;
  command.refuse_operands();
  const std::string operation = command.program().substr(0, command.program().rfind("_perf"));
  if (command.number('c', 1) > 1) throw command.refusal('c', "use -c 1, which checks every size");
  NcclSettings settings{.collective = find_collective(Library::nccl, operation),
                        .threads = command.number('t', 1, 1, kMostGpus),
                        .gpus = command.number('g', 1, 1, kMostGpus),
                        .warm_up = command.number('w', 1),
                        .iterations = command.number('n', 20, 1),
                        .aggregated = command.number('m', 1, 1),
                        .graph_launches = command.number('G', 0, 0, kMostGraphLaunches),
                        .over_ranks = static_cast<OverRanks>(command.number('a', 1, 0, 3)),
                        .json_file = command.text('J', "")};
  set_nccl_sizes(command, settings);
  read_nccl_tests_variables(command, settings);
  set_nccl_ranks(command, settings);
  set_nccl_calls(command, settings);
  command.set("benchmark_filter", fmt::format("^nccl/{}/", operation));
  set_nccl_operands(command);
  set_nccl_pace(command, settings);
  command.set("validate", command.number('c', 1) == 1 ? "true" : "false", 'c');
  command.set("rank_time", settings.over_ranks == OverRanks::most ? "max" : "mean");
  return ToolTable::make<NcclTable>(command, settings);
}

}  // namespace

Tool nccl_tests() {
  Tool tool{{}, kNcclFlags, "-b 8 -e 1G -f 2 -g 1", translate_nccl};
  for (const Collective& collective : collectives(Library::nccl)) {
    for (const char* suffix : {"", "_mpi"})
      tool.programs.push_back(fmt::format("{}_perf{}", collective.name, suffix));
  }
  return tool;
}

}  // namespace assay::compat
