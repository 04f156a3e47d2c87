#include "tools/assay/run/progress.h"

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

// "8 GPUs (NVIDIA H200)", or "the host alone, since no GPU driver is installed".
std::string subject_of(const Result& result) {
  std::set<std::string> gpus;
  for (const RankInfo& rank : result.ranks) {
    if (rank.device) gpus.insert(rank.host + fact_or(rank.facts, "uuid"));
  }
  if (!gpus.empty()) {
    return fmt::format("{} ({})", counted(gpus.size(), "GPU"),
                       fact_or(result.ranks.front().facts, "device_name"));
  }
  return "the host alone" +
         (result.unavailable.empty() ? "" : ", since " + result.unavailable.front().reason);
}

}  // namespace

void Progress::show(const Result& result) {
  if (!result.planned || result.ranks.empty()) return;
  const auto now = std::chrono::steady_clock::now();
  const double planned =
      parse_number<double>(fact_or(result.context.facts, "planned_seconds")).value_or(0);
  if (!std::exchange(has_begun_, true)) {
    start_ = now;
    const std::string line = fmt::format("Testing {}: {}. {}{}.", result.ranks.front().host,
                                         subject_of(result), counted(*result.planned, "case"),
                                         planned > 0 ? ", about " + format_duration(planned) : "");
    std::fprintf(stderr, "%s\n", printable(line).c_str());
  }
  const double elapsed = std::chrono::duration<double>(now - start_).count();
  const std::string line = fmt::format(
      "{} of {} cases done{}", finished_cases(result).size(), *result.planned,
      planned - elapsed >= 1 ? ", about " + format_duration(planned - elapsed) + " left" : "");
  constexpr double kShortestQuarter = 5;  // seconds
  const int quarters =
      std::min(3, static_cast<int>(elapsed / std::max(planned / 4, kShortestQuarter)));
  if (on_terminal_) {
    std::fprintf(stderr, "\033[K%s\r", line.c_str());
  } else if (std::exchange(quarters_shown_, quarters) < quarters) {
    std::fprintf(stderr, "%s\n", line.c_str());
  }
}

void Progress::end() const {
  if (has_begun_) std::fputs(on_terminal_ ? "\033[K\n" : "\n", stderr);
}

}  // namespace assay
