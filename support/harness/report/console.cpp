#include "support/harness/report/console.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

constexpr int kRed = 31;
constexpr int kGreen = 32;
constexpr int kYellow = 33;
constexpr std::size_t kMostLinesBelow = 32;  // of ranks or groups; beyond that, the slowest
constexpr std::size_t kSkipsUnfolded = 3;

std::optional<double> figure(const Metrics& figures, const std::string& key) {
  const auto entry = figures.find(key);
  return entry == figures.end() ? std::nullopt : std::optional(entry->second);
}

// The row's rate under this prefix, in whichever unit it has.
std::string rate_text(const Metrics& figures, const std::string& prefix, double scale = 1) {
  if (const auto rate = figure(figures, prefix + "TFLOPS"))
    return *rate < 1 ? format_figure(1e3 * *rate * scale) + " GFLOPS"
                     : format_figure(*rate * scale) + " TFLOPS";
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
    for (const char* key :
         {"ecc_corrected", "ecc_uncorrected", "pcie_replays", "other_processes"}) {
      if (figure(telemetry.figures, key).value_or(0) > 0) ranks_with[key].push_back(telemetry.rank);
    }
  }
  std::vector<std::string> troubles;
  troubles.reserve(ranks_with.size());
  for (const auto& [trouble, ranks] : ranks_with) {
    troubles.push_back(row.rank_times_ns.empty()
                           ? trouble
                           : fmt::format("{} (rank {})", trouble, number_ranges(ranks)));
  }
  return join(troubles, "; ");
}

// All of them in order, or the slowest few of many.
std::vector<std::size_t> worth_showing(const std::vector<double>& times) {
  std::vector<std::size_t> indices(times.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (indices.size() > kMostLinesBelow) {
    std::stable_sort(indices.begin(), indices.end(),
                     [&](std::size_t a, std::size_t b) { return times[a] > times[b]; });
    indices.resize(kMostLinesBelow / 4);
  }
  return indices;
}

bool communicates(const Row& row) {
  const Scope scope = row.description.value_or(Description{}).scope;
  return scope == Scope::job || scope == Scope::link;
}

}  // namespace

Console::Console(Print print, bool colour, std::string time_unit)
    : print_(std::move(print)), colour_(colour), time_unit_(std::move(time_unit)) {}

void Console::begin(const Result& result, const std::vector<std::string>& case_names) {
  for (const std::string& name : case_names) name_width_ = std::max(name_width_, name.size());
  if (result.configuration.contains("benchmark_repetitions"))
    name_width_ += std::string_view("_median").size();
  print_(console_header(result) + "\n");
  print_line("Case", {"Time", "Rate", "Best rate", "Bus rate", "Of peak"});
}

void Console::show(const Result& result, const std::vector<Row>& rows) {
  end_skips();
  for (const Row& row : rows) {
    show_row(result, row);
    if (rows.size() > 1 && row.aggregate != "median") continue;
    if (!communicates(row)) show_ranks(result, row);
    const std::string matrix = is_link_matrix(row) ? console_matrix(result, row) : "";
    matrix.empty() ? show_groups(row) : print_(matrix);
  }
}

