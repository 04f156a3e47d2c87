#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace assay {

struct Line {
  std::string_view text;     // without its line end; valid until the next line is read
  std::uint64_t number = 0;  // from 1, as an editor counts
  bool continues = false;    // the next Line is a further piece of this one
  bool cut = false;          // the input ends here, without a line end
};

// Reads a log of any size in constant memory and linear time. Lines come out as UTF-8 without byte
// order marks, terminal codes or NULs, and with no-break spaces as spaces. LF, CRLF and a lone CR
// all end a line. Throws UsageError if the input cannot be read.
class LineReader {
 public:
  // A line of more than about this many bytes comes in pieces, parted at a space where it has one.
  static constexpr std::size_t kLongestPiece = std::size_t{1} << 20U;

  explicit LineReader(const std::string& path);  // "-" is standard input
  static LineReader from_text(std::string_view text, std::string name = "text");  // not copied
  LineReader(LineReader&&) noexcept;
  ~LineReader();

  std::optional<Line> next();

  // For messages: the path, or "standard input".
  const std::string& name() const { return name_; }

  // Judged from the first bytes, and meant to explain why nothing was recognised: a real log may
  // hold binary output too.
  bool empty() const { return empty_; }
  bool binary() const { return binary_; }

 private:
  class Source;
  LineReader(std::unique_ptr<Source> source, std::string name);

  bool refill();
  Line take(std::size_t length, std::size_t line_end);
  std::size_t find_cached(char wanted, std::size_t& cache) const;

  std::unique_ptr<Source> source_;
  std::string name_;
  std::string buffer_;
  std::string cleaned_;
  std::size_t start_ = 0;
  std::size_t next_lf_ = 0;
  std::size_t next_cr_ = 0;
  std::uint64_t number_ = 1;
  bool needs_cleaning_ = false;
  bool cr_counts_ = false;
  bool empty_ = false;
  bool binary_ = false;
};

}  // namespace assay
