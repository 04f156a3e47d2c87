#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/messages.h"
#include "tools/assay/triage/triage.h"

namespace assay::triage {
namespace {

using Type = ToolMessage::Type;

struct Marker {
  std::size_t start = kNowhere;
  std::size_t end = kNowhere;
};

// The marker may follow the program's output on the same line, and a pasted log may have lost its
// line ends. A longer row of = is a program's rule, unless it ran into the title of a report.
Marker find_marker(std::string_view line, std::size_t from) {
  for (;;) {
    const std::size_t start = line.find(kMarker, from);
    if (start == kNowhere) return {};
    from = std::min(line.find_first_not_of('=', start + kMarker.size()), line.size());
    if (from < line.size() && line[from] != ' ' && line[from] != '\t') continue;
    if (from - start == kMarker.size()) return {start, from};
    constexpr std::size_t kLongestTitle = 300;
    const std::string_view title = trim(before(line.substr(from, kLongestTitle), kMarker));
    if (parse_tool_message(title).type == Type::report) return {start, from};
  }
}

class LogParser {
 public:
  LogParser(FindingTally& findings, Run run) : findings_(findings), facts_{.run = std::move(run)} {}

  LogAttributes read(LineReader& reader) {
    constexpr std::size_t kLongestMessage = 64 * 1024;
    std::string carried;  // the last message of a piece, whose end is in the next piece
    bool continued = false;
    while (const auto line = reader.next()) {
      line_ = line->number;
      std::string joined;
      if (!carried.empty()) joined.append(carried).append(line->text);
      std::string_view text = joined.empty() ? line->text : joined;
      carried.clear();
      const auto last = line->continues ? text.rfind(kMarker) : kNowhere;
      if (last != kNowhere && text.size() - last < kLongestMessage) {
        carried = text.substr(last);
        text = text.substr(0, last);
      }
      take_line(text, continued);
      continued = line->continues;
    }
    take_line(carried, continued);
    finish();
    return std::move(facts_);
  }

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

  void take_line(std::string_view line, bool continued) {
    Marker marker = find_marker(line, 0);
    if (marker.start == kNowhere) {
      take_job_message(line);
      return;
    }
    Stream& stream =
        continued && current_ != nullptr ? *current_ : stream_for(line.substr(0, marker.start));
    for (bool first = true; marker.start != kNowhere; first = false) {
      const Marker next = find_marker(line, marker.end);
      const std::string_view text = trim(line.substr(marker.end, next.start - marker.end));
      const ToolMessage message = parse_tool_message(text);
      // "========= Invalid input =========" is a program's heading.
      const bool heading = first && !continued && next.end == line.size() &&
                           message.type != Type::summary && message.type != Type::banner;
      if (heading) return;
      take(message, stream);
      // Slurm may write into a line that a kill has cut short.
      if (contains(text, ": error: ")) take_job_message(text);
      marker = next;
    }
  }

  Stream& stream_for(std::string_view prefix) {
    constexpr std::size_t kMostStreams = 16384;
    if (current_ != nullptr && prefix == current_prefix_) return *current_;
    const Unprefixed label = strip_prefixes(prefix);
    std::pair key{label.rank, std::string(label.rank ? "" : label.host)};
    if (streams_.size() >= kMostStreams && !streams_.contains(key)) key = {};
    current_ = &streams_[key];
    current_->rank = key.first ? key.first : facts_.run.rank;
    current_prefix_ = prefix;
    return *current_;
  }

  void take_job_message(std::string_view line) {
    if (const auto ranks = ranks_launched(line)) facts_.job_ranks = *ranks;
    const auto message = parse_job_message(line);
    if (!message) return;
    facts_.recognised = true;
    if (message->weight == Weight::decides) {
      facts_.causes.add(message->stop, message->evidence);
    } else if (message->weight == Weight::decides_at_end) {
      since_summary_.add(message->stop, message->evidence);
    } else if (message->weight == Weight::exit_status) {
      statuses_.add(message->stop, message->evidence);
    } else {
      facts_.explanations.add(message->stop, message->evidence);
    }
  }

  void take(const ToolMessage& message, Stream& stream) {
    switch (message.type) {
      case Type::ignored:
        return;
      case Type::blank:
        if (stream.record && stream.record->has_details() && stream.record->count == 1) {
          close_record(stream);
        }
        stream.unknown_title.clear();
        return;
      case Type::warning:
        facts_.warnings.add(Stop::unchecked, message.text);
        [[fallthrough]];
      case Type::unknown:
        stream.unknown_title = message.text.substr(0, 200);
        return;
      case Type::banner:
        ++stream.open_runs;
        break;
      case Type::summary:
        take_summary(message, stream);
        break;
      case Type::leak_summary:
        counts_.leak_summarised = counts_.leak_summarised || message.count > 0;
        stream.awaits_summary = true;
        break;
      case Type::stop:
        close_record(stream);  // a backtrace may follow, which is not that record's
        facts_.causes.add(message.stop, message.text);
        if (message.stop != Stop::failed) ++counts_.tool_messages;
        break;
      case Type::note:
        take_note(message.text);
        break;
      case Type::report:
        take_title(message, stream);
        break;
      default:
        take_detail(message, stream);
        return;
    }
    stream.unknown_title.clear();
    facts_.recognised = true;
  }

