#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "bench/compat/tool_table.h"
#include "support/comm/launcher.h"
#include "support/core/collectives/collective.h"
#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/harness/cli/options.h"

namespace assay::compat {
namespace {

constexpr auto kOsuFlags = std::to_array<ToolFlag>({
    {'m', "message-size", "[MIN:]MAX", "Bytes, doubled at each step"},
    {'i', "iterations", "N", "Timed, for each size. Default: as many as take 0.1 s"},
    {'x', "warmup", "N", "Untimed iterations before them, at least"},
    {'f', "full", "", "Show the least and most over ranks, and the iterations"},
    {'c', "validation", "", "Show the result of the check, which is always made"},
    {'d', "accelerator", "cuda|rocm", "Keep the buffers on the GPU"},
    {'T', "type", "TYPE", "mpi_char, mpi_int, mpi_float, or all three; mpi_double"},
    {'l', "in-place", "", "Use MPI_IN_PLACE"},
    {'k', "root-rank", "fixed:RANK", "The root. Default: 0"},
    {'W', "window-size", "N", "", "the window is always 64 messages", "64"},
    {'b', "buffer-num", "N", "", "a window lands in one buffer, as with -b single", "single"},
    {'M', "mem-limit", "BYTES", "Leave out the sizes whose largest buffer is over this"},
    {'u', "validation-warmup", "N", "", "use -x, as the check follows the timed calls"},
    {'z', "tail-lat", "[=LIST]", "Percentiles of single calls. Default: 50,90,99"},
    {'G', "graph", "KIND", "", "use --benchmark_out=FILE, then assay report"},
});

// The osu_xccl_ programs, which run the NCCL collective of the same flow.
constexpr std::array kXccl{"allgather", "allreduce", "alltoall",
                           "bcast",     "reduce",    "reduce_scatter"};

constexpr auto kOsuTypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"MPI_CHAR", DataType::i8},
                                                          {"MPI_INT", DataType::i32},
                                                          {"MPI_FLOAT", DataType::f32},
                                                          {"MPI_DOUBLE", DataType::f64}});

struct OsuSettings {
  std::string program;
  std::string operation;
  const Collective* collective = nullptr;  // null for point to point
  bool full = false;
  bool validation = false;
  std::vector<int> percentiles{};
  std::uint64_t blocks = 1;  // in a case's bytes: NCCL's cases count all ranks', and OSU one's

  bool uses_nccl() const { return collective != nullptr && collective->library == Library::nccl; }
  bool is_rate() const { return operation.find("bw") != std::string::npos; }
};

std::string test_title(const OsuSettings& settings) {
  const std::map<std::string, std::string> irregular{
      {"latency", "Latency"},
      {"bw", "Bandwidth"},
      {"bibw", "Bi-Directional Bandwidth"},
      {"mbw_mr", "Multiple Bandwidth / Message Rate"},
      {"bcast", "Broadcast Latency"},
      {"alltoall", "All-to-All Personalized Exchange Latency"},
      {"alltoallv", "All-to-Allv Personalized Exchange Latency"}};
  if (irregular.contains(settings.operation)) return irregular.at(settings.operation);
  const bool nonblocking = settings.collective->form == Form::nonblocking;
  const std::string word = settings.operation.substr(nonblocking ? 1 : 0);
  return fmt::format("{}{}{} Latency", nonblocking ? "Non-blocking " : "",
                     upper_case(word.substr(0, 1)), word.substr(1));
}

// One table for each data type.
class OsuTable final : public ToolTable {
 public:
  explicit OsuTable(OsuSettings settings) : settings_(std::move(settings)) {}

 private:
  using Cell = std::pair<std::string, std::string>;  // under its title

  std::string head(const Result& result, const std::vector<CaseName>& cases) override {
    const std::string& where = cases.at(0).where;
    std::string text =
        fmt::format("\n# OSU {}{} {} Test\n", settings_.uses_nccl() ? "NCCL" : "MPI",
                    where == "host" ? "" : "-" + upper_case(where), test_title(settings_));
    if (settings_.operation == "mbw_mr")
      text += fmt::format("# [ pairs: {} ] [ window size: 64 ]\n", result.ranks.size() / 2);
    return text;
  }

  std::string body(const CaseName& name, const Outcome& outcome) override {
    if (!outcome.has_cells()) return {};
    auto bytes = name.number("bytes");
    if (bytes) *bytes /= settings_.blocks;
    std::string titles = bytes ? "# Size    " : "#";
    std::string line = bytes ? fmt::format("{:<10}", *bytes) : " ";
    for (const auto& [title, value] : cells(outcome)) {
      const int width = titles.size() == 1 ? 15 : 17;
      titles += fmt::format(" {:>{}}", title, width);
      line += fmt::format(" {:>{}}", value, width);
    }
    std::string text;
    if (std::exchange(type_, name.type) != name.type) {
      for (const auto& [spelling, type] : kOsuTypes) {
        if (name_of(type) == name.type) text += fmt::format("# Datatype: {}.\n", spelling);
      }
      text += titles + "\n";
    }
    // Wrong data has no time, and its zeros must not appear without a Fail beside them.
    if (outcome.row || settings_.validation) text += line + "\n";
    if (outcome.row) return text;
    return text + fmt::format("DATA VALIDATION ERROR: {} found wrong data on message size {}.\n",
                              settings_.program, bytes.value_or(0));
  }

