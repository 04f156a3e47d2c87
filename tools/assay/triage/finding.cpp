#include "tools/assay/triage/finding.h"

#include <algorithm>
#include <set>

#include "support/core/lists.h"
#include "support/core/text.h"

namespace assay::triage {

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

std::optional<std::uint64_t> Outcome::peak_memory() const {
  std::optional<std::uint64_t> largest;
  for (const Run& run : runs) largest = std::max(largest, run.peak_memory);
  return largest;
}

std::optional<std::uint64_t> Outcome::memory_limit() const {
  std::optional<std::uint64_t> smallest;
  for (const Run& run : runs) {
    if (run.memory_limit && (!smallest || run.memory_limit < smallest)) smallest = run.memory_limit;
  }
  return smallest;
}

std::string in_words(Stop stop) {
  if (stop == Stop::no_summary) return "cut short";
  std::string words(name_of(stop));
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace assay::triage
