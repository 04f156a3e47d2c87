#pragma once

#include <algorithm>
#include <deque>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "bench/compat/tool_table.h"
#include "support/core/collectives/collective.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/collectives/rounds.h"
#include "support/core/files.h"
#include "support/core/text.h"
#include "support/core/version.h"

namespace assay::compat {

enum class OverRanks { first, mean, least, most };  // numbered as -a has them

struct NcclSettings {
  const Collective* collective = nullptr;
  std::uint64_t first = 0;  // bytes
  std::uint64_t last = 0;
  std::uint64_t step = 0;
  bool multiplies = false;
  std::uint64_t threads = 1;
  std::uint64_t gpus = 1;
  std::uint64_t warm_up = 0;
  std::uint64_t iterations = 0;
  std::uint64_t aggregated = 1;
  std::uint64_t graph_launches = 0;
  OverRanks over_ranks = OverRanks::mean;
  std::string json_file;
  std::optional<double> least_busbw;
  std::optional<Split> split;

  std::uint32_t group_of(int rank) const { return split ? split->colour(rank) : 0; }
};

using Json = nlohmann::ordered_json;

inline constexpr const char* kWorkCells = "{:>12}  {:>12}  {:>8}  {:>6}  {:>6}";
inline constexpr const char* kHalfCells = "  {:>7}  {:>6}  {:>6}  {:>6}";

// Gives up decimals to keep its width.
inline std::string fitted(double value, std::size_t width) {
  for (int decimals = 2;; --decimals) {
    std::string text = fmt::format("{:.{}f}", value, decimals);
    if (text.size() <= width || decimals == 0) return text;
  }
}

inline double time_of(const Row& row, OverRanks over_ranks) {
  if (row.rank_times_ns.empty()) return row.time_ns;
  if (over_ranks == OverRanks::first) return row.rank_times_ns.front();
  // The headline of a split is its slowest group's, but nccl-tests takes the mean over all.
  if (over_ranks == OverRanks::mean && !row.groups.empty())
    return reduce(Reduce::mean, row.rank_times_ns);
  return over_ranks == OverRanks::least ? std::ranges::min(row.rank_times_ns) : row.time_ns;
}

// The result holds no process ids, but scripts count on the column.
inline std::string device_lines(const Result& result, const NcclSettings& settings) {
  std::string text = "#\n# Using devices\n";
  for (const RankInfo& rank : result.ranks) {
    if (!rank.device) continue;
    text += fmt::format("#  Rank {:2} Group {:2} Pid      0 on {:>10} device {:2} [{}] {}\n",
                        rank.rank, settings.group_of(rank.rank), printable(rank.host), *rank.device,
                        fact_of(rank.facts, "bus_id"), fact_of(rank.facts, "device_name"));
  }
  return text;
}

inline std::string half_text(const Json& half) {
  if (half.is_null()) return fmt::format(kHalfCells, "nan", "nan", "nan", "N/A");
  return fmt::format(kHalfCells, half["time"].is_null() ? "nan" : fitted(half["time"], 7),
                     fitted(half["alg_bw"], 6), fitted(half["bus_bw"], 6),
                     half["nwrong"].is_null() ? "N/A" : half["nwrong"].dump());
}

inline std::string name_in_place(const CaseName& name) {
  return replace_all(name.str(), "/place:out/", "/place:in/");
}

inline std::string column_titles() {
  const auto line = [&](const std::string& work, const std::string& half) {
    return fmt::format("#{}{}{}\n", work.substr(1), half, half);
  };
  return fmt::format("#\n#{:>74}{:>31}\n", "out-of-place", "in-place") +
         line(fmt::format(kWorkCells, "size", "count", "type", "redop", "root"),
              fmt::format(kHalfCells, "time", "algbw", "busbw", "#wrong")) +
         line(fmt::format(kWorkCells, "(B)", "(elements)", "", "", ""),
              fmt::format(kHalfCells, "(us)", "(GB/s)", "(GB/s)", ""));
}

inline Json config_json(const Result& result, const NcclSettings& settings) {
  Json devices = Json::array();
  for (const RankInfo& rank : result.ranks) {
    devices.push_back({{"rank", rank.rank},
                       {"group", settings.group_of(rank.rank)},
                       {"pid", 0},
                       {"hostname", rank.host},
                       {"device", rank.device.value_or(-1)},
                       {"device_hex", fact_or(rank.facts, "bus_id")},
                       {"device_info", fact_or(rank.facts, "device_name")}});
  }
  return {{"nthreads", settings.threads},
          {"ngpus", settings.gpus},
          {"minimum_bytes", settings.first},
          {"maximum_bytes", settings.last},
          {settings.multiplies ? "step_factor" : "step_bytes", settings.step},
          {"warmup_iters", settings.warm_up},
          {"iterations", settings.iterations},
          {"aggregated_iterations", settings.aggregated},
          {"validation", result.checked ? 1 : 0},
          {"graph", settings.graph_launches},
          {"blocking_collectives", result.configuration.contains("blocking")},
          {"devices", devices}};
}

// A line holds a size out of place and in place, so it waits until both have run.
class NcclTable final : public ToolTable {
 public:
  explicit NcclTable(NcclSettings settings) : settings_(std::move(settings)) {}
  ExitCode exit_code() const override { return own_code_; }

