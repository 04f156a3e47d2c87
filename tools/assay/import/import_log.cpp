#include "tools/assay/import/import_log.h"

#include <array>
#include <deque>
#include <map>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "support/core/text.h"
#include "tools/assay/import/readers.h"
#include "tools/assay/import/strip_markup.h"
#include "tools/assay/import/words.h"
#include "tools/assay/logs/line_prefix.h"

namespace assay {
namespace logs {
namespace {

constexpr std::size_t kLookAhead = 16384;  // more than any phrase, row or command line
constexpr std::size_t kMostSources = 16384;

// The lines of one rank or host. Several may print their tables at once.
class Source {
 public:
  Source(ImportContext& log, const std::string& host, std::optional<int> task)
      : readers_{nccl_reader(log, task), osu_reader(log), stream_reader(log, host),
                 cublas_reader(log, host)} {}

  void add_openings(Openings& openings) const {
    for (const auto& reader : readers_) reader->add_openings(openings);
  }

  bool read(Cursor& at) {
    for (const auto& reader : readers_) {
      if (!reader->read(at)) continue;
      if (active_ != nullptr && active_ != reader.get()) active_->close();
      active_ = reader.get();
      return true;
    }
    return false;
  }

  bool in_table() const { return active_ != nullptr && active_->in_table(); }

  void close() {
    for (const auto& reader : readers_) reader->close();
  }

 private:
  std::array<std::unique_ptr<Reader>, 4> readers_;
  Reader* active_ = nullptr;
};

class Importer {
 public:
  explicit Importer(const ImportHints& hints) : log_(hints) {
    ImportContext::add_openings(openings_);
    Source(log_, "", std::nullopt).add_openings(openings_);
  }

  void read(const Line& line) {
    std::string_view text = line.text;
    if (!in_long_line_) {
      const Unprefixed bare = strip_prefixes(text);
      text = bare.rank ? strip_inner_labels(text, bare.text, unlabelled_) : bare.text;
      if (held_.empty()) source_ = &source_of(bare);
    }
    log_.nccl_choices.read(text);
    if (line.number > 1 && held_.empty() && !in_long_line_ && is_chatter(text)) return;
    text = strip_markup(text, cleaned_);
    if (!held_.empty()) {
      joined_ = held_;
      text = joined_.append(text);
    }
    // A command goes on behind a backslash.
    const bool goes_on = !line.cut && text.size() < kLookAhead && trim(text).ends_with(" \\");
    if (goes_on) {
      held_ = text.substr(0, text.rfind('\\'));
    } else {
      held_ = scan(text, line);
    }
    in_long_line_ = line.continues;
  }

  Findings finish() {
    if (!held_.empty()) scan(held_, {.number = log_.line});
    for (Source& source : sources_) source.close();
    return log_.finish();
  }

 private:
  Source& source_of(const Unprefixed& line) {
    const auto [entry, is_new] =
        labels_.try_emplace({std::string(line.host), line.rank.value_or(-1)}, sources_.size());
    if (is_new && sources_.size() == kMostSources) {
      labels_.erase(entry);
      return sources_.back();
    }
    if (is_new) sources_.emplace_back(log_, std::string(line.host), line.rank);
    return sources_[entry->second];
  }

  // Returns the end of a piece, which waits for the next so that no row is split.
  std::string_view scan(std::string_view text, const Line& line) {
    Cursor at(text, line.cut);
    log_.start_line(line.number, at);
    const std::size_t left_over = line.continues ? kLookAhead : 0;

    bool understood = false;
    for (skip_to_word(at); at.rest().size() > left_over; skip_to_word(at)) {
      const bool opening = openings_.admit(at.rest());
      if ((opening || may_be_a_cell(at.rest())) && source_->read(at)) {
        understood = true;
      } else if (!opening || !log_.read(at)) {
        skip_word(at, line.number == 1);
      }
    }
    if (!understood && source_->in_table() && looks_like_data(text)) {
      log_.findings.unreadable(line.number, text);
    }
    return at.rest();
  }

  ImportContext log_;
  Openings openings_;
  std::deque<Source> sources_;
  std::map<std::pair<std::string, int>, std::size_t> labels_;
  Source* source_ = nullptr;
  std::string held_;
  std::string joined_;
  std::string unlabelled_;
  std::string cleaned_;
  bool in_long_line_ = false;
};

}  // namespace
}  // namespace logs

logs::Findings read_log(LineReader& lines, const ImportHints& hints) {
  logs::Importer importer(hints);
  while (const auto line = lines.next()) importer.read(*line);
  logs::Findings findings = importer.finish();
  // A program holds the phrases that it prints, but no rows.
  if (findings.recognised() && (!lines.binary() || findings.rows().size() > 0)) return findings;
  if (hints.is_error_stream && !lines.binary() && findings.ended_early()) return findings;
  const char* cause = lines.binary() ? "is binary or compressed" : "holds no benchmark output";
  throw UsageError(fmt::format(
      "'{}' {}; the known logs are those of nccl-tests, rccl-tests, OSU, STREAM, NVIDIA-STREAM, "
      "BabelStream and simpleCUBLAS",
      lines.name(), lines.empty() ? "is empty" : cause));
}

Result import_log(LineReader lines, const ImportHints& hints) {
  const logs::Findings findings = read_log(lines, hints);
  if (findings.rows().size() > json::kLongestList) {
    throw UsageError(fmt::format("'{}' passes the limit of {} rows; split it", lines.name(),
                                 json::kLongestList));
  }
  Result result = findings.summary();
  result.rows.reserve(findings.rows().size());
  findings.rows().for_each(host_count(result), [&](const Row& row) { result.rows.push_back(row); });
  return result;
}

Result import_log(const std::string& path, const ImportHints& hints) {
  return import_log(LineReader(path), hints);
}

}  // namespace assay
