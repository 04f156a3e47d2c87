#include "support/harness/report/console.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/lists.h"
#include "support/core/results/inference.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

constexpr int kRed = 31;
constexpr int kGreen = 32;
constexpr int kYellow = 33;
constexpr std::array<std::size_t, 4> kCellWidths{10, 13, 13, 8};
constexpr std::size_t kCellsAmongRanks = 3;
constexpr std::size_t kSkipsUnfolded = 3;

std::optional<double> figure(const Metrics& figures, const std::string& key) {
  const auto entry = figures.find(key);
  return entry == figures.end() ? std::nullopt : std::optional(entry->second);
}

// The row's rate under this prefix, in whichever unit it has.
std::string rate_text(const Row& row, const Metrics& figures, const std::string& prefix,
                      double scale = 1) {
  if (const auto rate = figure(figures, prefix + "TFLOPS")) {
    const char* unit = is_on_integers(row.run_name) ? "OPS" : "FLOPS";
    return *rate < 1 ? format_figure(1e3 * *rate * scale) + " G" + unit
                     : format_figure(*rate * scale) + " T" + unit;
  }
  auto rate = figure(figures, prefix + "GBps");
  if (!rate && prefix.empty()) rate = figure(figures, "algbw_GBps");
  if (!rate) return {};
  const double gigabytes = *rate * scale;
  return gigabytes < 0.1 ? format_figure(1e3 * gigabytes) + " MB/s"
                         : format_figure(gigabytes) + " GB/s";
}

std::string percent_text(std::optional<double> value) {
  return value ? fmt::format("{:.1f}%", *value) : "";
}

std::string troubles_of(const Row& row) {
  std::map<std::string, std::vector<int>> ranks_with;
  for (const Telemetry& telemetry : row.telemetry) {
    if (const auto reasons = abnormal_throttling(telemetry); !reasons.empty())
      ranks_with["throttled: " + join(reasons, ", ")].push_back(telemetry.rank);
    for (const char* key : {"ecc_corrected", "ecc_uncorrected", "pcie_replays"}) {
      if (figure(telemetry.figures, key).value_or(0) > 0) ranks_with[key].push_back(telemetry.rank);
    }
  }
  const auto with_ranks = [&](const auto& trouble) {
    if (row.rank_times_ns.empty()) return trouble.first;
    return fmt::format("{} (rank {})", trouble.first, number_ranges(trouble.second));
  };
  return join(transformed(ranks_with, with_ranks), "; ");
}

// "8 ranks: 3110 GB/s to 1550 GB/s, median 3102 GB/s; slowest: rank 3 (n7, GPU 3) at 1550 GB/s"
std::string console_spread(const std::vector<double>& times, std::string_view noun,
                           const std::function<std::string(std::size_t)>& figure_of,
                           const std::function<std::string(std::size_t)>& label) {
  constexpr double kOutlier = 1.1;
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return times[i]; });
  const std::size_t middle = order[order.size() / 2];
  const std::string text =
      fmt::format("{}: {} to {}, median {}", counted(times.size(), noun), figure_of(order.back()),
                  figure_of(order.front()), figure_of(middle));
  std::erase_if(order, [&](std::size_t i) { return times[i] <= kOutlier * times[middle]; });
  const auto named = [&](std::size_t i) { return label(i) + " at " + figure_of(i); };
  return order.empty() ? text : text + "; slowest: " + first_few(transformed(order, named));
}

bool has_ranks(const std::string& case_name) {
  return case_name.find("/ranks:") != std::string::npos;
}

bool communicates(const Row& row) {
  const Scope scope = row.description.value_or(Description{}).scope;
  return scope == Scope::job || scope == Scope::link;
}

}  // namespace

Console::Console(Print print, bool colour, std::string time_unit, std::string result_file)
    : print_(std::move(print)),
      colour_(colour),
      time_unit_(std::move(time_unit)),
      result_file_(std::move(result_file)) {}

void Console::begin(const Result& result, const std::vector<std::string>& case_names) {
  const std::size_t suffix = result.configuration.contains("benchmark_repetitions")
                                 ? std::string_view("_median").size()
                                 : 0;
  for (const std::string& name : case_names) {
    const std::size_t cells = has_ranks(name) ? kCellsAmongRanks : kCellWidths.size();
    const std::size_t room =
        kConsoleWidth - std::reduce(kCellWidths.begin(), kCellWidths.begin() + cells);
    std::size_t& width = name_widths_[has_ranks(name)];
    width = std::max(width, std::min(name.size() + suffix, room));
  }
  print_(console_header(result));
}

