#include "tools/assay/import/findings.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay::logs {
namespace {

constexpr std::size_t kMostWarnings = 200;
constexpr std::size_t kMostValues = 8;
constexpr std::size_t kLongestQuote = 100;

std::string squeezed(std::string_view text) {
  std::string brief;
  for (const char c : trim(text)) {
    if (brief.size() == kLongestQuote) return brief + "...";
    if (c != ' ' || !brief.ends_with(' ')) brief += c;
  }
  return brief;
}

}  // namespace

void Findings::add(Row row, bool checked) {
  all_checked_ = all_checked_ && checked;
  any_checked_ = any_checked_ || checked;
  if (checked) row.counters["wrong"] = 0;
  add_uncheckable(row);
}

void Findings::add_uncheckable(const Row& row) {
  if (row.time_ns <= 0) {  // compare.py would read it as a 100% gain
    result_.unavailable.push_back({row.run_name, "the log rounds its figure to zero"});
    return;
  }
  rows_.add(row);
}

void Findings::add_wrong(std::string name, std::uint64_t line, std::string_view reason) {
  result_.failures.push_back(
      {std::move(name), std::nullopt, fmt::format("line {}: {}", line, reason)});
}

void Findings::cut_short(std::uint64_t line, std::string_view reason) {
  if (result_.stopped.empty()) {
    result_.stopped = fmt::format("line {}: {}", line, reason);
    warned_.emplace(reason);
  } else {
    warn(line, std::string(reason));
  }
}

void Findings::note_separate_jobs(std::uint64_t line) {
  constexpr std::string_view kReason =
      "the tasks ran as separate jobs, each with its own rank 0, so nothing between them was "
      "measured; build nccl-tests with MPI=1 for the launcher's MPI";
  if (result_.stopped.ends_with(kReason)) return;
  if (ended_early()) result_.warnings.push_back(std::exchange(result_.stopped, {}));
  cut_short(line, kReason);
}

void Findings::report(std::uint64_t line, std::string_view text) {
  if (result_.warnings.size() < kMostWarnings) {
    result_.warnings.push_back(fmt::format("line {}: {}", line, text));
  } else {
    ++unreported_;
  }
}

void Findings::warn(std::uint64_t line, const std::string& text) {
  if (warned_.contains(text)) return;
  if (warned_.size() < 2 * kMostWarnings) warned_.insert(text);
  report(line, text);
}

void Findings::unreadable(std::uint64_t line, std::string_view text) {
  if (line == last_unreadable_) return;
  last_unreadable_ = line;
  report(line, fmt::format("looks like data but cannot be read: {}", squeezed(text)));
}

void Findings::note_environment(std::string_view key, std::string_view value) {
  if (value.empty()) return;
  auto& values = environment_[std::string(key)];
  if (values.size() < kMostValues) values.emplace(value);
}

void Findings::note_ranks(std::vector<RankInfo> ranks) {
  const auto same = [](const RankInfo& a, const RankInfo& b) {
    return a.rank == b.rank && a.host == b.host && a.device == b.device;
  };
  if (ranks.empty()) return;
  if (result_.ranks.empty()) {
    result_.ranks = std::move(ranks);
  } else if (!std::ranges::equal(ranks, result_.ranks, same)) {
    ranks_differ_ = true;
  }
}

void Findings::note_device(RankInfo device) {
  if (!known_devices_.emplace(device.host, device.device).second) return;
  device.rank = static_cast<int>(devices_.size());
  devices_.push_back(std::move(device));
}

Result Findings::summary() const {
  Result result = result_;
  const bool measured = rows_.size() + result.failures.size() + result.unavailable.size() > 0;
  if (!measured && result.stopped.empty()) result.stopped = "the log holds no measurement";
  result.complete = result.stopped.empty();
  result.checked = all_checked_ && (any_checked_ || !result.failures.empty());
  if (ranks_differ_) {
    result.ranks.clear();
    result.warnings.emplace_back("the runs used different devices, so no list of ranks is kept");
  }
  if (result.ranks.empty()) result.ranks = devices_;
  if (!result.unavailable.empty()) {
    result.warnings.push_back(fmt::format("no row for {} that the log rounds to zero",
                                          counted(result.unavailable.size(), "figure")));
  }
  if (unreported_ > 0) result.warnings.push_back("and " + counted(unreported_, "more warning"));
  result.context.facts["imported_from"] = join({tools_.begin(), tools_.end()}, ", ");
  for (const auto& [key, values] : environment_) {
    result.environment[key] = join({values.begin(), values.end()}, ", ");
  }
  return result;
}

}  // namespace assay::logs
