#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "tools/assay/import/cursor.h"

// Where in a line the readers are asked. Inline, as this runs for every byte of a log.
namespace assay::logs {

inline constexpr std::array<bool, 256> kInWord = [] {
  std::array<bool, 256> table{};
  for (std::size_t i = 0; i < 128; ++i) {
    const auto c = static_cast<char>(i);
    table[i] = is_name_character(c) || c == '.' || c == '-' || c == '^';
  }
  return table;
}();

inline bool in_word(char c) { return kInWord[static_cast<unsigned char>(c)]; }

// A rule of dashes is no part of the word behind it, but a minus sign is.
inline void skip_to_word(Cursor& at) {
  const std::string_view text = at.rest();
  std::size_t i = 0;
  while (i < text.size() && (!in_word(text[i]) || (text[i] == '-' && (i + 1 == text.size() ||
                                                                      !is_digit(text[i + 1]))))) {
    ++i;
  }
  at.advance(i);
}

// Where line ends were deleted, words have grown together: "CUDAArray", "9.0simple".
inline bool starts_a_glued_word(std::string_view text, std::size_t i) {
  const auto upper = [&](std::size_t j) {
    return j < text.size() && text[j] >= 'A' && text[j] <= 'Z';
  };
  if (!is_letter(text[i]) || text[i - 1] == '_') return false;
  return !is_letter(text[i - 1]) || (upper(i) && (!upper(i - 1) || !upper(i + 1)));
}

inline void skip_word(Cursor& at, bool glued) {
  const std::string_view text = at.rest();
  std::size_t i = 1;
  for (; i < text.size() && in_word(text[i]) && text[i] != '^'; ++i) {
    if (glued ? starts_a_glued_word(text, i) : text[i] == '-' && text[i - 1] == '-') break;
  }
  at.advance(i);
}

inline bool looks_like_data(std::string_view line) {
  constexpr int kMostWords = 24;
  const auto is_csv_row = [&](char separator) {
    int cells = 0;
    for (auto at = line.find(separator); at < line.size() - 1; at = line.find(separator, at + 1)) {
      if (is_digit(line[at + 1])) ++cells;
    }
    return cells >= 7;
  };
  if (line.empty()) return false;
  if (is_csv_row(',') || is_csv_row(';')) return true;
  Cursor at(line);
  at.skip_blanks();
  const bool starts_with_digit = is_digit(at.peek());
  int words = 0;
  int numbers = 0;
  for (; words < kMostWords && !at.at_line_end() && !at.sees("#"); ++words) {
    if (!starts_with_digit && words - numbers > 2) return false;
    if (at.number()) {
      ++numbers;
    } else {
      at.word();
    }
  }
  if (starts_with_digit) return words >= 2 && 2 * numbers >= words;
  return numbers >= 4 && 4 * numbers >= 3 * words;
}

// Most of a large log is NCCL's own. A table that ran into such a line would show by its padding.
inline bool is_chatter(std::string_view line) {
  constexpr std::size_t kLongest = 1000;
  const auto start = line.find("] NCCL INFO ");
  if (start == std::string_view::npos || line.size() > kLongest) return false;
  const std::string_view before = line.substr(0, start);
  const std::string_view after = line.substr(start);
  return std::ranges::count(before, ' ') <= 1 && !contains(before, "#") &&
         std::ranges::none_of(std::array{"#", "nranks", "version", "by environment", "     "},
                              [&](std::string_view sign) { return contains(after, sign); });
}

// Not so in "12[a000]" or "3/4".
inline bool may_be_a_cell(std::string_view text) {
  std::size_t i = 0;
  while (i < text.size() && is_digit(text[i])) ++i;
  return i > 0 && (i == text.size() || is_blank(text[i]) || text[i] == '.');
}

}  // namespace assay::logs
