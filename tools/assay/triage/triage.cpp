#include "tools/assay/triage/triage.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::triage {
namespace {

// rank3.log, memcheck.rank_3.log, and mpirun's out/1/rank.3/stdout.
std::optional<int> rank_in_name(std::string_view path) {
  const std::string_view file = file_name(path);
  const bool by_folder = (file == "stdout" || file == "stderr") && path.size() > file.size();
  const std::string name =
      lower_case(by_folder ? file_name(path.substr(0, path.size() - file.size() - 1)) : file);
  std::string_view rest = after(name, "rank");
  if (rest.find_first_of("._-") == 0) rest.remove_prefix(1);
  return parse_number<int>(leading_digits(rest));
}

std::string tool_in_name(std::string_view path) {
  for (const char* tool : {"memcheck", "racecheck", "initcheck", "synccheck"}) {
    if (contains(file_name(path), tool)) return tool;
  }
  return {};
}

// "1, 4-7": the numbers up to `last` that are absent.
std::string gaps_in(const std::set<int>& present, int last) {
  std::vector<std::string> gaps;
  std::int64_t next = 0;
  const auto skip_to = [&](std::int64_t number) {
    if (number == next + 1) gaps.push_back(std::to_string(next));
    if (number > next + 1) gaps.push_back(fmt::format("{}-{}", next, number - 1));
    next = number + 1;
  };
  for (const int number : present) skip_to(number);
  skip_to(std::int64_t{last} + 1);
  return join(gaps, ", ");
}

std::string why_unusable(const LineReader& log) {
  if (log.empty()) return "is empty";
  if (log.binary()) return "is a binary file, not a log (unpack it first if it is compressed)";
  return "holds no output of compute-sanitizer or cuda-memcheck, and no word of a job that ended "
         "early";
}

}  // namespace

void Triage::read(LineReader& log) {
  if (!try_read(log)) throw UsageError(fmt::format("'{}' {}", log.name(), why_unusable(log)));
}

bool Triage::try_read(LineReader& log) {
  constexpr std::size_t kMostNotes = 4;
  const LogAttributes facts =
      parse_log(log, {.log = log.name(), .rank = rank_in_name(log.name())}, findings_);
  // A program may hold a launcher's phrases, but no summary.
  if (!facts.recognised || (log.binary() && facts.summaries == 0)) return false;
  partial_.logs.push_back(log.name());
  partial_.summaries += facts.summaries;
  if (!facts.run.tool.empty()) partial_.runs.push_back(facts.run);
  for (const auto& [stop, warning, count] : facts.warnings.sorted()) {
    if (partial_.notes.size() == kMostNotes) break;
    if (std::ranges::count(partial_.notes, warning) == 0) partial_.notes.push_back(warning);
  }
  for (const int rank : facts.ranks) {
    ranks_[facts.run.tool.empty() ? tool_in_name(log.name()) : facts.run.tool].insert(rank);
    last_rank_ = std::max({last_rank_, rank, std::max(facts.job_ranks, 0) - 1});
  }
  last_rank_ = std::max(last_rank_, facts.run.rank.value_or(-1));
  causes_.add(facts.causes);
  explanations_.add(facts.explanations);
  if (!facts.unfinished) return true;
  unfinished_logs_.push_back(log.name());
  unfinished_ranks_.insert(facts.unfinished_ranks.begin(), facts.unfinished_ranks.end());
  return true;
}

void Triage::read_if_log(LineReader& file) {
  last_rank_ = std::max(last_rank_, rank_in_name(file.name()).value_or(-1));
  if (file.empty()) return;
  if (file.binary() || !try_read(file)) other_files_.emplace_back(file_name(file.name()));
}

void Triage::require_every_rank(bool all_there_are) {
  std::set<int> seen;
  for (const auto& [tool, ranks] : ranks_) seen.insert(ranks.begin(), ranks.end());
  if (seen.size() < 2 && !all_there_are) return;
  for (const auto& [tool, ranks] : ranks_) {
    const std::string gaps = gaps_in(ranks, last_rank_);
    if (gaps.empty()) continue;
    causes_.add(Stop::unchecked,
                fmt::format("no {} output from rank{} {}", tool.empty() ? "sanitizer" : tool,
                            parse_number<int>(gaps) ? "" : "s", gaps));
  }
}

std::string Triage::where_summaries_lack() const {
  if (!unfinished_ranks_.empty()) {
    return fmt::format(" from rank{} {}", unfinished_ranks_.size() == 1 ? "" : "s",
                       number_ranges({unfinished_ranks_.begin(), unfinished_ranks_.end()}));
  }
  if (unfinished_logs_.empty()) return "";
  if (partial_.logs.size() == 1) return partial_.summaries > 0 ? " for one of the runs" : "";
  const std::size_t more = unfinished_logs_.size() - 1;
  return " in " + unfinished_logs_.front() + (more > 0 ? " and " + counted(more, "other log") : "");
}

Outcome Triage::outcome() const {
  Outcome outcome = partial_;
  outcome.findings = findings_.judged(
      std::ranges::count(outcome.runs, true, &Run::skipped_libraries) == std::ssize(outcome.logs));
  if (!other_files_.empty()) {
    outcome.notes.insert(outcome.notes.begin(),
                         "no sanitizer output in " + join(other_files_, ", "));
  }
  CauseTally causes = causes_;
  if (!unfinished_logs_.empty() || outcome.summaries == 0) {
    causes.add(explanations_);
    causes.add(Stop::no_summary, "no summary line" + where_summaries_lack());
  }
  outcome.causes = causes.sorted();
  return outcome;
}

}  // namespace assay::triage
