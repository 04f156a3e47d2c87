#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "support/core/control_groups.h"
#include "support/core/scan.h"
#include "support/core/text.h"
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

std::string tool_in_name(std::string_view path) {
  for (const char* tool : {"memcheck", "racecheck", "initcheck", "synccheck"}) {
    if (contains(file_name(path), tool)) return tool;
  }
  return {};
}

}  // namespace

// Adds one log to the job. The lines of several ranks may alternate in it.
class Triage::LogParser {
 public:
  LogParser(Triage& job, const std::string& name)
      : job_(job), run_{.log = name, .rank = rank_in_name(name)} {}

  // False if it is no log.
  bool read(LineReader& reader) {
    constexpr std::size_t kLongestMessage = 64 * 1024;
    std::string carried;  // the last message of a piece, whose end is in the next piece
    bool continued = false;
    while (const auto line = reader.next()) {
      line_ = line->number;
      const std::string joined =
          carried.empty() ? "" : std::exchange(carried, {}).append(line->text);
      std::string_view text = joined.empty() ? line->text : joined;
      const auto last = line->continues ? text.rfind(kMarker) : kNowhere;
      if (last != kNowhere && text.size() - last < kLongestMessage) {
        carried = text.substr(last);
        text = text.substr(0, last);
      }
      take_line(text, continued);
      continued = line->continues;
    }
    take_line(carried, continued);
    for (auto& [key, stream] : streams_) close_record(stream);
    // A program may hold a launcher's phrases, but no summary.
    if (!recognised_ || (reader.binary() && counts_.summaries == 0)) return false;
    check_counts();
    job_.causes_.add(since_summary_);
    (counts_.reports == 0 ? job_.causes_ : job_.explanations_).add(statuses_);
    note_ranks();
    note_log(job_.partial_);
    return true;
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

  void take_line(std::string_view line, bool continued) {
    Marker marker = find_marker(line, 0);
    if (marker.start == kNowhere) return take_job_message(line);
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
    current_->rank = key.first ? key.first : run_.rank;
    current_prefix_ = prefix;
    return *current_;
  }

  void take_job_message(std::string_view line) {
    if (const auto ranks = ranks_launched(line)) job_ranks_ = *ranks;
    const auto message = parse_job_message(line);
    if (!message) return;
    recognised_ = true;
    const std::array by_weight{&job_.causes_, &since_summary_, &statuses_, &job_.explanations_};
    by_weight.at(static_cast<std::size_t>(message->weight))->add(message->stop, message->evidence);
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
        warnings_.add(Stop::unchecked, message.text);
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
        job_.causes_.add(message.stop, message.text);
        if (message.stop != Stop::failed) ++counts_.tool_messages;
        break;
      case Type::note:
        take_note(message.text);
        break;
      case Type::report:
        take_title(message, stream);
        break;
      default:
        return take_detail(message, stream);
    }
    stream.unknown_title.clear();
    recognised_ = true;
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
    recognised_ = true;
    record->add(detail);
  }

  void take_summary(const ToolMessage& summary, Stream& stream) {
    if (stream.open_runs > 0) --stream.open_runs;
    if (stream.open_runs == 0) close_record(stream);
    stream.awaits_summary = false;
    ++counts_.summaries;
    counts_.summarised += summary.count;
    if (summary.unprinted > 0) {
      ++counts_.tool_messages;
      job_.causes_.add(Stop::unchecked,
                       fmt::format("{} not displayed; run again with --print-limit 0",
                                   counted(summary.unprinted, "hazard")));
    }
    job_.explanations_.add(std::exchange(since_summary_, {}));
  }

  void take_note(std::string_view note) {
    const std::string_view key = before(note, ": ");
    const std::string_view value = after(note, ": ");
    if (key == "tool") run_.tool = value.substr(0, 20);
    if (key == "ranks") job_ranks_ = parse_number<int>(value).value_or(0);
    if (key == "libraries") run_.skipped_libraries = value == "skipped";
    if (key == "peak_memory_bytes") run_.peak_memory = parse_number<std::uint64_t>(value);
    if (key == "memory_limit_bytes") run_.memory_limit = parse_number<std::uint64_t>(value);
    if (const auto stop = enum_named<Stop>(key)) job_.causes_.add(*stop, value);
  }

