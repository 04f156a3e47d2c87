#include "tools/assay/triage/triage.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"

namespace assay::triage {
namespace {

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

}  // namespace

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

Verdict Outcome::verdict() const {
  if (std::ranges::any_of(findings, &Finding::fails)) return Verdict::errors;
  if (!causes.empty() || summaries == 0) return Verdict::incomplete;
  return findings.empty() ? Verdict::clean : Verdict::library_only;
}

ExitCode Outcome::exit_code(bool strict) const {
  if (verdict() == Verdict::errors || (strict && !findings.empty())) return ExitCode::bad_verdict;
  return verdict() == Verdict::incomplete ? ExitCode::incomplete : ExitCode::passed;
}

std::vector<std::string> Outcome::kernels() const {
  std::vector<std::string> names;
  std::set<std::string_view> seen{""};
  for (const Finding& finding : findings) {
    if (seen.insert(finding.kernel).second) names.push_back(finding.kernel);
  }
  return names;
}

std::string Outcome::cause() const {
  constexpr std::size_t kMostParts = 4;
  std::vector<std::string> parts = transformed(causes, &Cause::evidence);
  parts.resize(std::min(parts.size(), kMostParts));
  return parts.empty() ? "" : in_words(causes.front().stop) + ": " + join(parts, "; ");
}

std::string in_words(Stop stop) {
  return stop == Stop::no_summary ? "cut short" : replace_all(name_of(stop), "_", " ");
}

}  // namespace assay::triage
