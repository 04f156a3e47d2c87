#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/job_message.h"
#include "tools/assay/triage/tally.h"

namespace assay::triage {

// What one log says, apart from its findings.
struct LogAttributes {
  bool recognised = false;
  std::uint64_t summaries = 0;
  bool unfinished = false;
  std::vector<int> ranks;  // that the tool's lines come from
  int job_ranks = 0;       // as `assay sanitize` records it
  std::vector<int> unfinished_ranks;
  CauseTally causes;
  CauseTally explanations;  // causes only if some run is unfinished
  std::vector<std::string> warnings;
  Run run;
};

// Reads one log, in which the lines of several ranks may alternate.
class LogParser {
 public:
  LogParser(FindingTally& findings, Run run);

  LogAttributes read(LineReader& reader);

 private:
  // The lines of one rank or host, or all those that have no label.
  struct Stream {
    std::optional<int> rank;
    std::optional<Record> record;
    std::string unknown_title;
    std::uint64_t open_runs = 0;
    bool awaits_summary = false;
  };

  // To check the summaries against, over the whole log.
  struct Counts {
    std::uint64_t summarised = 0;
    std::uint64_t reports = 0;
    std::uint64_t hazards = 0;
    std::uint64_t tool_messages = 0;
    bool leak_summarised = false;
    bool leak_listed = false;
  };

  void take_line(std::string_view line, bool continued);
  Stream& stream_for(std::string_view prefix);
  void take_job_message(std::string_view line);
  void take(const ToolMessage& message, Stream& stream);
  void take_title(const ToolMessage& title, Stream& stream);
  void take_detail(const ToolMessage& detail, Stream& stream);
  void take_summary(const ToolMessage& summary, Stream& stream);
  void take_note(std::string_view note);
  void close_record(Stream& stream);
  void add_unlisted(Kind kind, std::string_view what, std::uint64_t count);
  void check_counts();
  void finish();

  FindingTally* findings_;
  LogAttributes facts_;
  Counts counts_;
  std::map<std::pair<std::optional<int>, std::string>, Stream> streams_;
  Stream* current_ = nullptr;
  std::string current_prefix_;
  std::uint64_t line_ = 0;
  CauseTally since_summary_;
  CauseTally statuses_;
  CauseTally warnings_;
};

}  // namespace assay::triage
