#include "bench/compat/nccl_table.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay::compat {
namespace {

constexpr const char* kWorkCells = "{:>12}  {:>12}  {:>8}  {:>6}  {:>6}";
constexpr const char* kHalfCells = "  {:>7}  {:>6}  {:>6}  {:>6}";

// Gives up decimals to keep its width.
std::string fitted(double value, std::size_t width) {
  for (int decimals = 2;; --decimals) {
    std::string text = fmt::format("{:.{}f}", value, decimals);
    if (text.size() <= width || decimals == 0) return text;
  }
}

double time_of(const Row& row, OverRanks over_ranks) {
  if (row.rank_times_ns.empty()) return row.time_ns;
  if (over_ranks == OverRanks::first) return row.rank_times_ns.front();
  return over_ranks == OverRanks::least ? std::ranges::min(row.rank_times_ns) : row.time_ns;
}

// The result holds no process ids, but scripts count on the column.
std::string device_lines(const Result& result) {
  std::string text = "#\n# Using devices\n";
  for (const RankInfo& rank : result.ranks) {
    if (!rank.device) continue;
    text += fmt::format("#  Rank {:2} Group  0 Pid      0 on {:>10} device {:2} [{}] {}\n",
                        rank.rank, printable(rank.host), *rank.device,
                        fact_of(rank.facts, "bus_id"), fact_of(rank.facts, "device_name"));
  }
  return text;
}

std::string column_titles(bool in_place) {
  const auto line = [&](const std::string& work, const std::string& half) {
    return fmt::format("#{}{}{}\n", work.substr(1), half, in_place ? half : "");
  };
  return fmt::format("#\n#{:>74}{}\n", "out-of-place",
                     in_place ? fmt::format("{:>31}", "in-place") : "") +
         line(fmt::format(kWorkCells, "size", "count", "type", "redop", "root"),
              fmt::format(kHalfCells, "time", "algbw", "busbw", "#wrong")) +
         line(fmt::format(kWorkCells, "(B)", "(elements)", "", "", ""),
              fmt::format(kHalfCells, "(us)", "(GB/s)", "(GB/s)", ""));
}

}  // namespace

NcclTable::NcclTable(Print print, std::string command_line, NcclSettings settings)
    : ToolTable(std::move(print), std::move(command_line)), settings_(std::move(settings)) {}

std::string NcclTable::head(const Result& result, const std::vector<CaseName>& cases) {
  std::ranges::copy_if(cases, std::back_inserter(waiting_),
                       [](const CaseName& name) { return name.value("place") == "out"; });
  // --benchmark_min_time may have taken the place of -n.
  std::string iterations = planned_iterations(result).value_or("auto");
  if (settings_.graph_launches > 0) iterations = std::to_string(settings_.iterations);
  return fmt::format(
             "# Collective test starting: {}_perf\n"
             "# nThread 1 nGpus 1 {} warmup iters: {} iters: {} agg iters: 1 validation: {:d} "
             "graph: {}\n",
             settings_.collective->name, settings_.sweep, settings_.warm_up, iterations,
             result.checked, settings_.graph_launches) +
         device_lines(result) + column_titles(settings_.collective->in_place);
}

std::string NcclTable::body(const CaseName& name, const Outcome& outcome) {
  outcomes_[name.str()] = outcome;
  const auto ended = [&](const std::string& half) { return outcomes_.contains(half); };
  std::string text;
  while (!waiting_.empty() && std::ranges::all_of(halves_of(waiting_.front()), ended)) {
    text += line(waiting_.front());
    waiting_.pop_front();
  }
  return text;
}

// A health check takes the footer for a finished run, so an incomplete one must have none.
std::string NcclTable::foot(ExitCode code) {
  std::string text;
  for (const CaseName& name : waiting_) text += line(name);
  if (code != ExitCode::passed && wrong_cases_ == 0) return text;
  return text + fmt::format(
                    "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} \n#\n"
                    "# Collective test concluded: {}_perf\n",
                    wrong_cases_, wrong_cases_ == 0 ? "OK" : "FAILED",
                    bus_total_ / static_cast<double>(shown_cases_), settings_.collective->name);
}

std::vector<std::string> NcclTable::halves_of(CaseName name) const {
  std::vector<std::string> halves{name.str()};
  if (!settings_.collective->in_place) return halves;
  for (auto& [key, value] : name.keys) {
    if (key == "place") value = "in";
  }
  halves.push_back(name.str());
  return halves;
}

std::string NcclTable::line(const CaseName& name) {
  const std::vector<std::string> halves = halves_of(name);
  if (std::ranges::none_of(halves, [&](auto& half) { return outcomes_[half].has_cells(); }))
    return {};
  const Flow flow = settings_.collective->flow;
  const DataType type = data_type_named(name.type).value();
  const auto* spelling = std::ranges::find(kNcclTypes, type, [](auto& t) { return t.second; });
  const std::uint64_t bytes = name.number("bytes").value();
  const std::uint64_t blocks = has_blocks(flow) ? name.number("ranks").value() : 1;
  std::string text = fmt::format(kWorkCells, bytes, bytes / blocks / size_of(type), spelling->first,
                                 name.value("op").value_or("none"),
                                 name.value("root").value_or(has_root(flow) ? "0" : "-1"));
  for (const std::string& half : halves) text += cells(outcomes_[half]);
  return text + "\n";
}

std::string NcclTable::cells(const Outcome& outcome) {
  if (!outcome.has_cells()) return fmt::format(kHalfCells, "nan", "nan", "nan", "N/A");
  ++shown_cases_;
  if (!outcome.row) {
    ++wrong_cases_;
    return fmt::format(kHalfCells, "nan", "0.00", "0.00", outcome.wrong_elements);
  }
  const double time_ns = time_of(*outcome.row, settings_.over_ranks);
  const double faster = outcome.row->time_ns / time_ns;
  const double bus = faster * outcome.figure("busbw_GBps");
  bus_total_ += bus;
  return fmt::format(kHalfCells, fitted(time_ns / 1e3, 7),
                     fitted(faster * outcome.figure("algbw_GBps"), 6), fitted(bus, 6),
                     outcome.row->counters.contains("wrong") ? "0" : "N/A");
}

}  // namespace assay::compat