 private:
  std::string head(const Result& result, const std::vector<CaseName>& cases) override {
    std::ranges::copy_if(cases, std::back_inserter(cycle_),
                         [](const CaseName& name) { return name.value("place") == "out"; });
    group_size_ = static_cast<int>(std::ranges::count_if(result.ranks, [&](const RankInfo& rank) {
      return settings_.group_of(rank.rank) == settings_.group_of(0);
    }));
    write_json(result, {});  // so that an earlier pass does not outlive this run
    // --benchmark_min_time may have taken the place of -n.
    std::string iterations = planned_iterations(result).value_or("auto");
    if (settings_.graph_launches > 0) iterations = std::to_string(settings_.iterations);
    return fmt::format(
               "# Collective test starting: {}_perf\n"
               "# nThread {} nGpus {} minBytes {} maxBytes {} step: {}({}) warmup iters: {} "
               "iters: {} agg iters: {} validation: {:d} graph: {}\n",
               settings_.collective->name, settings_.threads, settings_.gpus, settings_.first,
               settings_.last, settings_.step, settings_.multiplies ? "factor" : "bytes",
               settings_.warm_up, iterations, settings_.aggregated, result.checked,
               settings_.graph_launches) +
           device_lines(result, settings_) + column_titles();
  }

  std::string body(const CaseName& name, const Outcome& outcome) override {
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
  std::string foot(const Result& result, ExitCode code) override {
    constexpr double kShareOfLeast = 0.9;  // as in nccl-tests
    std::string text;
    for (const CaseName& name : waiting_) text += line(name);
    Json footer;
    if (code == ExitCode::passed || wrong_cases_ > 0) {
      const double average = bus_total_ / static_cast<double>(shown_cases_);
      const auto least = settings_.least_busbw;
      const bool fast_enough = !least || average >= kShareOfLeast * *least;
      if (!fast_enough) own_code_ = ExitCode::bad_verdict;
      const char* verdict = fast_enough ? "OK" : "FAILED";
      footer["out_of_bounds"] = {{"count", wrong_cases_}, {"okay", wrong_cases_ == 0}};
      footer["average_bus_bandwidth"] = {{"bandwidth", average},
                                         {"okay", least ? Json(fast_enough) : Json("unchecked")}};
      text += fmt::format(
          "# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g} {}\n#\n"
          "# Collective test concluded: {}_perf\n",
          wrong_cases_, wrong_cases_ == 0 ? "OK" : "FAILED", average, least ? verdict : "",
          settings_.collective->name);
    }
    try {
      write_json(result, footer);
    } catch (const WriteError& error) {
      own_code_ = worse(own_code_, ExitCode::incomplete);
      text += fmt::format("# Assay: {}\n", printable(error.what()));
    }
    return text;
  }

  std::string line(const CaseName& name) {
    const Collective& collective = *settings_.collective;
    const Extent extent = extent_of(collective, name.bytes(), name.data_type(), group_size_);
    const auto* type =
        std::ranges::find(kNcclTypes, name.data_type(), [](auto& t) { return t.second; });
    const std::string_view op = name.value("op").value_or("none");
    const std::string_view root =
        name.value("root").value_or(has_root(collective.flow) ? "0" : "-1");
    const Json out_of_place = half(outcomes_[name.str()]);
    const Json in_place = half(outcomes_[name_in_place(name)]);
    if (out_of_place.is_null() && in_place.is_null()) return {};
    if (!settings_.json_file.empty()) {
      lines_.push_back({{"size", extent.named_bytes},
                        {"count", extent.count},
                        {"type", type->first},
                        {"redop", op},
                        {"root", root},
                        {"out_of_place", out_of_place},
                        {"in_place", in_place}});
    }
    return fmt::format(kWorkCells, extent.named_bytes, extent.count, type->first, op, root) +
           half_text(out_of_place) + half_text(in_place) + "\n";
  }

  // As -J has it. A half with wrong data has no time, and one that was not checked has no count.
  Json half(const Outcome& outcome) {
    if (!outcome.has_cells()) return nullptr;
    ++shown_cases_;
    if (!outcome.row) {
      ++wrong_cases_;
      return {
          {"time", nullptr}, {"alg_bw", 0.0}, {"bus_bw", 0.0}, {"nwrong", outcome.wrong_elements}};
    }
    const double time_ns = time_of(*outcome.row, settings_.over_ranks);
    const double faster = outcome.row->time_ns / time_ns;
    bus_total_ += faster * outcome.figure("busbw_GBps");
    return {{"time", time_ns / 1e3},
            {"alg_bw", faster * outcome.figure("algbw_GBps")},
            {"bus_bw", faster * outcome.figure("busbw_GBps")},
            {"nwrong", outcome.row->counters.contains("wrong") ? Json(0) : Json()}};
  }

  // The file of -J. As with the table, a run that did not finish has no footer.
  void write_json(const Result& result, const Json& footer) const {
    if (settings_.json_file.empty()) return;
    Json file{{"version", 1},
              {"assay_version", version()},
              {"start_time", fact_or(result.context.facts, "date")},
              {"config", config_json(result, settings_)},
              {"results", lines_}};
    if (!footer.is_null()) file.update(footer);
    file["errors"] = footer.is_null() ? Json::array({"the run did not finish"}) : Json::array();
    write_file(settings_.json_file,
               file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  }

  NcclSettings settings_;
  int group_size_ = 1;  // of rank 0's group
  std::deque<CaseName> cycle_;
  std::deque<CaseName> waiting_;
  std::map<std::string, Outcome> outcomes_;
  Json lines_ = Json::array();  // for -J
  ExitCode own_code_ = ExitCode::passed;
  std::uint64_t wrong_cases_ = 0;
  std::uint64_t shown_cases_ = 0;
  double bus_total_ = 0;
};

}  // namespace assay::compat
