#include "tools/assay/results/presentation.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

std::size_t characters_in(std::string_view text) {
  const auto starts_one = [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; };
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_one));
}

// Text that stays text in a Markdown paragraph or table cell.
std::string markdown_text(std::string_view text) {
  constexpr std::string_view kActive = "\\`*_[]|~$!";
  std::string safe;
  for (const char c : markup_text(text)) {
    if (kActive.find(c) != std::string_view::npos) safe += '\\';
    safe += c;
    // A zero-width space keeps a forge from making a mention or a link of what follows.
    if (c == '@' || safe.ends_with(":/") || safe.ends_with("www")) safe += "&#8203;";
  }
  return safe;
}

}  // namespace

void say(std::string_view text) { std::fprintf(stderr, "assay: %s\n", printable(text).c_str()); }

double parse_threshold(std::string_view text) {
  const bool as_percent = text.ends_with('%');
  const auto number =
      parse_number<double>(trim(text.substr(0, text.size() - (as_percent ? 1 : 0))));
  if (!number || !std::isfinite(*number) || *number < 0 || (!as_percent && *number >= 1)) {
    throw UsageError(fmt::format(
        "bad threshold '{}': expected a percentage such as 5%, or a fraction such as 0.05", text));
  }
  return as_percent ? *number / 100 : *number;
}

std::string clipped(std::string_view text, std::size_t length) {
  if (text.size() <= length) return std::string(text);
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xc0U) == 0x80) --length;
  return std::string(text.substr(0, length)) + "…";
}

std::string markup_text(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {  // clang-format off
      case '&':  safe += "&amp;"; break;
      case '<':  safe += "&lt;"; break;
      case '>':  safe += "&gt;"; break;
      case '"':  safe += "&quot;"; break;
      default:   safe += c;
    }  // clang-format on
  }
  return safe;
}

void Table::drop_empty_columns() {
  for (std::size_t column = alignment.size() - 1; column > 0; --column) {
    const auto empty = [&](const auto& row) { return row[column].empty(); };
    if (!std::all_of(rows.begin() + 1, rows.end(), empty)) continue;
    alignment.erase(column, 1);
    for (auto& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
}

std::string Table::text() const {
  constexpr std::size_t kWidest = 100;  // one long cell must not stretch every line
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t width = characters_in(printable(row[i]));
      if (width <= kWidest) widths[i] = std::max(widths[i], width);
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - std::min(widths[i], characters_in(cell)), ' ');
      line += alignment[i] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string Table::markdown() const {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", markdown_text(cell));
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (const char side : alignment) text += side == 'r' ? "| ---: " : "| --- ";
    text += "|\n";
  }
  return text;
}

std::string Table::html() const {
  std::string text = "<div class=\"scroll\"><table><thead>";
  for (const auto& row : rows) {
    const bool heading = &row == &rows.front();
    text += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("<{0}{1}>{2}</{0}>", heading ? "th" : "td",
                          alignment[i] == 'r' ? " class=\"r\"" : "", markup_text(row[i]));
    }
    text += heading ? "</tr></thead>\n" : "</tr>\n";
  }
  return text + "</table></div>\n";
}

std::string Outline::text() const {
  std::string text;
  for (const Table& table : tables) text += table.rows.size() > 1 ? table.text() + '\n' : "";
  for (const std::string& line : remarks) text += printable(line) + '\n';
  return text + fmt::format("Verdict: {}. {}\n", verdict, printable(headline));
}

std::string Outline::markdown() const {
  std::string text = fmt::format("**Verdict: {}.** {}\n", verdict, markdown_text(headline));
  for (const Table& table : tables) text += table.rows.size() > 1 ? '\n' + table.markdown() : "";
  for (const std::string& line : remarks) text += '\n' + markdown_text(line) + '\n';
  return text;
}

}  // namespace assay