  std::vector<Cell> cells(const Outcome& outcome) const {
    const Row row = outcome.row.value_or(Row{.iterations = 0});
    const std::vector<double> times =
        row.rank_times_ns.empty() ? std::vector{row.time_ns} : row.rank_times_ns;
    std::vector<Cell> cells;
    const auto add = [&](std::string title, double value) {
      cells.emplace_back(std::move(title), fmt::format("{:.2f}", value));
    };
    const auto add_spread = [&](std::string_view of) {
      if (!settings_.full) return;
      add(fmt::format("Min {}(us)", of), std::ranges::min(times) / 1e3);
      add(fmt::format("Max {}(us)", of), std::ranges::max(times) / 1e3);
    };
    const double time_us = row.time_ns / 1e3;
    if (settings_.operation == "mbw_mr") {
      add("MB/s", outcome.figure("GBps") * 1e3);
      add("Messages/s", outcome.figure("messages_per_second"));
    } else if (settings_.is_rate()) {
      add("Bandwidth (MB/s)", outcome.figure("GBps") * 1e3);
    } else if (settings_.collective != nullptr && settings_.collective->form == Form::nonblocking) {
      // The computation lasts as long as the call alone does, and hides this share of it.
      const double overlap = outcome.figure("overlap_pct");
      add("Overall(us)", time_us * (2 - overlap / 100));
      add("Compute(us)", time_us);
      add("Pure Comm.(us)", time_us);
      add("Overlap(%)", overlap);
      add_spread("Comm.");
    } else {
      add("Avg Latency(us)", time_us);
      add_spread("Latency");
    }
    if (settings_.full) cells.emplace_back("Iterations", std::to_string(row.iterations));
    if (settings_.validation) cells.emplace_back("Validation", outcome.row ? "Pass" : "Fail");
    for (const int percent : settings_.percentiles) {
      const bool rate = settings_.is_rate();  // a high rate is a short time
      const double time = outcome.figure(fmt::format("p{}_time", rate ? 100 - percent : percent));
      const double megabytes = time > 0 ? outcome.figure("GBps") * 1e3 * row.time_ns / time : 0;
      add(fmt::format("P{} Tail {}", percent, rate ? "BW(MB/s)" : "Lat(us)"),
          rate ? megabytes : time / 1e3);
    }
    return cells;
  }

  OsuSettings settings_;
  std::string type_;  // of the table so far
};

std::vector<DataType> osu_types(const ToolCommand& command, const Collective* collective) {
  if (collective != nullptr && collective->library == Library::nccl) {
    command.refuse_any("T", "reductions are of floats here, and the rest of bytes");
    return {reduces(collective->flow) ? DataType::f32 : DataType::i8};
  }
  const std::string given = lower_case(command.text('T', "mpi_char"));
  if (collective == nullptr && given != "mpi_char")
    throw command.refusal('T', "messages between two ranks are bytes, so use -T mpi_char");
  if (given == "all") return {DataType::i8, DataType::i32, DataType::f32};
  for (const auto& [name, type] : kOsuTypes) {
    if (lower_case(name) == given) return {type};
  }
  throw command.refusal('T', "use mpi_char, mpi_int, mpi_float, mpi_double or all");
}

void set_osu_messages(ToolCommand& command, const OsuSettings& settings) {
  const Collective* collective = settings.collective;
  const std::vector<DataType> types = osu_types(command, collective);
  const auto named = [](DataType type) { return std::string(name_of(type)); };
  command.set("types", join(transformed(types, named), ","));
  // The catalogue has OSU's sizes for MPI.
  if (!command.has('m') && !command.has('M') && !settings.uses_nccl()) return;

  const std::string range = command.text('m', "");
  const auto ends = split(range, ':');
  const auto bytes = [&](std::string_view text, std::uint64_t otherwise) {
    const auto value = text.empty() ? otherwise : parse_number<std::uint64_t>(text);
    if (!value || ends.size() > 2) throw command.refusal('m', "give [MIN:]MAX in plain bytes");
    return *value;
  };
  std::uint64_t first = std::max<std::uint64_t>(bytes(ends.size() == 2 ? ends[0] : "", 1), 1);
  while (first < size_of(types.front())) first *= 2;
  std::uint64_t last = bytes(ends.back(), collective == nullptr ? 4 * kMiB : kMiB);
  if (first > last) throw command.refusal('m', fmt::format("give a MAX of {} or more", first));
  const bool per_rank =
      collective != nullptr && has_blocks(collective->flow) && !reduces(collective->flow);
  const auto blocks = static_cast<std::uint64_t>(per_rank ? launcher_tasks() : 1);
  if (command.has('M')) last = std::min(last, command.number('M', 0, 1) / blocks);
  if (first > last) throw command.refusal('M', fmt::format("give {} or more", first * blocks));
  command.set("sizes", fmt::format("{}:{}", first * settings.blocks, last * settings.blocks));
}

