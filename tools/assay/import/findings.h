#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "support/core/results/result.h"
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

// What the readers have got out of a log.
class Findings {
 public:
  void recognise(std::string_view tool) { tools_.emplace(tool); }
  bool recognised() const { return !tools_.empty(); }
  bool ended_early() const { return !result_.stopped.empty(); }

  void add(Row row, bool checked);
  void add_uncheckable(const Row& row);  // the tool has no check for it: the log stays checked
  void add_wrong(std::string name, std::uint64_t line, std::string_view reason);
  void cut_short(std::uint64_t line, std::string_view reason);
  void note_separate_jobs(std::uint64_t line);  // an earlier reason gives way and becomes a warning

  // Each text is reported once, with the first line that gave cause for it.
  void warn(std::uint64_t line, const std::string& text);
  void unreadable(std::uint64_t line, std::string_view text);

  // A key that differs between runs lists its values.
  void note_environment(std::string_view key, std::string_view value);
  void note_ranks(std::vector<RankInfo> ranks);
  void note_device(RankInfo device);

  const RowStore& rows() const { return rows_; }
  Result summary() const;  // everything but the rows

 private:
  void report(std::uint64_t line, std::string_view text);

  Result result_;
  RowStore rows_;
  std::set<std::string> tools_;
  std::set<std::string> warned_;
  std::map<std::string, std::set<std::string>> environment_;
  std::set<std::pair<std::string, std::optional<int>>> known_devices_;
  std::vector<RankInfo> devices_;
  std::uint64_t last_unreadable_ = 0;
  std::size_t unreported_ = 0;
  bool all_checked_ = true;
  bool any_checked_ = false;
  bool ranks_differ_ = false;
};

}  // namespace logs
}  // namespace assay
