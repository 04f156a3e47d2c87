#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

void say(std::string_view text);  // one line on standard error

// "5%" or 0.05. Throws UsageError, also for a bare 5, which could mean either.
double parse_threshold(std::string_view text);

// Shortened to about `length` bytes, between characters.
std::string clipped(std::string_view text, std::size_t length);

// Text that stays text in an element or a double-quoted attribute of HTML or XML.
std::string markup_text(std::string_view text);

// Cells are plain text, made safe for each format. The first row is the heading.
struct Table {
  std::string alignment;  // 'l' or 'r' for each column
  std::vector<std::vector<std::string>> rows;

  void drop_empty_columns();

  std::string text() const;
  std::string markdown() const;
  std::string html() const;
};

// What compare and history have to say.
struct Outline {
  std::string_view verdict;
  std::string headline;
  std::vector<Table> tables;  // one with only its heading is left out
  std::vector<std::string> remarks;

  std::string text() const;
  std::string markdown() const;
};

}  // namespace assay
