#include "tools/assay/import/import_log.h"

#include <array>
#include <deque>
#include <map>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "tools/assay/import/import_context.h"

namespace assay {
namespace logs {
namespace {

constexpr std::size_t kLookAhead = 16384;  // more than any phrase, row or command line
constexpr std::size_t kMostSources = 16384;

// The readers are asked at the start of each word.
constexpr bool in_word(char c) { return is_name_character(c) || c == '.' || c == '-' || c == '^'; }

// A rule of dashes is no part of the word behind it, but a minus sign is.
void skip_to_word(Cursor& at) {
  const auto is_rule = [&] { return at.peek() == '-' && !starts_with_digit(at.rest().substr(1)); };
  while (!at.rest().empty() && (!in_word(at.peek()) || is_rule())) at.advance(1);
}

// Where line ends were deleted, words have grown together: "CUDAArray", "9.0simple".
bool starts_a_glued_word(std::string_view text, std::size_t i) {
  const auto upper = [&](std::size_t j) {
    return j < text.size() && text[j] >= 'A' && text[j] <= 'Z';
  };
  if (!is_letter(text[i]) || text[i - 1] == '_') return false;
  return !is_letter(text[i - 1]) || (upper(i) && (!upper(i - 1) || !upper(i + 1)));
}

void skip_word(Cursor& at, bool glued) {
  const std::string_view text = at.rest();
  std::size_t i = 1;
  for (; i < text.size() && in_word(text[i]) && text[i] != '^'; ++i) {
    if (glued ? starts_a_glued_word(text, i) : text[i] == '-' && text[i - 1] == '-') break;
  }
  at.advance(i);
}

bool looks_like_data(std::string_view line) {
  constexpr int kMostWords = 24;
  const auto is_csv_row = [&](char separator) {
    return std::ranges::count_if(split(after(line, {&separator, 1}), separator),
                                 starts_with_digit) >= 7;
  };
  if (is_csv_row(',') || is_csv_row(';')) return true;
  Cursor at(line);
  const bool figure_first = is_digit(at.skip_blanks().peek());
  int words = 0;
  int numbers = 0;
  for (; words < kMostWords && !at.at_line_end() && !at.sees("#"); ++words) {
    if (!figure_first && words - numbers > 2) return false;
    if (at.number()) {
      ++numbers;
    } else {
      at.word();
    }
  }
  if (figure_first) return words >= 2 && 2 * numbers >= words;
  return numbers >= 4 && 4 * numbers >= 3 * words;
}

// Most of a large log is NCCL's own. A table that ran into such a line would show by its padding.
bool is_chatter(std::string_view line) {
  constexpr std::size_t kLongest = 1000;
  const auto start = line.find("] NCCL INFO ");
  if (start == kNowhere || line.size() > kLongest) return false;
  const std::string_view head = line.substr(0, start);
  return std::ranges::count(head, ' ') <= 1 && !contains(head, "#") &&
         !contains_any(line.substr(start), {"#", "nranks", "version", "by environment", "     "});
}

// As in "12[a000]" or "3/4", which start like a figure but are no cell of a table.
bool is_other_number(std::string_view text) {
  const std::size_t i = leading_digits(text).size();
  return i > 0 && i < text.size() && !is_blank(text[i]) && text[i] != '.';
}

// The lines of one rank or host. Several may print their tables at once.
class Source {
 public:
  Source(ImportContext& log, const Unprefixed& label)
      : readers_{nccl_reader(log, label), osu_reader(log, label), stream_reader(log, label),
                 cublas_reader(log, label)} {}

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
  explicit Importer(const ImportHints& hints) : log_(hints) {}

  void read(const Line& line) {
    std::string_view text = line.text;
    if (!in_long_line_) {
      const Unprefixed bare = strip_prefixes(text);
      const std::string label = bare.rank ? inner_label(text, bare.text) : "";
      text = label.empty() ? bare.text : unlabelled_ = replace_all(bare.text, label, " ");
      if (held_.empty()) source_ = &source_of(bare);
    }
    log_.nccl_choices.read(text);
    if (line.number > 1 && held_.empty() && !in_long_line_ && is_chatter(text)) return;
    text = strip_markup(text, cleaned_);
    if (!held_.empty()) text = joined_.assign(held_).append(text);
    // A command goes on behind a backslash.
    const bool goes_on = !line.cut && text.size() < kLookAhead && trim(text).ends_with(" \\");
    held_ = goes_on ? text.substr(0, text.rfind('\\')) : scan(text, line);
    in_long_line_ = line.continues;
  }

  Findings finish() {
    if (!held_.empty()) scan(held_, {.number = log_.line});
    for (Source& source : sources_) source.close();
    return log_.finish();
  }

 private:
  Source& source_of(const Unprefixed& line) {
    const std::pair label{std::string(line.host), line.rank.value_or(-1)};
    if (const auto known = labels_.find(label); known != labels_.end()) return *known->second;
    if (sources_.size() < kMostSources) labels_[label] = &sources_.emplace_back(log_, line);
    return sources_.back();
  }

  // Returns the end of a piece, which waits for the next so that no row is split.
  std::string_view scan(std::string_view text, const Line& line) {
    Cursor at(text, line.cut);
    log_.start_line(line.number, at);
    const std::size_t left_over = line.continues ? kLookAhead : 0;

    bool understood = false;
    for (skip_to_word(at); at.rest().size() > left_over; skip_to_word(at)) {
      if (!is_other_number(at.rest()) && source_->read(at)) {
        understood = true;
      } else if (!log_.read_phrase(at) && !log_.commands.read_phrase(at)) {
        skip_word(at, line.number == 1);
      }
    }
    if (!understood && source_->in_table() && looks_like_data(text)) {
      log_.findings.unreadable(line.number, text);
    }
    return at.rest();
  }

  ImportContext log_;
  std::deque<Source> sources_;
  std::map<std::pair<std::string, int>, Source*> labels_;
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

}  // namespace assay