  void close_record(Stream& stream) {
    if (!stream.record) return;
    if (stream.record->kind == Kind::race) counts_.hazards += stream.record->amount;
    job_.findings_.add(*stream.record, run_.log, stream.rank);
    stream.record.reset();
  }

  void add_unlisted(Kind kind, std::string_view what, std::uint64_t count) {
    Record record({.text = what, .kind = kind}, line_);
    record.count = count;
    job_.findings_.add(record, run_.log, run_.rank);
  }

  // What a summary counts and the log does not show may be anybody's, so it never passes.
  void check_counts() {
    if (counts_.leak_summarised && !counts_.leak_listed) {
      add_unlisted(Kind::leak, "Leak that only the summary mentions", 1);
    }
    const std::uint64_t listed = counts_.reports + counts_.tool_messages;
    if (counts_.summarised <= listed || counts_.summarised == counts_.hazards) return;
    job_.causes_.add(warnings_);
    if (listed == 0 && warnings_.empty()) {
      add_unlisted(Kind::other, "Errors that only the summary mentions", counts_.summarised);
    } else if (counts_.tool_messages == 0) {
      job_.causes_.add(Stop::unchecked,
                       fmt::format("the summary counts {} but the log shows {}",
                                   counted(counts_.summarised, "report"), counts_.reports));
    }
  }

  void note_ranks() {
    bool unfinished = counts_.summaries == 0 && !run_.tool.empty();
    for (const auto& [key, stream] : streams_) {
      const bool is_open = stream.open_runs > 0 || stream.awaits_summary;
      unfinished = unfinished || is_open;
      if (!stream.rank) continue;
      if (is_open) job_.unfinished_ranks_.insert(*stream.rank);
      job_.ranks_[run_.tool.empty() ? tool_in_name(run_.log) : run_.tool].insert(*stream.rank);
      job_.last_rank_ = std::max({job_.last_rank_, *stream.rank, std::max(job_ranks_, 0) - 1});
    }
    job_.last_rank_ = std::max(job_.last_rank_, run_.rank.value_or(-1));
    if (unfinished) job_.unfinished_logs_.push_back(run_.log);
  }

  void note_log(Outcome& outcome) const {
    constexpr std::size_t kMostNotes = 4;
    outcome.logs.push_back(run_.log);
    outcome.summaries += counts_.summaries;
    for (const auto& [stop, warning, count] : warnings_.sorted()) {
      if (outcome.notes.size() < kMostNotes && !contains(outcome.notes, warning))
        outcome.notes.push_back(warning);
    }
    if (run_.tool.empty()) return;
    outcome.runs.push_back(run_);
    outcome.peak_memory = std::max(outcome.peak_memory, run_.peak_memory);
    lower_to(outcome.memory_limit, run_.memory_limit);
  }

  Triage& job_;
  Run run_;
  bool recognised_ = false;
  int job_ranks_ = 0;  // as `assay sanitize` or an echoed command gives it
  std::map<std::pair<std::optional<int>, std::string>, Stream> streams_;
  Stream* current_ = nullptr;
  std::string current_prefix_;
  std::uint64_t line_ = 0;
  CauseTally since_summary_;
  CauseTally statuses_;
  CauseTally warnings_;

  // To check the summaries against, over the whole log.
  struct {
    std::uint64_t summaries = 0;
    std::uint64_t summarised = 0;
    std::uint64_t reports = 0;
    std::uint64_t hazards = 0;
    std::uint64_t tool_messages = 0;
    bool leak_summarised = false;
    bool leak_listed = false;
  } counts_;
};

void Triage::read(LineReader& log) {
  if (LogParser(*this, log.name()).read(log)) return;
  const char* why = log.binary()
                        ? "is a binary file, not a log (unpack it first if it is compressed)"
                        : "holds no output of compute-sanitizer or cuda-memcheck, and no word of a "
                          "job that ended early";
  throw UsageError(fmt::format("'{}' {}", log.name(), log.empty() ? "is empty" : why));
}

void Triage::read_if_log(LineReader& file) {
  last_rank_ = std::max(last_rank_, rank_in_name(file.name()).value_or(-1));
  if (file.empty()) return;
  if (file.binary() || !LogParser(*this, file.name()).read(file))
    other_files_.emplace_back(file_name(file.name()));
}

}  // namespace assay::triage