void Console::begin_table(const std::string& case_name) {
  const bool among_ranks = has_ranks(case_name);
  if (std::exchange(among_ranks_, among_ranks) == among_ranks) return;
  print_("\n");
  among_ranks ? print_line("Case", {"Time", "Rate", "Bus rate"})
              : print_line("Case", {"Time", "Rate", "Best rate", "Of peak"});
}

void Console::show(const Result& result, const std::vector<Row>& rows) {
  end_skips();
  for (const Row& row : rows) {
    begin_table(row.run_name);
    const bool in_detail = rows.size() == 1 || row.aggregate == "median";
    show_row(row, in_detail && row.groups.empty() ? spread_of_ranks(result, row) : "");
    if (!in_detail) continue;
    const std::string matrix = is_link_matrix(row) ? console_matrix(result, row) : "";
    matrix.empty() ? show_groups(row) : print_(matrix);
    print_text(printable(fact_or(row.details, "warning")), 2, kYellow);
    print_text(troubles_of(row), 2, kYellow);
  }
}

std::vector<std::string> Console::notes_on(const Row& row) const {
  const Metrics& counters = row.counters;
  std::vector<std::string> notes;
  std::vector<std::string> percentiles;
  for (int percent = 0; percent <= 100; ++percent) {
    if (const auto time = figure(counters, fmt::format("p{}_time", percent)))
      percentiles.push_back(fmt::format("p{} {}", percent, time_text(*time)));
  }
  if (!percentiles.empty()) notes.push_back(join(percentiles, ", "));
  if (const auto overlap = figure(counters, "overlap_pct"))
    notes.push_back("overlap " + percent_text(overlap));
  if (const std::string rate = rate_text(row, counters, "sustained_"); !rate.empty())
    notes.push_back("sustained " + rate);
  if (const auto coverage = figure(counters, "coverage_pct"))
    notes.push_back(percent_text(coverage) + " of memory");
  if (fact_or(row.details, "load") == "burst" && counters.contains("burst_TFLOPS"))
    notes.emplace_back("burst");
  for (const char* part : {"gemm", "collective"}) {
    if (const auto slowdown = figure(counters, fmt::format("{}_slowdown_pct", part)))
      notes.push_back(fmt::format("{} time {:+.0f}%", part, *slowdown));
  }
  if (row.details.contains("protocol"))
    notes.push_back(
        printable(fact_or(row.details, "algorithm") + " " + row.details.at("protocol")));
  if (const auto lost = figure(counters, "lost_packets"); lost > 0)
    notes.push_back(fmt::format("{} packets lost", *lost));
  for (const auto& [key, value] : counters) {  // only a plain benchmark has a CPU time
    if (counters.contains("cpu_time") &&
        (metric_named(key).key.empty() || key == "items_per_second"))
      notes.push_back(fmt::format("{}={:.4g}", printable(key), value));
  }
  if (row.details.contains("label")) notes.push_back(printable(row.details.at("label")));
  if (row.details.contains("cached")) notes.emplace_back("fits in cache");
  if (row.details.contains("unchecked")) notes.emplace_back("not checked");
  return notes;
}

void Console::show_row(const Row& row, const std::string& spread) {
  if (row.aggregate == "cv")
    return print_line(row_name(row), {fmt::format("{:.2f}%", 100 * row.time_ns)});
  const Metrics& counters = row.counters;
  const bool among_ranks = has_ranks(row.run_name);
  std::vector<std::string> notes = notes_on(row);
  if (!spread.empty()) notes.push_back(spread);
  print_line(row_name(row),
             {time_text(row.time_ns), rate_text(row, counters, ""),
              rate_text(row, counters, among_ranks ? "busbw_" : "best_"),
              among_ranks ? "" : percent_text(figure(counters, "peak_pct"))},
             join(notes, "; "));
}

std::string Console::spread_of_ranks(const Result& result, const Row& row) const {
  const std::vector<double>& times = row.rank_times_ns;
  if (times.empty()) return {};
  const auto own = [&](std::size_t rank) {
    const std::string rate =
        communicates(row) ? "" : rate_text(row, row.counters, "", row.time_ns / times[rank]);
    return rate.empty() ? time_text(times[rank]) : rate;
  };
  const auto label = [&](std::size_t rank) { return rank_label(result, static_cast<int>(rank)); };
  return console_spread(times, "rank", own, label);
}

