#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "support/core/results/result.h"
#include "support/core/text.h"
#include "tools/assay/import/row_store.h"

namespace assay {

// Counts beyond this are taken for garbage.
inline constexpr std::uint64_t kMostRanks = 1U << 24U;

// What a log may leave unsaid. What it does say always wins.
struct ImportHints {
  std::string collective;  // as nccl-tests names it, without _perf
  std::string where;
  std::string type;
  std::optional<int> ranks;
  std::optional<std::uint64_t> elements;  // of one STREAM array
  std::optional<std::uint64_t> calls;     // that one simpleCUBLAS time covers
  bool is_error_stream = false;  // a job's .err file, which may say only that the job ended early
};

namespace logs {

// Stands in a case name for what the log does not state, so that it matches no native case.
inline constexpr const char* kUnknown = "unknown";

inline constexpr std::size_t kMostWarnings = 200;
inline constexpr std::size_t kMostValues = 8;
inline constexpr std::size_t kLongestQuote = 100;

inline std::string squeezed(std::string_view text) {
  std::string brief;
  for (const char c : trim(text)) {
    if (brief.size() == kLongestQuote) return brief + "...";
    if (c != ' ' || !brief.ends_with(' ')) brief += c;
  }
  return brief;
}

// What the readers have got out of a log.
class Findings {
 public:
  void recognise(std::string_view tool) { tools_.emplace(tool); }
  bool recognised() const { return !tools_.empty(); }
  bool ended_early() const { return !result_.stopped.empty(); }

  // `checked` is empty where the tool has no check for the row: the log then stays checked.
  void add(Row row, std::optional<bool> checked) {
    all_checked_ = all_checked_ && checked != false;
    any_checked_ = any_checked_ || checked == true;
    if (checked == true) row.counters["wrong"] = 0;
    // compare.py would read a time of zero as a 100% gain.
    if (row.time_ns > 0) return rows_.add(row);
    result_.unavailable.push_back({row.run_name, "the log rounds its figure to zero"});
  }

  void add_wrong(std::string name, std::uint64_t line, std::string_view reason) {
    result_.failures.push_back(
        {std::move(name), std::nullopt, fmt::format("line {}: {}", line, reason)});
  }

  void cut_short(std::uint64_t line, std::string_view reason) {
    if (ended_early()) return warn(line, std::string(reason));
    result_.stopped = fmt::format("line {}: {}", line, reason);
    warned_.emplace(reason);
  }

  // An earlier reason gives way and becomes a warning.
  void note_separate_jobs(std::uint64_t line) {
    constexpr std::string_view kReason =
        "the tasks ran as separate jobs, each with its own rank 0, so nothing between them was "
        "measured; build nccl-tests with MPI=1 for the launcher's MPI";
    if (result_.stopped.ends_with(kReason)) return;
    if (ended_early()) result_.warnings.push_back(std::exchange(result_.stopped, {}));
    cut_short(line, kReason);
  }

  // Each text is reported once, with the first line that gave cause for it.
  void warn(std::uint64_t line, const std::string& text) {
    if (warned_.contains(text)) return;
    if (warned_.size() < 2 * kMostWarnings) warned_.insert(text);
    report(line, text);
  }

  void unreadable(std::uint64_t line, std::string_view text) {
    if (line == last_unreadable_) return;
    last_unreadable_ = line;
    report(line, fmt::format("looks like data but cannot be read: {}", squeezed(text)));
  }

  // A key that differs between runs lists its values.
  void note_environment(std::string_view key, std::string_view value) {
    if (value.empty()) return;
    auto& values = environment_[std::string(key)];
    if (values.size() < kMostValues) values.emplace(value);
  }

  void note_ranks(const std::vector<RankInfo>& ranks) {
    const auto same = [](const RankInfo& a, const RankInfo& b) {
      return a.rank == b.rank && a.host == b.host && a.device == b.device;
    };
    if (result_.ranks.empty()) result_.ranks = ranks;
    if (!ranks.empty() && !std::ranges::equal(ranks, result_.ranks, same)) ranks_differ_ = true;
  }

  void note_device(RankInfo device) {
    if (!known_devices_.emplace(device.host, device.device).second) return;
    device.rank = static_cast<int>(devices_.size());
    devices_.push_back(std::move(device));
  }

  const RowStore& rows() const { return rows_; }

  // Everything but the rows.
  Result summary() const {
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
    if (reports_ > kMostWarnings)
      result.warnings.push_back("and " + counted(reports_ - kMostWarnings, "more warning"));
    result.context.facts["imported_from"] = join({tools_.begin(), tools_.end()}, ", ");
    for (const auto& [key, values] : environment_) {
      result.environment[key] = join({values.begin(), values.end()}, ", ");
    }
    return result;
  }

 private:
  void report(std::uint64_t line, std::string_view text) {
    if (++reports_ <= kMostWarnings)
      result_.warnings.push_back(fmt::format("line {}: {}", line, text));
  }

  Result result_;
  RowStore rows_;
  std::set<std::string> tools_;
  std::set<std::string> warned_;
  std::map<std::string, std::set<std::string>> environment_;
  std::set<std::pair<std::string, std::optional<int>>> known_devices_;
  std::vector<RankInfo> devices_;
  std::uint64_t last_unreadable_ = 0;
  std::size_t reports_ = 0;
  bool all_checked_ = true;
  bool any_checked_ = false;
  bool ranks_differ_ = false;
};

}  // namespace logs
}  // namespace assay
