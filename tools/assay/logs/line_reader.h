#pragma once

#include <cstdint>
#include <cstdio>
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

  std::optional<Line> next();

  // For messages: the path, or "standard input".
  const std::string& name() const { return name_; }

  // Judged from the first bytes, and meant to explain why nothing was recognised: a real log may
  // hold binary output too.
  bool empty() const { return empty_; }
  bool binary() const { return binary_; }

 private:
  LineReader(std::FILE* file, std::string name);

  bool read_block();  // false at the end of the input
  Line take(std::size_t length, std::size_t line_end);

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::shared_ptr<void> from_utf16_;  // an iconv_t, if the file starts with that byte order mark
  std::string undecoded_;             // between blocks, a character that two of them share
  std::string buffer_;
  std::string cleaned_;
  std::size_t start_ = 0;
  std::uint64_t number_ = 1;
  bool has_begun_ = false;
  bool needs_cleaning_ = false;
  bool cr_counts_ = false;
  bool empty_ = false;
  bool binary_ = false;
};

// Gets a line back as its program wrote it.
struct Unprefixed {
  std::string_view text;  // the line as the program wrote it, give or take leading spaces
  std::optional<int> rank;
  std::string_view host;  // a host, pod or container
};

// Removes what launchers and log keepers put in front of a line, in any order:
//   ranks       "3: "  "[1,3]<stdout>:"  "[3] "  "[rank3]:"  "node01 3: "
//   hosts       "node01: "  "[pod/name/container] "  "worker-1  | "
//   timestamps  "2026-03-12T14:17:56.1Z "  "[2026-03-12 14:17:56] "  "Mar 12 14:17:56 "
//   quoting     "> "
// A bare host name must hold a digit, so that "srun: " and "Triad: " stay.
Unprefixed strip_prefixes(std::string_view line);

// A line without what web pages, JSON strings and launchers leave in the middle of it: tags,
// entities, "\n", spelt-out colour codes and "[1,0]<stdout>:". The result may point into `space`.
std::string_view strip_markup(std::string_view line, std::string& space);

// Some launchers label each write, and the tools print a row cell by cell: "[0] 8 float[0] 1.5".
// This is that label, or "". `text` is the end of `line`, behind its prefixes.
std::string inner_label(std::string_view line, std::string_view text);

}  // namespace assay
