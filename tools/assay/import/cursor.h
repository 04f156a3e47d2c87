#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::logs {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '|'; }

// A figure as it was printed.
struct Printed {
  double value = 0;
  int decimals = 0;

  double rounding() const { return 0.5 * std::pow(10.0, -decimals); }  // half of the last digit
};

// A place in a line. Readers work on phrases and not on whole lines, so that a log reads the same
// with its line ends lost. Each call skips blanks first, and takes nothing if it fails.
// Inline, as this runs for every cell of a log.
class Cursor {
 public:
  explicit Cursor(std::string_view text, bool cut = false) : rest_(text), cut_(cut) {}

  std::string_view rest() const { return rest_; }
  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  void advance(std::size_t count) { rest_.remove_prefix(count); }
  Cursor& skip_blanks() {
    while (is_blank(peek())) advance(1);
    return *this;
  }

  bool at_line_end() const { return Cursor(*this).skip_blanks().rest_.empty(); }
  bool at_cut() const { return cut_ && rest_.empty(); }  // what was just taken may be truncated
  bool in_cut_line() const { return cut_; }
  bool at_cell_end() const {
    const char c = peek();
    if (c == ',') return !starts_with_digit(rest_.substr(1));
    return rest_.empty() || is_blank(c) || c == '#' || c == '"' || c == '\'' || c == '`';
  }

  // A space in the phrase stands for any number of blanks.
  bool take(std::string_view phrase) {
    Cursor ahead = Cursor(*this).skip_blanks();
    for (const char c : phrase) {
      if (c == ' ') {
        ahead.skip_blanks();
      } else if (!consume(ahead.rest_, {&c, 1})) {
        return false;
      }
    }
    *this = ahead;
    return true;
  }
  bool take_any(Wordings phrases) {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return take(phrase); });
  }
  bool sees(std::string_view phrase) const { return Cursor(*this).take(phrase); }

  // Moves past the phrase if it starts within `reach` bytes.
  bool find(std::string_view phrase, std::size_t reach) {
    const auto start = rest_.substr(0, reach + phrase.size()).find(phrase);
    if (start != kNowhere) advance(start + phrase.size());
    return start != kNowhere;
  }

  std::string_view name() { return pass(leading(next(kLongestWord), is_name_character)); }
  std::string_view word() {
    return pass(leading(next(kLongestWord), [](char c) { return !is_blank(c) && c != '#'; }));
  }

  // Free text: up to a '#', a quote, one of `stops`, or a bounded length.
  std::string_view text(Wordings stops = {}) {
    std::string_view near = before(before(next(kLongestText), "#"), "\"");
    for (const std::string_view stop : stops) near = before(near, stop);
    return trim(pass(near));
  }

  // These two take a figure whatever follows it.
  std::optional<std::uint64_t> leading_integer() { return parse_number<std::uint64_t>(digits()); }
  std::optional<Printed> leading_number(int most_decimals = kMostDecimals) {
    const std::string_view whole = digits();
    if (whole.empty()) return std::nullopt;
    int decimals = static_cast<int>(digits_behind(".", most_decimals).size());
    if (is_letter(peek()) && starts_with_any(rest_, {"e+", "e-", "E+", "E-"})) {
      const std::string_view e = rest_.substr(0, 2);
      const int power = parse_number<int>(digits_behind(e, 2)).value_or(0);
      decimals += e.back() == '-' ? power : -power;
    }
    return Printed{parse_number<double>({whole.begin(), rest_.begin()}).value_or(0), decimals};
  }

  // A whole cell of a table, so that "1O.5" and "1,5" are not read as 1.
  std::optional<std::uint64_t> integer() { return cell(&Cursor::leading_integer); }
  std::optional<Printed> number() { return cell(&Cursor::leading_number, kMostDecimals); }

 private:
  // Bounds on every look ahead keep the time linear in the length of a line.
  static constexpr std::size_t kLongestWord = 256;
  static constexpr std::size_t kLongestText = 80;
  static constexpr std::size_t kMostDigits = 18;
  static constexpr int kMostDecimals = 30;

  std::string_view next(std::size_t most) { return skip_blanks().rest_.substr(0, most); }

  // Moves behind a part of the line.
  std::string_view pass(std::string_view part) {
    rest_ = {part.end(), rest_.end()};
    return part;
  }

  std::string_view digits() {
    const std::string_view found = leading_digits(Cursor(*this).next(kMostDigits + 1));
    return found.empty() || found.size() > kMostDigits ? "" : pass(found);
  }

  // Takes the mark only if digits follow it.
  std::string_view digits_behind(std::string_view mark, std::size_t most) {
    std::string_view text = rest_;
    if (!consume(text, mark) || !starts_with_digit(text)) return {};
    return pass(leading_digits(text.substr(0, most)));
  }

  template <class Figure, class... Limit>
  Figure cell(Figure (Cursor::*read)(Limit...), Limit... limit) {
    Cursor ahead = *this;
    const auto figure = (ahead.*read)(limit...);
    if (!figure || !ahead.at_cell_end()) return std::nullopt;
    *this = ahead;
    return figure;
  }

  std::string_view rest_;
  bool cut_;
};

}  // namespace assay::logs