void Console::show_groups(const Row& row) {
  if (row.groups.empty()) return;
  const std::vector<double> times = transformed(row.groups, &GroupFigure::time_ns);
  const auto own = [&](std::size_t i) {
    const std::string rate = rate_text(row, row.groups[i].counters, "");
    return rate.empty() ? time_text(times[i]) : rate;
  };
  const auto label = [&](std::size_t i) { return "ranks " + number_ranges(row.groups[i].ranks); };
  print_text(console_spread(times, "group", own, label), 2);
}

void Console::show(const Result& /*result*/, const Failure& failure) {
  end_skips();
  begin_table(failure.name);
  print_line(failure.name, {},
             fmt::format("{}: {}", failure.kind == Failure::Kind::wrong ? "WRONG DATA" : "ERROR",
                         printable(failure.reason)),
             kRed);
}

void Console::show(const Result& /*result*/, const Skipped& skipped) {
  if (skipped.reason != skip_reason_) end_skips();
  skip_reason_ = skipped.reason;
  if (++skips_folded_ > kSkipsUnfolded) return;
  begin_table(skipped.name);
  print_line(skipped.name, {}, "unavailable: " + printable(skipped.reason), kYellow);
}

void Console::end_skips() {
  if (skips_folded_ > kSkipsUnfolded)
    print_(fmt::format("  and {} more for the same reason\n", skips_folded_ - kSkipsUnfolded));
  skips_folded_ = 0;
  skip_reason_.clear();
}

void Console::end(const Result& result, const Verdict& verdict) {
  end_skips();
  print_("\n");
  if (const std::string used = fact_or(result.environment, "nccl_transport", "none");
      !used.starts_with("none")) {
    const std::string direct = fact_or(result.environment, "nccl_gpudirect");
    print_(fmt::format("NCCL used {}{}.\n", printable(used),
                       direct.empty() ? "" : ", with GPUDirect " + printable(direct)));
  }
  std::map<std::pair<Suspect::Kind, std::vector<int>>, std::vector<const Suspect*>> findings;
  for (const Suspect& suspect : result.suspects)
    findings[{suspect.kind, suspect.ranks}].push_back(&suspect);
  for (const auto& [who, all] : findings) {
    print_text(fmt::format("Suspect: {} (in {})", printable(all.front()->reason),
                           counted(all.size(), "case")),
               0);
  }
  if (findings.empty() && result.complete && result.configuration.contains("groups")) {
    const auto has_several = [](const Row& row) { return row.groups.size() > 1; };
    print_(std::any_of(result.rows.begin(), result.rows.end(), has_several)
               ? "No group stands out.\n"
               : "There is no second group to compare with.\n");
  }
  // PASSED is about wrong data alone, which a newcomer would not guess.
  const bool passed = verdict.code == ExitCode::passed;
  const std::string next =
      result_file_.empty() ? ". To judge speed and health, give a --benchmark_out to assay check"
                           : ". To judge speed and health: assay check " + printable(result_file_);
  print_text(verdict.line + (passed && result.plain.empty() ? next : ""), 0,
             passed ? kGreen : kRed);
}

std::string Console::painted(const std::string& text, int colour) const {
  return colour_ && colour != 0 ? fmt::format("\033[{}m{}\033[0m", colour, text) : text;
}

std::string Console::time_text(double nanoseconds) const {
  if (time_unit_.empty()) return format_time(nanoseconds);
  const std::map<std::string, double> scales{{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  return format_figure(nanoseconds / scales.at(time_unit_)) + " " + time_unit_;
}

void Console::print_line(const std::string& label, const std::vector<std::string>& cells,
                         const std::string& notes, int colour) {
  const std::size_t width = name_widths_[among_ranks_.value_or(false)];
  std::string line = printable(label);
  if (label.size() > width && !cells.empty()) print_(std::exchange(line, "") + "\n");
  line.resize(std::max(width, line.size()), ' ');
  for (std::size_t i = 0; i < cells.size(); ++i)
    line += fmt::format(" {:>{}}", cells[i], kCellWidths.at(i) - 1);
  if (!notes.empty() && line.size() + 2 + notes.size() <= kConsoleWidth)
    return print_(line + "  " + painted(notes, colour) + "\n");
  print_(line.erase(line.find_last_not_of(' ') + 1) + "\n");
  print_text(notes, 2, colour);
}

void Console::print_text(const std::string& text, std::size_t indent, int colour) {
  if (text.empty()) return;
  std::string lines = wrapped(text, kConsoleWidth, indent);
  lines.pop_back();
  print_(painted(lines, colour) + "\n");
}

}  // namespace assay
