#include "tools/assay/logs/line_reader.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include "support/core/errors.h"

namespace assay {
namespace {

constexpr std::size_t kBlock = std::size_t{256} * 1024;
constexpr std::size_t kSample = 4096;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
constexpr std::string_view kZeroWidthSpace = "\xe2\x80\x8b";
constexpr std::string_view kFirstBytesToClean("\x1b\0\xef\xc2\xe2", 5);
constexpr auto kNone = std::string_view::npos;

bool looks_binary(std::string_view start) {
  start = start.substr(0, kSample);
  const auto odd = std::count_if(start.begin(), start.end(), [](unsigned char c) {
    return c < 0x20 && (c < '\a' || c > '\r') && c != 0x1b;
  });
  return static_cast<std::size_t>(odd) * 32 > start.size();
}

bool has_bytes_to_clean(std::string_view text) {
  return std::ranges::any_of(kFirstBytesToClean, [&](char c) { return text.find(c) != kNone; });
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
    std::size_t plain = 0;
    while (plain < text.size() && text[plain] >= ' ' && text[plain] <= '~') ++plain;
    cleaned.append(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) return;
    std::size_t length = 1;
    if (text.front() == '\x1b') {
      length = escape_length(text);
    } else if (text.starts_with(kByteOrderMark) || text.starts_with(kZeroWidthSpace)) {
      length = kByteOrderMark.size();
    } else if (text.starts_with(kNoBreakSpace)) {
      length = kNoBreakSpace.size();
      cleaned += ' ';
    } else if (text.front() != '\0') {
      cleaned += text.front();
    }
    text.remove_prefix(length);
  }
}

[[noreturn]] void cannot_read(const std::string& path) {
  throw UsageError(fmt::format("cannot read '{}': {}", path, std::strerror(errno)));
}

}  // namespace

// Blocks of UTF-8 from a descriptor or from memory.
class LineReader::Source {
 public:
  explicit Source(std::string_view text) : text_(text) {}
  explicit Source(const std::string& path)
      : path_(path),
        descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) cannot_read(path);
  }
  ~Source() {
    if (descriptor_ >= 0) close(descriptor_);
    if (from_utf16_) iconv_close(*from_utf16_);
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  bool append_block(std::string& text) {
    const std::string_view block = read_block();
    if (std::exchange(first_, false) &&
        (block.starts_with("\xff\xfe") || block.starts_with("\xfe\xff")))
      from_utf16_ = iconv_open("UTF-8", "UTF-16");
    if (from_utf16_) {
      append_utf16(block, text);
    } else {
      text.append(block);
    }
    return !block.empty();
  }

 private:
  std::string_view read_block() {
    if (descriptor_ < 0) {
      const std::string_view block = text_.substr(0, kBlock);
      text_.remove_prefix(block.size());
      return block;
    }
    block_.resize(kBlock);
    std::size_t filled = 0;
    while (filled < kBlock && !ended_) {
      const ssize_t count = read(descriptor_, &block_[filled], kBlock - filled);
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) cannot_read(path_);
      ended_ = count == 0;
      filled += static_cast<std::size_t>(count);
    }
    return {block_.data(), filled};
  }

  void append_utf16(std::string_view block, std::string& text) {
    undecoded_ += block;
    char* in = undecoded_.data();
    std::size_t in_left = undecoded_.size();
    std::size_t out_left = 2 * in_left;
    text.resize(text.size() + out_left);
    char* out = text.data() + text.size() - out_left;
    while (iconv(*from_utf16_, &in, &in_left, &out, &out_left) != 0 && errno != EINVAL) {
      if (errno != EILSEQ) cannot_read(path_);
      in += 2;  // half of a surrogate pair
      in_left -= 2;
    }
    text.resize(text.size() - out_left);
    undecoded_.erase(0, undecoded_.size() - in_left);
  }

  std::string path_;
  int descriptor_ = -1;
  bool ended_ = false;
  std::string_view text_;
  std::string block_;
  bool first_ = true;
  std::optional<iconv_t> from_utf16_;
  std::string undecoded_;  // a character that two blocks share
};

LineReader::LineReader(const std::string& path)
    : LineReader(std::make_unique<Source>(path), path == "-" ? "standard input" : path) {}

LineReader LineReader::from_text(std::string_view text, std::string name) {
  return {std::make_unique<Source>(text), std::move(name)};
}

LineReader::LineReader(std::unique_ptr<Source> source, std::string name)
    : source_(std::move(source)), name_(std::move(name)) {
  refill();
  empty_ = buffer_.find_first_not_of(" \t\r\n\xef\xbb\xbf") == kNone;
  binary_ = looks_binary(buffer_);
  cr_counts_ = next_lf_ == kNone;
}

LineReader::LineReader(LineReader&&) noexcept = default;
LineReader::~LineReader() = default;

bool LineReader::refill() {
  buffer_.erase(0, start_);
  start_ = 0;
  const bool more = source_->append_block(buffer_);
  next_lf_ = buffer_.find('\n');
  next_cr_ = buffer_.find('\r');
  needs_cleaning_ = has_bytes_to_clean(buffer_);
  return more;
}

// Searches each stretch of the buffer once, however many lines it holds.
std::size_t LineReader::find_cached(char wanted, std::size_t& cache) const {
  if (cache < start_) cache = buffer_.find(wanted, start_);
  return cache;
}

Line LineReader::take(std::size_t length, std::size_t line_end) {
  Line line{{buffer_.data() + start_, length}, number_};
  start_ += length + line_end;
  if (line_end > 0 && (cr_counts_ || buffer_[start_ - 1] == '\n')) ++number_;
  if (needs_cleaning_ && has_bytes_to_clean(line.text)) {
    clean(line.text, cleaned_);
    line.text = cleaned_;
  }
  return line;
}

std::optional<Line> LineReader::next() {
  for (bool more = true;; more = refill()) {
    const std::size_t end = std::min(find_cached('\n', next_lf_), find_cached('\r', next_cr_));
    const std::size_t left = buffer_.size() - start_;
    if (end != kNone) {
      const std::size_t after = buffer_.find_first_not_of('\r', end);  // a terminal doubles CRs
      if (after != kNone && buffer_[after] == '\n') return take(end - start_, after + 1 - end);
      if (after != kNone) return take(end - start_, after - end);
      if (!more || left > kLongestPiece) return take(end - start_, buffer_.size() - end);
    } else if (left > kLongestPiece) {
      const std::size_t space = std::string_view(buffer_).substr(start_, kLongestPiece).rfind(' ');
      Line piece = take(space == kNone || space < kLongestPiece / 2 ? kLongestPiece : space, 0);
      piece.continues = true;
      return piece;
    } else if (!more) {
      if (left == 0) return std::nullopt;
      Line last = take(left, 0);
      last.cut = true;
      return last;
    }
  }
}

}  // namespace assay
