#include "support/harness/report/display.h"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/core/text.h"

namespace assay {

Verdict verdict_on(const Result& result) {
  if (result.complete && fact_or(result.configuration, "preset") == "health")
    return {ExitCode::passed, "READ: health and settings, which `assay check` judges"};
  const std::size_t measured = measured_cases(result).size();
  const std::size_t wrong = wrong_cases(result);
  const auto unavailable = std::ranges::count_if(
      result.unavailable, [](const Skipped& skipped) { return !skipped.is_back_end(); });

  std::vector<std::string> parts;
  if (wrong > 0) parts.push_back(counted(wrong, "case") + " with wrong data");
  if (result.failures.size() > wrong)
    parts.push_back(counted(result.failures.size() - wrong, "case") + " did not finish");
  if (!result.suspects.empty())
    parts.push_back(counted(result.suspects.size(), "finding") + " of slow groups");
  parts.push_back(counted(measured, "case") +
                  (result.checked ? " measured and validated" : " measured, not checked"));
  const auto is_retested = [](const Row& row) { return !row.retests.empty(); };
  if (const auto again = std::ranges::count_if(result.rows, is_retested); again > 0)
    parts.push_back(fmt::format("{} measured again", again));
  if (unavailable > 0) parts.push_back(fmt::format("{} unavailable", unavailable));

  const auto verdict = [&](ExitCode code, std::string_view word) {
    return Verdict{code, fmt::format("{}{}: {}", word, result.drill.empty() ? "" : " (drill)",
                                     join(parts, ", "))};
  };
  if (wrong > 0) return verdict(ExitCode::bad_verdict, "FAILED");
  if (!result.suspects.empty()) return verdict(ExitCode::bad_verdict, "SUSPECT");
  if (!result.complete || !result.failures.empty() || measured == 0)
    return verdict(ExitCode::incomplete, "INCOMPLETE");
  return verdict(ExitCode::passed, result.checked ? "PASSED" : "NOT CHECKED");
}

std::string rank_label(const Result& result, int rank) {
  const RankInfo& info = result.ranks.at(static_cast<std::size_t>(rank));
  if (const auto index = gpu_index(info)) {
    return fmt::format("rank {} ({}, GPU {}, {})", rank, printable(info.host), *index,
                       printable(fact_or(info.facts, "bus_id")));
  }
  return fmt::format("rank {} ({}{})", rank, printable(info.host),
                     info.device ? fmt::format(", GPU {}", *info.device) : "");
}

void print_error(std::string_view text) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, printable(text).c_str());
}

}  // namespace assay