  void take_title(const ToolMessage& title, Stream& stream) {
    ++counts_.reports;
    counts_.leak_listed = counts_.leak_listed || title.kind == Kind::leak;
    stream.awaits_summary = true;
    std::optional<Record>& record = stream.record;
    if (record && !record->has_details()) {
      if (record->what == title.text && title.location.empty()) {  // two ranks in step
        ++record->count;
        record->amount += title.count;
        return;
      }
      // The driver's own words on the failed call that is reported next.
      if (record->what.starts_with("CUDA API ") && title.text.starts_with("Program hit ")) {
        record.reset();
      }
    }
    close_record(stream);
    record.emplace(title, line_);
  }

  void take_detail(const ToolMessage& detail, Stream& stream) {
    std::optional<Record>& record = stream.record;
    const bool device_code = detail.type == Type::location && contains(detail.text, "0x");
    if (detail.type == Type::location && !device_code && (!record || record->has_details())) return;
    const bool starts_details = device_code || detail.type == Type::backtrace;
    const bool record_is_full =
        !record || (device_code ? record->has_details() : !record->caller().empty());
    if (starts_details && record_is_full && !stream.unknown_title.empty()) {
      take_title({.text = stream.unknown_title}, stream);
    } else if (!record &&
               (detail.type == Type::other_access || detail.type == Type::hazard_access)) {
      take_title({.text = "Race", .kind = Kind::race}, stream);
    } else if (!record && device_code) {
      take_title({.text = "Report without its first line"}, stream);
    } else if (record && record->conflicts_with(detail)) {
      Record rest({.text = record->what, .kind = record->kind}, line_);
      rest.count = std::exchange(record->count, 1) - 1;
      close_record(stream);
      record = std::move(rest);
    }
    stream.unknown_title.clear();
    if (!record) return;
    facts_.recognised = true;
    record->add(detail);
  }

  void take_summary(const ToolMessage& summary, Stream& stream) {
    if (stream.open_runs > 0) --stream.open_runs;
    if (stream.open_runs == 0) close_record(stream);
    stream.awaits_summary = false;
    ++facts_.summaries;
    counts_.summarised += summary.count;
    if (summary.unprinted > 0) {
      ++counts_.tool_messages;
      facts_.causes.add(Stop::unchecked,
                        fmt::format("{} not displayed; run again with --print-limit 0",
                                    counted(summary.unprinted, "hazard")));
    }
    facts_.explanations.add(std::exchange(since_summary_, {}));
  }

  void take_note(std::string_view note) {
    const std::string_view key = before(note, ": ");
    const std::string_view value = after(note, ": ");
    Run& run = facts_.run;
    if (key == "tool") run.tool = value.substr(0, 20);
    if (key == "ranks") facts_.job_ranks = parse_number<int>(value).value_or(0);
    if (key == "libraries") run.skipped_libraries = value == "skipped";
    if (key == "peak_memory_bytes") run.peak_memory = parse_number<std::uint64_t>(value);
    if (key == "memory_limit_bytes") run.memory_limit = parse_number<std::uint64_t>(value);
    if (const auto stop = enum_named<Stop>(key)) facts_.causes.add(*stop, value);
  }

  void close_record(Stream& stream) {
    if (!stream.record) return;
    if (stream.record->kind == Kind::race) counts_.hazards += stream.record->amount;
    findings_.add(*stream.record, facts_.run.log, stream.rank);
    stream.record.reset();
  }

  void add_unlisted(Kind kind, std::string_view what, std::uint64_t count) {
    Record record({.text = what, .kind = kind}, line_);
    record.count = count;
    findings_.add(record, facts_.run.log, facts_.run.rank);
  }

  // What a summary counts and the log does not show may be anybody's, so it never passes.
  void check_counts() {
    if (counts_.leak_summarised && !counts_.leak_listed) {
      add_unlisted(Kind::leak, "Leak that only the summary mentions", 1);
    }
    const std::uint64_t listed = counts_.reports + counts_.tool_messages;
    if (counts_.summarised <= listed || counts_.summarised == counts_.hazards) return;
    facts_.causes.add(facts_.warnings);
    if (listed == 0 && facts_.warnings.empty()) {
      add_unlisted(Kind::other, "Errors that only the summary mentions", counts_.summarised);
    } else if (counts_.tool_messages == 0) {
      facts_.causes.add(Stop::unchecked,
                        fmt::format("the summary counts {} but the log shows {}",
                                    counted(counts_.summarised, "report"), counts_.reports));
    }
  }

  void finish() {
    for (auto& [key, stream] : streams_) {
      close_record(stream);
      if (stream.rank) facts_.ranks.push_back(*stream.rank);
      if (stream.open_runs == 0 && !stream.awaits_summary) continue;
      facts_.unfinished = true;
      if (stream.rank) facts_.unfinished_ranks.push_back(*stream.rank);
    }
    if (facts_.summaries == 0 && !facts_.run.tool.empty()) facts_.unfinished = true;
    check_counts();
    facts_.causes.add(since_summary_);
    (counts_.reports == 0 ? facts_.causes : facts_.explanations).add(statuses_);
  }

  FindingTally& findings_;
  LogAttributes facts_;
  Counts counts_;
  std::map<std::pair<std::optional<int>, std::string>, Stream> streams_;
  Stream* current_ = nullptr;
  std::string current_prefix_;
  std::uint64_t line_ = 0;
  CauseTally since_summary_;
  CauseTally statuses_;
};

}  // namespace

LogAttributes parse_log(LineReader& log, Run run, FindingTally& findings) {
  return LogParser(findings, std::move(run)).read(log);
}

}  // namespace assay::triage
