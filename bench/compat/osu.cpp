#include <algorithm>

#include <fmt/core.h>

#include "bench/compat/osu_table.h"
#include "bench/compat/tool.h"
#include "support/comm/launcher.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/harness/cli/option_values.h"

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

// The osu_xccl_ programs, and the NCCL collective of each.
constexpr auto kXccl = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"allgather", "all_gather"},
     {"allreduce", "all_reduce"},
     {"alltoall", "alltoall"},
     {"bcast", "broadcast"},
     {"reduce", "reduce"},
     {"reduce_scatter", "reduce_scatter"}});

void refuse_any(const ToolCommand& command, std::string_view letters, std::string_view why) {
  for (const char letter : letters) {
    if (command.has(letter)) throw command.refusal(letter, fmt::format("leave it out: {}", why));
  }
}

std::vector<DataType> osu_types(const ToolCommand& command, const Collective* collective) {
  if (collective != nullptr && collective->library == Library::nccl) {
    refuse_any(command, "T", "reductions are of floats here, and the rest of bytes");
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
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const DataType type : types) names.emplace_back(name_of(type));
  command.set("types", join(names, ","));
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
  if (!sides.empty() && (sides.size() != 2 || !std::ranges::all_of(sides, is_side))) {
    throw UsageError(fmt::format("'{}' is not supported as {}: use D D, D H, H D or H H",
                                 join(sides, " "), command.program()));
  }
  if (settings.collective != nullptr && !sides.empty()) {
    if (sides[0] != sides[1] || (settings.uses_nccl() && sides[0] == "H")) {
      throw UsageError(fmt::format("'{}' is not supported as {}: use D D{}", join(sides, " "),
                                   command.program(), settings.uses_nccl() ? "" : " or H H"));
    }
  }
  if (settings.uses_nccl()) return;
  const bool sends = launcher_rank() < std::max(1, launcher_tasks() / 2);
  const bool on_gpu = sides.empty() ? command.has('d') : sides[sends ? 0 : 1] == "D";
  command.set("memory", on_gpu ? vendor : "host", 'd');
}

void set_osu_call(ToolCommand& command, const OsuSettings& settings) {
  const Collective* collective = settings.collective;
  const bool has_places = collective != nullptr && collective->in_place && collective->out_of_place;
  if (!has_places) refuse_any(command, "l", "this call has no in-place form");
  if (collective == nullptr || !has_root(collective->flow))
    refuse_any(command, "k", "this call has no root");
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
  for (const auto& [name, ours] : kXccl) {
    if (!xccl || name != settings.operation) continue;
    settings.collective = find_collective(Library::nccl, ours);
    if (name.starts_with("all") && name != "allreduce") settings.blocks = launcher_tasks();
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
  if (operation == "barrier") refuse_any(command, "mMcdT", "a barrier moves no data");
  set_osu_call(command, settings);
  set_osu_messages(command, settings);
  set_osu_memory(command, settings);
  std::vector<std::string> percentiles;
  percentiles.reserve(settings.percentiles.size());
  for (const int percent : settings.percentiles)  // a high rate is a short time
    percentiles.push_back(std::to_string(settings.is_rate() ? 100 - percent : percent));
  if (!percentiles.empty()) command.set("percentile_list", join(percentiles, ","));
  if (command.has('i'))
    command.set("benchmark_min_time", fmt::format("{}x", command.number('i', 0, 1)), 'i');
  command.set("warmup", std::to_string(command.number('x', 0)));
  command.set("validate", "true", 'c');
  command.set("rank_time", "mean");
  return [settings, line = command.line()](Display::Print print) {
    return std::make_unique<OsuTable>(std::move(print), line, settings);
  };
}

}  // namespace

Tool osu() {
  Tool tool{{"osu_latency", "osu_bw", "osu_bibw", "osu_mbw_mr"},
            kOsuFlags,
            "-i 1000 -x 100",
            translate_osu};
  for (const auto& names : kXccl) tool.programs.push_back(fmt::format("osu_xccl_{}", names.first));
  for (const Collective& collective : collectives(Library::mpi))
    tool.programs.push_back(fmt::format("osu_{}", collective.name));
  return tool;
}

}  // namespace assay::compat
