#include "bench/compat/nccl_table.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/files.h"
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
  // The headline of a split is its slowest group's, but nccl-tests takes the mean over all.
  if (over_ranks == OverRanks::mean && !row.groups.empty())
    return reduce(Reduce::mean, row.rank_times_ns);
  return over_ranks == OverRanks::least ? std::ranges::min(row.rank_times_ns) : row.time_ns;
}

// The result holds no process ids, but scripts count on the column.
std::string device_lines(const Result& result, const NcclSettings& settings) {
  std::string text = "#\n# Using devices\n";
  for (const RankInfo& rank : result.ranks) {
    if (!rank.device) continue;
    text += fmt::format("#  Rank {:2} Group {:2} Pid      0 on {:>10} device {:2} [{}] {}\n",
                        rank.rank, settings.group_of(rank.rank), printable(rank.host), *rank.device,
                        fact_of(rank.facts, "bus_id"), fact_of(rank.facts, "device_name"));
  }
  return text;
}

std::string half_text(const std::optional<NcclHalf>& half) {
  if (!half) return fmt::format(kHalfCells, "nan", "nan", "nan", "N/A");
  return fmt::format(kHalfCells, half->time_us ? fitted(*half->time_us, 7) : "nan",
                     fitted(half->algbw, 6), fitted(half->busbw, 6),
                     half->wrong ? std::to_string(*half->wrong) : "N/A");
}

std::string name_in_place(CaseName name) {
  for (auto& [key, value] : name.keys) {
    if (key == "place") value = "in";
  }
  return name.str();
}

std::string column_titles() {
  const auto line = [&](const std::string& work, const std::string& half) {
    return fmt::format("#{}{}{}\n", work.substr(1), half, half);
  };
  return fmt::format("#\n#{:>74}{:>31}\n", "out-of-place", "in-place") +
         line(fmt::format(kWorkCells, "size", "count", "type", "redop", "root"),
              fmt::format(kHalfCells, "time", "algbw", "busbw", "#wrong")) +
         line(fmt::format(kWorkCells, "(B)", "(elements)", "", "", ""),
              fmt::format(kHalfCells, "(us)", "(GB/s)", "(GB/s)", ""));
}

}  // namespace

NcclTable::NcclTable(Print print, std::string command_line, NcclSettings settings)
    : ToolTable(std::move(print), std::move(command_line)), settings_(std::move(settings)) {}

std::string NcclTable::head(const Result& result, const std::vector<CaseName>& cases) {
  std::ranges::copy_if(cases, std::back_inserter(cycle_),
                       [](const CaseName& name) { return name.value("place") == "out"; });
  group_size_ = static_cast<int>(std::ranges::count_if(result.ranks, [&](const RankInfo& rank) {
    return settings_.group_of(rank.rank) == settings_.group_of(0);
  }));
  if (!settings_.json_file.empty())  // so that an earlier pass does not outlive this run
    write_file(settings_.json_file, nccl_tests_json(result, settings_, {}, std::nullopt));
  // --benchmark_min_time may have taken the place of -n.
  std::string iterations = planned_iterations(result).value_or("auto");
  if (settings_.graph_launches > 0) iterations = std::to_string(settings_.iterations);
  const NcclSweep& sweep = settings_.sweep;
  return fmt::format(
             "# Collective test starting: {}_perf\n"
             "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} iters: "
             "{} "
             "agg iters: {} validation: {:d} graph: {}\n",
             settings_.collective->name, settings_.threads, settings_.gpus, sweep.first, sweep.last,
             sweep.step, sweep.multiplies ? "factor" : "bytes", settings_.warm_up, iterations,
             settings_.aggregated, result.checked, settings_.graph_launches) +
         device_lines(result, settings_) + column_titles();
}

std::string NcclTable::body(const CaseName& name, const Outcome& outcome) {
  if (waiting_.empty()) {  // the first cycle of -N, or another
    waiting_ = cycle_;
    outcomes_.clear();
  }
  outcomes_[name.str()] = outcome;
  std::string text;
  while (!waiting_.empty() && outcomes_.contains(waiting_.front().str()) &&
         outcomes_.contains(name_in_place(waiting_.front()))) {
    text += line(waiting_.front());
    waiting_.pop_front();
  }
  return text;
}

// A health check takes the footer for a finished run, so an incomplete one must have none.
std::string NcclTable::foot(const Result& result, ExitCode code) {
  constexpr double kShareOfLeast = 0.9;  // as in nccl-tests
  std::string text;
  for (const CaseName& name : waiting_) text += line(name);
  std::optional<NcclFooter> footer;
  if (code == ExitCode::passed || wrong_cases_ > 0) {
    footer = {wrong_cases_, bus_total_ / static_cast<double>(shown_cases_)};
    const char* verdict = "";
    if (settings_.least_busbw) {
      const bool fast_enough = footer->average_busbw >= kShareOfLeast * *settings_.least_busbw;
      footer->fast_enough = fast_enough;
      verdict = fast_enough ? "OK" : "FAILED";
      if (!fast_enough) own_code_ = ExitCode::bad_verdict;
    }
    text += fmt::format(
        "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n"
        "# Collective test concluded: {}_perf\n",
        wrong_cases_, wrong_cases_ == 0 ? "OK" : "FAILED", footer->average_busbw, verdict,
        settings_.collective->name);
  }
  try {
    if (!settings_.json_file.empty())
      write_file(settings_.json_file, nccl_tests_json(result, settings_, lines_, footer));
  } catch (const WriteError& error) {
    own_code_ = worse(own_code_, ExitCode::incomplete);
    text += fmt::format("# Assay: {}\n", printable(error.what()));
  }
  return text;
}

std::string NcclTable::line(const CaseName& name) {
  const Collective& collective = *settings_.collective;
  const DataType type = name.data_type();
  const Extent extent = extent_of(collective, name.bytes(), type, group_size_);
  const auto* spelling = std::ranges::find(kNcclTypes, type, [](auto& t) { return t.second; });
  const NcclLine cells{
      extent.named_bytes,
      extent.count,
      std::string(spelling->first),
      std::string(name.value("op").value_or("none")),
      std::string(name.value("root").value_or(has_root(collective.flow) ? "0" : "-1")),
      half(outcomes_[name.str()]),
      half(outcomes_[name_in_place(name)])};
  if (!cells.out_of_place && !cells.in_place) return {};
  if (!settings_.json_file.empty()) lines_.push_back(cells);
  return fmt::format(kWorkCells, cells.bytes, cells.count, cells.type, cells.op, cells.root) +
         half_text(cells.out_of_place) + half_text(cells.in_place) + "\n";
}

std::optional<NcclHalf> NcclTable::half(const Outcome& outcome) {
  if (!outcome.has_cells()) return std::nullopt;
  ++shown_cases_;
  if (!outcome.row) {
    ++wrong_cases_;
    return NcclHalf{.wrong = outcome.wrong_elements};
  }
  const double time_ns = time_of(*outcome.row, settings_.over_ranks);
  const double faster = outcome.row->time_ns / time_ns;
  NcclHalf cells{time_ns / 1e3, faster * outcome.figure("algbw_GBps"),
                 faster * outcome.figure("busbw_GBps")};
  if (outcome.row->counters.contains("wrong")) cells.wrong = 0;
  bus_total_ += cells.busbw;
  return cells;
}

}  // namespace assay::compat