void Console::show_row(const Result& result, const Row& row) {
  if (row.aggregate == "cv")
    return print_line(row_name(row), {fmt::format("{:.2f}%", 100 * row.time_ns)});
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
  if (const std::string rate = rate_text(counters, "sustained_"); !rate.empty())
    notes.push_back("sustained " + rate);
  if (const auto coverage = figure(counters, "coverage_pct"))
    notes.push_back(percent_text(coverage) + " of the memory");
  if (fact_or(row.details, "load") == "burst" && counters.contains("burst_TFLOPS"))
    notes.emplace_back("burst");
  for (const char* part : {"gemm", "collective"}) {
    if (const auto slowdown = figure(counters, fmt::format("{}_slowdown_pct", part).c_str()))
      notes.push_back(fmt::format("{} time {:+.0f}%", part, *slowdown));
  }
  if (row.details.contains("protocol"))
    notes.push_back(
        printable(fact_or(row.details, "algorithm") + " " + row.details.at("protocol")));
  if (row.details.contains("cached")) notes.emplace_back("fits in cache");
  if (const auto& times = row.rank_times_ns;
      communicates(row) && !is_link_matrix(row) && !times.empty()) {
    const auto slowest =
        static_cast<int>(std::max_element(times.begin(), times.end()) - times.begin());
    notes.push_back(
        fmt::format("ranks {} / {} / {}, slowest {}", time_text(counters.at("min_rank_time")),
                    time_text(counters.at("mean_rank_time")),
                    time_text(counters.at("max_rank_time")), rank_label(result, slowest)));
  }
  if (const std::string warning = fact_or(row.details, "warning"); !warning.empty())
    notes.push_back(painted(printable(warning), kYellow));
  if (const std::string troubles = troubles_of(row); !troubles.empty())
    notes.push_back(painted(troubles, kYellow));
  print_line(row_name(row),
             {time_text(row.time_ns), rate_text(counters, ""), rate_text(counters, "best_"),
              rate_text(counters, "busbw_"), percent_text(figure(counters, "peak_pct"))},
             join(notes, "; "));
}

void Console::show_ranks(const Result& result, const Row& row) {
  for (const std::size_t rank : worth_showing(row.rank_times_ns)) {
    const double time = row.rank_times_ns[rank];
    print_line("  " + rank_label(result, static_cast<int>(rank)),
               {time_text(time), rate_text(row.counters, "", row.time_ns / time)});
  }
}

void Console::show_groups(const Row& row) {
  std::vector<double> times;
  times.reserve(row.groups.size());
  for (const GroupFigure& group : row.groups) times.push_back(group.time_ns);
  for (const std::size_t i : worth_showing(times)) {
    const GroupFigure& group = row.groups[i];
    print_line("  ranks " + number_ranges(group.ranks),
               {time_text(group.time_ns), rate_text(group.counters, ""),
                rate_text(group.counters, "best_"), rate_text(group.counters, "busbw_")});
  }
}

void Console::show(const Result& /*result*/, const Failure& failure) {
  end_skips();
  print_line(
      failure.name, {},
      painted(fmt::format("{}: {}", failure.kind == Failure::Kind::wrong ? "WRONG DATA" : "ERROR",
                          printable(failure.reason)),
              kRed));
}

void Console::show(const Result& /*result*/, const Skipped& skipped) {
  if (skipped.reason != skip_reason_) end_skips();
  skip_reason_ = skipped.reason;
  if (++skips_folded_ <= kSkipsUnfolded)
    print_line(skipped.name, {}, painted("unavailable: " + printable(skipped.reason), kYellow));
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
    print_(fmt::format("Suspect: {} (in {})\n", printable(all.front()->reason),
                       counted(all.size(), "case")));
  }
  if (findings.empty() && result.complete && result.configuration.contains("groups")) {
    const auto has_several = [](const Row& row) { return row.groups.size() > 1; };
    print_(std::any_of(result.rows.begin(), result.rows.end(), has_several)
               ? "No group stands out.\n"
               : "There is no second group to compare with.\n");
  }
  print_(painted(verdict.line, verdict.code == ExitCode::passed ? kGreen : kRed) + "\n");
}

std::string Console::painted(const std::string& text, int colour) const {
  return colour_ ? fmt::format("\033[{}m{}\033[0m", colour, text) : text;
}

std::string Console::time_text(double nanoseconds) const {
  if (time_unit_.empty()) return format_time(nanoseconds);
  const std::map<std::string, double> scales{{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  return format_figure(nanoseconds / scales.at(time_unit_)) + " " + time_unit_;
}

void Console::print_line(const std::string& label, const std::vector<std::string>& cells,
                         const std::string& notes) {
  constexpr std::array kWidths{10, 13, 13, 11, 8};
  std::string line = fmt::format("{:{}}", label, name_width_);
  for (std::size_t i = 0; i < cells.size(); ++i)
    line += fmt::format(" {:>{}}", cells[i], kWidths.at(i));
  line += "  " + notes;
  print_(line.erase(line.find_last_not_of(' ') + 1) + "\n");
}

}  // namespace assay
