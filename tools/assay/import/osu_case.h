#pragma once

#include "support/core/collectives/collective.h"
#include "support/core/units.h"
#include "tools/assay/import/import_context.h"

namespace assay::logs {

struct OsuRow {
  std::uint64_t bytes = 0;
  Row figures;  // its time, iterations and counters
  std::optional<double> gbps;
  std::optional<bool> valid;
  int decimals = 0;
};

// One launch of an OSU program: what it says of itself above its rows, and how far it has got.
struct OsuRun {
  std::string family = "mpi";  // "osu" for the programs over other libraries
  std::string operation;       // the program's name without osu_
  std::string where = "host";
  std::string version;
  std::uint64_t first_line = 0;
  CommandLine command;
  std::string datatype;
  std::string buffers;  // sender's and receiver's, as "DH"
  std::optional<int> ranks;
  std::optional<std::uint64_t> window;
  std::optional<std::uint64_t> largest_so_far;  // each type of a run sweeps as far
  std::size_t tables = 0;
  bool awaits_table = true;
  bool cut_short = false;
};

inline constexpr std::uint64_t kUsualWindow = 64;

inline std::string type_named(std::string_view datatype) {
  const std::string name = lower_case(datatype);
  if (name == "mpi_char" || name == "mpi_signed_char") return "i8";
  if (name == "mpi_int") return "i32";
  if (name == "mpi_float") return "f32";
  if (name == "mpi_double") return "f64";
  return name.starts_with("mpi_") ? name : "";
}

inline std::string root_of(const CommandLine& command) {
  std::string root = lower_case(command.value('k', "root-rank").value_or("fixed:0"));
  if (root == "rotate") return root;
  Cursor at(root);
  const auto rank = at.take("fixed:") ? at.integer() : std::nullopt;
  return rank ? std::to_string(*rank) : kUnknown;
}

// The case of every row in one table, but for its size.
class OsuCase {
 public:
  OsuCase(const OsuRun& run, ImportContext& log) : run_(run) {
    // By the longest part of the name, so as to cover the variants that Assay does not run.
    const auto part = [&](const Collective& one) {
      return contains(run.operation, one.name) ? one.name.size() : 0;
    };
    const Collective nearest = std::ranges::max(collectives(Library::mpi), {}, part);
    if (part(nearest) > 0) flow_ = nearest.flow;
    ranks_ = ranks(log);
    const auto in_place = [](auto& flag) { return is_one_of(flag, {"-l", "--in-place"}); };
    parts_ = {.where = where(),
              .type = type(log),
              .place = std::ranges::any_of(run.command.arguments, in_place) ? "in" : "out",
              .root = root_of(run.command),
              .ranks = ranks_ ? std::to_string(*ranks_) : kUnknown};
  }

  std::string name(std::uint64_t bytes) const {
    CollectiveName parts = parts_;
    parts.bytes = bytes;
    CaseName name{"", run_.operation, parts.where, parts.type};
    name.with("bytes", bytes).with("ranks", parts.ranks);
    if (flow_)
      name = name_of({Library::mpi, run_.operation, *flow_, Form::plain, flow_ != Flow::broadcast},
                     parts);
    name.family = run_.family;
    const auto window = run_.window ? run_.window : run_.command.number('W', "window-size");
    if (window && window != kUsualWindow) name.with("window", *window);
    if (run_.command.value('D', "ddt")) name.with("derived", 1);
    return name.str();
  }

  Row row(OsuRow printed) const {
    const std::string& operation = run_.operation;
    Row row = std::move(printed.figures);
    row.run_name = name(printed.bytes);
    row.statistic =
        flow_ || operation == "multi_lat" ? statistic::kMeanOverRanks : statistic::kMean;
    auto bytes = static_cast<double>(printed.bytes);
    if (printed.gbps) {
      // The time of one message, or of one each way.
      if (contains(operation, "bibw")) bytes *= 2;
      row.time_ns = *printed.gbps > 0 ? bytes / *printed.gbps : 0;
      row.counters["GBps"] = *printed.gbps;
    }
    if (row.counters.contains("max_rank_time")) row.counters["mean_rank_time"] = row.time_ns;
    const Collective* collective = find_collective(Library::mpi, operation);
    if (row.counters.contains("compute_time")) {
      row.statistic = "mean with computation, mean over ranks";
    } else if (collective != nullptr && ranks_ && bytes > 0 && row.time_ns > 0) {
      const auto moved = extent_of(*collective, 1, DataType::i8, *ranks_).moved_bytes;
      const double algbw = bytes * static_cast<double>(moved) / row.time_ns;
      row.counters["algbw_GBps"] = algbw;
      row.counters["busbw_GBps"] = algbw * bus_factor(collective->flow, *ranks_);
    }
    return row;
  }

  // What the command line promises. Empty if the log does not have it.
  std::optional<std::uint64_t> largest_size() const {
    const CommandLine& command = run_.command;
    if (command.bare() || command.filtered || command.value('M', "mem-limit")) return std::nullopt;
    std::string_view range = command.value('m', "message-size").value_or("");
    range.remove_prefix(range.find(':') + 1);
    if (!range.empty()) return Cursor(range).integer();
    if (!flow_) return 4 * kMiB;
    // OSU shortens the sweep where the buffers of all ranks exceed its default limit.
    constexpr std::uint64_t kMemoryLimit = 512 * kMiB;
    if (!has_blocks(*flow_)) return kMiB;
    return ranks_ ? std::optional(std::min(kMiB, kMemoryLimit / *ranks_)) : std::nullopt;
  }

 private:
  std::string where() const {
    std::string buffers = run_.buffers;
    for (const std::string& word : run_.command.arguments) {
      const bool names_side = word.size() <= 2 && word.find_first_not_of("DHM") == kNowhere;
      if (names_side && run_.buffers.empty() && !flow_) buffers += word.substr(0, 1);
    }
    if (run_.command.parts_differ || (buffers.size() == 2 && buffers[0] != buffers[1])) {
      return "mixed";
    }
    if (buffers == "HH") return "host";
    if (buffers == "MM") return "managed";
    // Some programs print the same title whatever the buffers are.
    if (run_.where != "host") return run_.where;
    const std::string_view device = run_.command.value('d', "accelerator").value_or("");
    if (is_one_of(device, {"cuda", "rocm", "managed"})) return std::string(device);
    return buffers == "DD" ? kUnknown : "host";
  }

  std::string type(ImportContext& log) const {
    if (flow_ == Flow::barrier) return "none";
    std::string type = type_named(run_.datatype);
    if (type.empty()) type = type_named(run_.command.value('T', "type").value_or(""));
    if (!type.empty()) return type;
    // Before 7.1 each program had one type, and did not print it.
    const bool fixed = Cursor(run_.version).leading_number().value_or(Printed{}).value < 7.1;
    if (fixed && run_.operation != kUnknown) return flow_ && reduces(*flow_) ? "f32" : "i8";
    if (!log.hints.type.empty()) return log.hints.type;
    log.findings.warn(run_.first_line, "the data type is unknown; give it with --type");
    return kUnknown;
  }

  std::optional<int> ranks(ImportContext& log) const {
    const std::string& operation = run_.operation;
    const bool pair = !flow_ && !contains_any(operation, {"multi", "mbw"}) && operation != kUnknown;
    if (pair) return 2;  // these refuse any other count
    return log.rank_count(run_.first_line, run_.ranks ? run_.ranks : run_.command.processes);
  }

  OsuRun run_;
  std::optional<Flow> flow_;  // empty for point to point
  CollectiveName parts_;
  std::optional<int> ranks_;
};

}  // namespace assay::logs