// Two letters may say where the senders and the receivers keep their buffers.
void set_osu_memory(ToolCommand& command, const OsuSettings& settings) {
  const std::string vendor = command.text('d', "cuda");
  if (vendor != "cuda" && vendor != "rocm") throw command.refusal('d', "use -d cuda or -d rocm");
  const std::vector<std::string>& sides = command.operands();
  const auto is_side = [](const std::string& side) { return side == "D" || side == "H"; };
  const auto refusal = [&](const char* instead) {
    return UsageError(fmt::format("'{}' is not supported as {}: use {}", join(sides, " "),
                                  command.program(), instead));
  };
  if (!sides.empty() && (sides.size() != 2 || !std::ranges::all_of(sides, is_side)))
    throw refusal("D D, D H, H D or H H");
  if (settings.collective != nullptr && !sides.empty() &&
      (sides[0] != sides[1] || (settings.uses_nccl() && sides[0] == "H")))
    throw refusal(settings.uses_nccl() ? "D D" : "D D or H H");
  if (settings.uses_nccl()) return;
  const bool sends = launcher_rank() < std::max(1, launcher_tasks() / 2);
  const bool on_gpu = sides.empty() ? command.has('d') : sides[sends ? 0 : 1] == "D";
  command.set("memory", on_gpu ? vendor : "host", 'd');
}

void set_osu_call(ToolCommand& command, const OsuSettings& settings) {
  const Collective* collective = settings.collective;
  const bool has_places = collective != nullptr && collective->in_place && collective->out_of_place;
  if (!has_places) command.refuse_any("l", "this call has no in-place form");
  if (collective == nullptr || !has_root(collective->flow))
    command.refuse_any("k", "this call has no root");
  const std::string root = command.text('k', "fixed:0");
  if (!root.starts_with("fixed:") || !parse_number<unsigned>(root.substr(root.find(':') + 1)))
    throw command.refusal('k', "use -k fixed:RANK, or run assay_bench --root=all");
  command.set("root", root.substr(root.find(':') + 1));
  const bool in_place = command.has('l') || settings.operation == "bcast";
  const char* place = in_place ? ".*/place:in/" : ".*/place:out/";
  if (settings.uses_nccl()) {
    command.set("benchmark_filter", fmt::format("^nccl/{}/{}", collective->name, place));
    command.set("ops", "sum");
    command.set("blocking", "3");  // OSU times each call alone
    return;
  }
  command.set("benchmark_filter",
              fmt::format("^mpi/{}/{}", settings.operation, has_places ? place : ""));
}

OsuSettings osu_settings(const ToolCommand& command) {
  OsuSettings settings{
      .program = command.program(), .full = command.has('f'), .validation = command.has('c')};
  const bool xccl = command.program().starts_with("osu_xccl_");
  settings.operation =
      command.program().substr(std::string_view(xccl ? "osu_xccl_" : "osu_").size());
  settings.collective = find_collective(Library::mpi, settings.operation);
  if (xccl) {
    const Flow flow = settings.collective->flow;
    settings.collective = &*std::ranges::find(collectives(Library::nccl), flow, &Collective::flow);
    if (has_blocks(flow) && !reduces(flow)) settings.blocks = launcher_tasks();
  }
  if (const std::string list = command.text('z', ""); command.has('z'))
    settings.percentiles = parse_percentiles(list.empty() ? "50,90,99" : list);
  return settings;
}

MakeDisplay translate_osu(ToolCommand& command) {
  const OsuSettings settings = osu_settings(command);
  const std::string& operation = settings.operation;
  if (settings.collective == nullptr && operation != "mbw_mr" && launcher_tasks() > 2) {
    throw UsageError(fmt::format(
        "{} needs exactly 2 ranks: for more, run assay_bench --groups=pairs", command.program()));
  }
  if (operation == "barrier") command.refuse_any("mMcdT", "a barrier moves no data");
  set_osu_call(command, settings);
  set_osu_messages(command, settings);
  set_osu_memory(command, settings);
  const auto of_time = [&](int percent) {  // a high rate is a short time
    return std::to_string(settings.is_rate() ? 100 - percent : percent);
  };
  if (!settings.percentiles.empty())
    command.set("percentile_list", join(transformed(settings.percentiles, of_time), ","));
  if (command.has('i'))
    command.set("benchmark_min_time", fmt::format("{}x", command.number('i', 0, 1)), 'i');
  command.set("warmup", std::to_string(command.number('x', 0)));
  command.set("validate", "true", 'c');
  command.set("rank_time", "mean");
  return ToolTable::make<OsuTable>(command, settings);
}

}  // namespace

Tool osu() {
  Tool tool{{"osu_latency", "osu_bw", "osu_bibw", "osu_mbw_mr"},
            kOsuFlags,
            "-i 1000 -x 100",
            translate_osu};
  for (const char* name : kXccl) tool.programs.push_back(fmt::format("osu_xccl_{}", name));
  for (const Collective& collective : collectives(Library::mpi))
    tool.programs.push_back(fmt::format("osu_{}", collective.name));
  return tool;
}

}  // namespace assay::compat
