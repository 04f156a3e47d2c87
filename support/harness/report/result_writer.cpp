#include "support/harness/report/result_writer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "support/comm/launcher.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/files.h"
#include "support/core/results/inference.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "support/device/health.h"
#include "support/harness/cli/options.h"
#include "support/harness/measure/clock.h"
#include "support/harness/report/console.h"
#include "support/harness/report/display.h"
#include "support/harness/report/rows.h"
#include "support/judge/conditions.h"
#include "support/judge/place.h"

namespace assay {
namespace {

// Why a finished run shows no effect of its drill. A hang or a crash would have ended it.
std::string missed_drill(const Result& result) {
  if (result.drill.empty() || !result.checked) return {};  // unchecked, it never says PASSED
  const Drill drill = parse_drill(result.drill);
  const auto slowed = [&](const Row& row) {
    const auto has_rank = [&](const GroupFigure& group) {
      return std::ranges::count(group.ranks, drill.rank) > 0;
    };
    return drill.kind == Drill::Kind::slow && drill.cases.matches(row.run_name) &&
           (row.groups.empty() || std::ranges::any_of(row.groups, has_rank));
  };
  const auto failed = [&](const Failure& failure) { return drill.cases.matches(failure.name); };
  if (std::ranges::any_of(result.rows, slowed) || std::ranges::any_of(result.failures, failed))
    return {};
  return fmt::format(
      "--inject={} had no effect: the cases that it names did not run on that rank, or checked no "
      "data",
      result.drill);
}

// Clocks and power stay those of the reading that the row's figures come from.
void keep_worst(const Telemetry& later, Telemetry& kept) {
  for (const std::string& reason : abnormal_throttling(later)) {
    if (std::ranges::count(kept.throttle, reason) == 0) kept.throttle.push_back(reason);
  }
  for (const auto& [key, how] : {std::pair{"temperature_c", Reduce::maximum},
                                 {"memory_temperature_c", Reduce::maximum},
                                 {"other_processes", Reduce::maximum},
                                 {"pcie_width", Reduce::minimum},
                                 {"ecc_corrected", Reduce::sum},
                                 {"pcie_replays", Reduce::sum}}) {
    if (!later.figures.contains(key)) continue;
    const auto [figure, is_new] = kept.figures.emplace(key, later.figures.at(key));
    if (!is_new) figure->second = reduce(how, {figure->second, later.figures.at(key)});
  }
}

// Empty if the case had its GPUs to itself. The ids are those of the processes at start-up.
std::string neighbours_in(const Row& row, const Result& result) {
  std::vector<std::string> gpus;
  for (const Telemetry& telemetry : row.telemetry) {
    if (figure_or_zero(telemetry.figures, "other_processes") == 0) continue;
    const RankInfo& rank = result.ranks.at(static_cast<std::size_t>(telemetry.rank));
    const std::string ids = fact_or(rank.facts, "process_ids");
    gpus.push_back(fmt::format("{} is in use by {}", place_of(rank, {}).label(),
                               ids.empty() ? "another process" : "process " + ids));
  }
  return first_few(gpus, 2);
}

// Assay's own cases without an output, such as a barrier, have nothing that could be wrong.
bool lacks_a_check(const Row& row) {
  return !row.counters.contains("wrong") &&
         !is_assays_family(row.run_name.substr(0, row.run_name.find('/')));
}

}  // namespace

ResultWriter::ResultWriter(const Destination& destination, Result start,
                           const MakeDisplay& make_display)
    : destination_(destination),
      result_(std::move(start)),
      start_ns_(now_ns()),
      on_terminal_(output_reaches_a_terminal()) {
  const auto to_output = [this](const std::string& text) { print(text); };
  if (make_display) {
    screen_ = make_display(to_output);
  } else if (destination.format == "console") {
    const bool colour =
        destination.colour.value_or(on_terminal_ && std::getenv("NO_COLOR") == nullptr);
    screen_ = std::make_unique<Console>(to_output, colour, destination.time_unit,
                                        destination.file_format == "json" ? destination.file : "");
  }
  if (destination.file.empty()) return;
  if (destination.file_format == "console") {
    file_console_ = std::make_unique<Console>(
        [this](const std::string& text) { console_text_ += text; }, false, destination.time_unit);
  }
  if (destination.file_format == "json" && !is_stream(destination.file))
    file_.emplace(destination.file);
}

void ResultWriter::begin(const std::vector<std::string>& case_names, const Result& earlier) {
  const std::lock_guard lock(mutex_);
  result_.planned = case_names.size();
  result_.rows = earlier.rows;
  result_.failures = earlier.failures;
  // Each part of a resumed run keeps readings of its own, since a reboot resets the counters.
  for (Health health : earlier.health) {
    health.facts["run"] = "earlier";
    result_.health.push_back(std::move(health));
  }
  if (!earlier.rows.empty()) result_.checked = earlier.checked;
  const std::string cycles_done = fact_or(earlier.context.facts, "cycles_done");
  if (!cycles_done.empty()) result_.context.facts["cycles_done"] = cycles_done;
  cycles_done_ = parse_number<std::uint64_t>(cycles_done).value_or(0);
  finished_ = finished_cases(earlier).size();
  drilled_earlier_ = !earlier.drill.empty();
  if (file_console_) file_console_->begin(result_, case_names);
  if (screen_) screen_->begin(result_, case_names);
  for (const Failure& failure : earlier.failures) show(failure);
  if (file_) file_->extend(result_);
}

void ResultWriter::show_progress(const std::string& case_name) {
  if (!on_terminal_ || destination_.format != "console") return;
  const std::lock_guard lock(mutex_);
  constexpr std::size_t kNarrowestTerminal = 79;  // a line that wraps cannot be erased
  const std::string line =
      fmt::format("[{}/{}] {}", std::min(finished_ + 1, result_.planned.value_or(0)),
                  result_.planned.value_or(0), case_name);
  print(line.substr(0, kNarrowestTerminal) + "\r");
  progress_shown_ = true;
}

template <class Entry>
void ResultWriter::show(const Entry& entry) {
  if (file_console_) file_console_->show(result_, entry);
  if (screen_) screen_->show(result_, entry);
}

// The file comes first, because standard output may block for ever.
template <class Entry>
void ResultWriter::save_and_show(const Entry& entry, bool changes_head) {
  ++finished_;
  try {
    if (file_) changes_head ? file_->replace(result_) : file_->extend(result_);
  } catch (const WriteError&) {
    show(entry);
    throw;
  }
  show(entry);
}

void ResultWriter::add(std::vector<Row> repetitions) {
  const std::lock_guard lock(mutex_);
  for (Row& row : repetitions) {
    if (!row.description)
      row.description = infer_description(row.run_name, row.counters, host_count(result_));
  }
  // A neighbour on the GPU is there for every case, and is named once.
  const std::string neighbours = neighbours_in(repetitions.front(), result_);
  if (!has_named_neighbours_ && !neighbours.empty()) {
    for (Row& row : repetitions)
      has_named_neighbours_ = row.details.emplace("warning", neighbours).second;
  }
  const std::vector<Row> aggregates = aggregates_of(repetitions);
  const auto rows = [&](bool only_aggregates) {
    std::vector<Row> all =
        only_aggregates && !aggregates.empty() ? std::vector<Row>{} : repetitions;
    all.insert(all.end(), aggregates.begin(), aggregates.end());
    return all;
  };
  const Row& first = repetitions.front();
  if (!first_cycle_) {
    keep_evidence(first);
    return show(rows(destination_.only_aggregates_shown));
  }
  keep_warning(first);
  if (result_.checked && lacks_a_check(first)) {
    result_.checked = false;
    result_.warnings.push_back(first.run_name +
                               " was not checked: its prepare() declares no output()");
  }
  for (Row& row : rows(destination_.only_aggregates_kept)) result_.rows.push_back(std::move(row));
  save_and_show(rows(destination_.only_aggregates_shown));
}

// One for each case at most, however many cycles there are.
void ResultWriter::keep_warning(const Row& row) {
  const std::string warning = fact_or(row.details, "warning");
  const std::string prefix = row.run_name + ": ";
  const auto is_its_own = [&](const std::string& text) { return text.starts_with(prefix); };
  if (!warning.empty() && std::ranges::none_of(result_.warnings, is_its_own))
    result_.warnings.push_back(prefix + warning);
}

// From a later cycle or a retest, whose rows the file does not get.
void ResultWriter::keep_evidence(const Row& later) {
  keep_warning(later);
  if (later.telemetry.empty()) return;
  for (Row& row : result_.rows) {
    if (row.run_name != later.run_name) continue;
    for (const Telemetry& telemetry : later.telemetry) {
      const auto kept = std::ranges::find(row.telemetry, telemetry.rank, &Telemetry::rank);
      if (kept != row.telemetry.end()) keep_worst(telemetry, *kept);
    }
  }
  if (file_) file_->extend(result_);
}

RunFindings ResultWriter::judge(const std::vector<Range>& ranges) {
  const std::lock_guard lock(mutex_);
  describe_cases(result_);
  return judge_run(result_, ranges);
}

void ResultWriter::add_retest(const Row& again) {
  const std::lock_guard lock(mutex_);
  const auto row = std::ranges::find(result_.rows, again.run_name, &Row::run_name);
  if (row == result_.rows.end()) return;
  add_retests(*row, again);
  keep_evidence(again);
  if (file_) file_->extend(result_);
}

void ResultWriter::add(Failure failure) {
  const std::lock_guard lock(mutex_);
  for (Mismatch& mismatch : failure.mismatches)
    mismatch.device = result_.ranks.at(static_cast<std::size_t>(mismatch.rank)).device;
  const auto is_wrong = [](const Failure& any) { return any.kind == Failure::Kind::wrong; };
  const bool changes_validation =
      is_wrong(failure) && std::ranges::none_of(result_.failures, is_wrong);
  std::erase_if(result_.rows, [&](const Row& row) { return row.run_name == failure.name; });
  result_.failures.push_back(failure);
  save_and_show(failure, changes_validation);
}

void ResultWriter::add(const Skipped& skipped) {
  const std::lock_guard lock(mutex_);
  const bool in_retest = std::ranges::count(result_.rows, skipped.name, &Row::run_name) > 0;
  if (!first_cycle_ || in_retest) return show(skipped);  // the first figures stand
  result_.unavailable.push_back(skipped);
  save_and_show(skipped);
}

bool ResultWriter::end_cycle(std::uint64_t cycles) {
  const std::lock_guard lock(mutex_);
  // A resumed run may have been past its first cycle.
  if (!std::exchange(first_cycle_, false) || cycles_done_ == 0) ++cycles_done_;
  result_.context.facts["cycles_done"] = std::to_string(cycles_done_);
  if (file_) file_->extend(result_);
  finished_ = 0;
  return cycles_done_ != cycles && result_.failures.empty() && !result_.rows.empty() &&
         !output_lost_;
}

ExitCode ResultWriter::end(const std::string& stopped, std::vector<std::vector<Health>> health) {
  const std::lock_guard lock(mutex_);
  const auto is_earlier = [](const Health& entry) { return entry.facts.contains("run"); };
  const std::vector earlier(std::ranges::find_if(result_.health, is_earlier), result_.health.end());
  std::erase_if(result_.health, is_earlier);
  add_health_after(result_, std::move(health));
  result_.health.insert(result_.health.end(), earlier.begin(), earlier.end());
  result_.stopped = stopped.empty() && !drilled_earlier_ ? missed_drill(result_) : stopped;
  result_.complete = result_.stopped.empty();
  if (!result_.complete) print_error(result_.stopped);
  return conclude();
}

// The lock is never given back, so that the main thread cannot write after this.
ExitCode ResultWriter::stop(const std::string& case_name, const Stop& stop) {
  if (!mutex_.try_lock_for(std::chrono::seconds(1)) || ended_) return ExitCode::incomplete;
  result_.stopped = stop.reason;
  add_ports_gone_down(result_, stop.ports);
  const bool has_row = !result_.rows.empty() && result_.rows.back().run_name == case_name;
  const bool has_failed = !result_.failures.empty() && result_.failures.back().name == case_name;
  if (stop.cause != Stop::Cause::signal && !case_name.empty() && !has_row && !has_failed) {
    result_.failures.push_back(
        {case_name, stop.rank, stop.reason,
         stop.cause == Stop::Cause::hang ? Failure::Kind::hang : Failure::Kind::error});
  }
  return conclude();
}

ExitCode ResultWriter::conclude() {
  ended_ = true;
  if (std::ranges::any_of(result_.rows, [](const Row& row) { return !row.groups.empty(); })) {
    describe_cases(result_);
    result_.suspects = judge_run(result_, {}).suspects;
  }
  NcclTransports transports;
  for (const Row& row : result_.rows) transports.merge(row.details);
  merge_details(result_.environment, transports.facts());
  const auto timed_verdict = [this] {
    Verdict verdict = verdict_on(result_);
    verdict.line += fmt::format(", in {:.1f} s", ns_since(start_ns_) / kSecond);
    return verdict;
  };
  if (file_console_) file_console_->end(result_, timed_verdict());
  try {
    if (file_) file_->replace(result_);
    if (!file_ && !destination_.file.empty())
      write_file(destination_.file, rendered(destination_.file_format));
  } catch (const WriteError& error) {
    if (result_.stopped != error.what()) print_error(error.what());
    result_.complete = false;
  }
  const Verdict verdict = timed_verdict();
  if (screen_) {
    screen_->end(result_, verdict);
  } else {
    // In the other order, Open MPI 5's mpirun may move half a line of the result to standard error.
    std::fprintf(stderr, "%s\n", verdict.line.c_str());
    print(rendered(destination_.format));
  }
  const ExitCode code = screen_ ? worse(verdict.code, screen_->exit_code()) : verdict.code;
  return output_lost_ ? worse(code, ExitCode::incomplete) : code;
}

std::string ResultWriter::rendered(const std::string& format) const {
  if (format == "console") return console_text_;
  return format == "csv" ? to_csv(result_) : to_json(result_);
}

// A closed pipe does not stop the run, whose file may be what matters.
void ResultWriter::print(const std::string& text) {
  const std::string erase = std::exchange(progress_shown_, false) ? "\033[K" : "";
  try {
    if (!output_lost_) write_all(STDOUT_FILENO, erase + text, "standard output");
  } catch (const WriteError& error) {
    output_lost_ = true;
    print_error(error.what());
  }
}

}  // namespace assay
