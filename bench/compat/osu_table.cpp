#include "bench/compat/osu_table.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include <fmt/core.h>

namespace assay::compat {
namespace {

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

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

}  // namespace

OsuTable::OsuTable(Print print, std::string command_line, OsuSettings settings)
    : ToolTable(std::move(print), std::move(command_line)), settings_(std::move(settings)) {}

std::string OsuTable::head(const Result& result, const std::vector<CaseName>& cases) {
  const std::string& where = cases.at(0).where;
  std::string text =
      fmt::format("\n# OSU {}{} {} Test\n", settings_.uses_nccl() ? "NCCL" : "MPI",
                  where == "host" ? "" : "-" + upper_case(where), test_title(settings_));
  if (settings_.operation == "mbw_mr")
    text += fmt::format("# [ pairs: {} ] [ window size: 64 ]\n", result.ranks.size() / 2);
  return text;
}

std::string OsuTable::body(const CaseName& name, const Outcome& outcome) {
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

std::vector<OsuTable::Cell> OsuTable::cells(const Outcome& outcome) const {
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
    if (!settings_.is_rate()) {
      add(fmt::format("P{} Tail Lat(us)", percent),
          outcome.figure(fmt::format("p{}_time", percent)) / 1e3);
      continue;
    }
    const double time = outcome.figure(fmt::format("p{}_time", 100 - percent));
    add(fmt::format("P{} Tail BW(MB/s)", percent),
        time > 0 ? outcome.figure("GBps") * 1e3 * row.time_ns / time : 0);
  }
  return cells;
}

}  // namespace assay::compat
