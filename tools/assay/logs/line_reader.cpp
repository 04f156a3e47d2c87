#include "tools/assay/logs/line_reader.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include "support/core/errors.h"
#include "support/core/scan.h"

namespace assay {
namespace {

constexpr std::size_t kBlock = std::size_t{256} * 1024;
constexpr std::size_t kSample = 4096;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
constexpr std::string_view kZeroWidthSpace = "\xe2\x80\x8b";

bool looks_binary(std::string_view start) {
  start = start.substr(0, kSample);
  const auto odd = std::count_if(start.begin(), start.end(), [](unsigned char c) {
    return c < 0x20 && (c < '\a' || c > '\r') && c != 0x1b;
  });
  return static_cast<std::size_t>(odd) * 32 > start.size();
}

bool has_bytes_to_clean(std::string_view text) {
  return contains_any(text, {"\x1b", "\xef", "\xc2", "\xe2"});
}

// The length of the terminal code that starts `text`.
std::size_t escape_length(std::string_view text) {
  if (text.size() < 2) return text.size();
  std::size_t i = 2;
  if (text[1] == '[') {
    while (i < text.size() && text[i] >= 0x20 && text[i] < 0x40) ++i;
    return std::min(i + 1, text.size());
  }
  if (text[1] == ']') {  // a window title or a link
    while (i < text.size() && text[i] != '\a' && text[i] != '\x1b') ++i;
    return i < text.size() && text[i] == '\a' ? i + 1 : i;
  }
  return text[1] == '(' || text[1] == ')' ? std::min<std::size_t>(3, text.size()) : 2;
}

void clean(std::string_view text, std::string& cleaned) {
  cleaned.clear();
  while (!text.empty()) {
    if (text.front() == '\x1b') {
      text.remove_prefix(escape_length(text));
    } else if (consume(text, kNoBreakSpace)) {
      cleaned += ' ';
    } else if (!consume(text, kByteOrderMark) && !consume(text, kZeroWidthSpace)) {
      cleaned += text.front();
      text.remove_prefix(1);
    }
  }
}

// Moves the whole characters from `wide` to the end of `text`. False if iconv fails.
bool move_utf16(iconv_t converter, std::string& wide, std::string& text) {
  char* in = wide.data();
  std::size_t in_left = wide.size();
  std::size_t out_left = 2 * in_left;
  text.resize(text.size() + out_left);
  char* out = text.data() + text.size() - out_left;
  while (iconv(converter, &in, &in_left, &out, &out_left) != 0 && errno != EINVAL) {
    if (errno != EILSEQ) return false;
    in += 2;  // half of a surrogate pair
    in_left -= 2;
  }
  text.resize(text.size() - out_left);
  wide.erase(0, wide.size() - in_left);
  return true;
}

[[noreturn]] void cannot_read(const std::string& path) {
  throw UsageError(fmt::format("cannot read '{}': {}", path, std::strerror(errno)));
}

}  // namespace

LineReader::LineReader(const std::string& path)
    : LineReader(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"),
                 path == "-" ? "standard input" : path) {}

LineReader LineReader::from_text(std::string_view text, std::string name) {
  return {fmemopen(const_cast<char*>(text.empty() ? "" : text.data()), text.size(), "r"),
          std::move(name)};
}

LineReader::LineReader(std::FILE* file, std::string name)
    : name_(std::move(name)), file_(file, std::fclose) {
  if (!file_) cannot_read(name_);
  read_block();
  empty_ = !binary_ && buffer_.find_first_not_of(" \t\r\n\xef\xbb\xbf") == kNowhere;
  cr_counts_ = !contains(buffer_, "\n");
}

bool LineReader::read_block() {
  if (std::feof(file_.get()) != 0) return false;
  const bool is_first = !std::exchange(has_begun_, true);
  const std::size_t kept = undecoded_.size();
  undecoded_.resize(kept + kBlock);
  undecoded_.resize(kept + std::fread(&undecoded_[kept], 1, kBlock, file_.get()));
  if (std::ferror(file_.get()) != 0) cannot_read(name_);
  if (is_first && starts_with_any(undecoded_, {"\xff\xfe", "\xfe\xff"}))
    from_utf16_.reset(iconv_open("UTF-8", "UTF-16"), iconv_close);
  buffer_.erase(0, std::exchange(start_, 0));
  if (from_utf16_ && !move_utf16(from_utf16_.get(), undecoded_, buffer_)) cannot_read(name_);
  if (!from_utf16_) buffer_ += std::exchange(undecoded_, {});
  if (is_first) binary_ = looks_binary(buffer_);
  if (buffer_.find('\0') != kNowhere) std::erase(buffer_, '\0');
  needs_cleaning_ = has_bytes_to_clean(buffer_);
  return true;
}

Line LineReader::take(std::size_t length, std::size_t line_end) {
  const bool is_last = start_ + length == buffer_.size();
  Line line{{buffer_.data() + start_, length}, number_, line_end == 0 && !is_last, is_last};
  start_ += length + line_end;
  if (line_end > 0 && (cr_counts_ || buffer_[start_ - 1] == '\n')) ++number_;
  if (needs_cleaning_ && has_bytes_to_clean(line.text)) {
    clean(line.text, cleaned_);
    line.text = cleaned_;
  }
  return line;
}

std::optional<Line> LineReader::next() {
  for (bool more = true;; more = read_block()) {
    const std::size_t end = start_ + std::strcspn(&buffer_[start_], "\r\n");
    const std::size_t left = buffer_.size() - start_;
    if (end < buffer_.size()) {
      const std::size_t after = buffer_.find_first_not_of('\r', end);  // a terminal doubles CRs
      if (after != kNowhere && buffer_[after] == '\n') return take(end - start_, after + 1 - end);
      if (after != kNowhere) return take(end - start_, after - end);
      if (!more || left > kLongestPiece) return take(end - start_, buffer_.size() - end);
    } else if (left > kLongestPiece) {
      const std::size_t space = std::string_view(buffer_).substr(start_, kLongestPiece).rfind(' ');
      return take(space == kNowhere || space < kLongestPiece / 2 ? kLongestPiece : space, 0);
    } else if (!more) {
      return left == 0 ? std::nullopt : std::optional(take(left, 0));
    }
  }
}

}  // namespace assay
