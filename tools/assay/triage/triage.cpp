#include "tools/assay/triage/triage.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/triage/log_parser.h"
#include "tools/assay/triage/scan.h"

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

std::string why_unusable(const LineReader& log) {
  if (log.empty()) return "is empty";
  if (log.binary()) return "is a binary file, not a log (unpack it first if it is compressed)";
  return "holds no output of compute-sanitizer or cuda-memcheck, and no word of a job that ended "
         "early";
}

}  // namespace

void Triage::read(LineReader& log) {
  constexpr std::size_t kMostNotes = 4;
  LogAttributes facts =
      LogParser(findings_, {.log = log.name(), .rank = rank_in_name(log.name())}).read(log);
  // A program may hold a launcher's phrases, but no summary.
  if (!facts.recognised || (log.binary() && facts.summaries == 0)) {
    throw UsageError(fmt::format("'{}' {}", log.name(), why_unusable(log)));
  }
  partial_.logs.push_back(log.name());
  partial_.summaries += facts.summaries;
  if (!facts.run.tool.empty()) partial_.runs.push_back(facts.run);
  for (std::string& warning : facts.warnings) {
    if (partial_.notes.size() == kMostNotes) break;
    if (std::ranges::count(partial_.notes, warning) == 0) partial_.notes.push_back(warning);
  }
  causes_.add(facts.causes);
  explanations_.add(facts.explanations);
  if (!facts.unfinished) return;
  unfinished_logs_.push_back(log.name());
  unfinished_ranks_.insert(facts.unfinished_ranks.begin(), facts.unfinished_ranks.end());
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
  CauseTally causes = causes_;
  if (!unfinished_logs_.empty() || outcome.summaries == 0) {
    causes.add(explanations_);
    causes.add(Stop::no_summary, "no summary line" + where_summaries_lack());
  }
  outcome.causes = causes.sorted();
  return outcome;
}

Outcome triage_text(std::string_view log, const VendorCode& vendor) {
  Triage triage(vendor);
  LineReader reader = LineReader::from_text(log);
  triage.read(reader);
  return triage.outcome();
}

}  // namespace assay::triage
