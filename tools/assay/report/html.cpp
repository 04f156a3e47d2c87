#include "tools/assay/report/html.h"

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/version.h"

namespace assay::html {
namespace {

constexpr std::size_t kLongestText = 600;
constexpr std::size_t kTableBudget = 400'000;  // bytes of text
constexpr std::size_t kLongestOpenTable = 40;

}  // namespace

std::string text(std::string_view plain) { return markup_text(clipped(plain, kLongestText)); }

std::string note(std::string_view plain) {
  return fmt::format("<p class=\"note\">{}</p>\n", text(plain));
}

std::string bounded(Table table, std::size_t most_rows) {
  constexpr std::size_t kMarkupPerCell = 20;
  const std::size_t rows = table.rows.size();
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < std::min(rows, most_rows + 1) && bytes < kTableBudget;
       ++kept) {
    for (std::string& cell : table.rows[kept]) {
      cell = clipped(cell, kLongestText);
      bytes += markup_text(cell).size() + kMarkupPerCell;
    }
  }
  table.rows.resize(kept);
  return table.html() + (kept == rows ? "" : note(counted(rows - kept, "more row") + " left out."));
}

std::string folding(std::string_view title, const Table& table) {
  if (table.rows.size() < 2) return {};
  return fmt::format("<details{}><summary>{} ({})</summary>\n{}</details>\n",
                     table.rows.size() <= kLongestOpenTable ? " open" : "", title,
                     table.rows.size() - 1, bounded(table));
}

Table two_columns(const std::string& left, const std::string& right, const Attributes& facts) {
  Table table{"ll", {{left, right}}};
  for (const auto& [key, value] : facts) table.rows.push_back({key, value});
  return table;
}

std::string list(const std::vector<std::string>& items) {
  std::string html;
  for (const std::string& item : items) html += fmt::format("<li>{}</li>\n", text(item));
  return html.empty() ? html : fmt::format("<ul>{}</ul>", html);
}

std::string verdict_box(std::string_view verdict, std::string_view heading, std::string_view body) {
  const Attributes signs{
      {"healthy", "✓"}, {"suspect", "▲"}, {"incomplete", "◐"}, {"no reference", "?"}};
  return fmt::format(
      "<section id=\"verdict\" class=\"verdict {}\"><h2><span aria-hidden=\"true\">{}</span> "
      "{}</h2>\n{}</section>\n",
      split(verdict, ' ').back(), fact_or(signs, verdict), text(heading), body);
}

std::string page(std::string_view title, std::string_view subtitle, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style></head>
<body><header><h1>{0}</h1>{2}</header>
<main>{3}</main>
<footer>Made by Assay {4}. GB/s is 10<sup>9</sup> bytes a second. Memory bandwidth comes from a
variant of STREAM. Point at a mark for its values.</footer></body></html>
)",
                     text(title), style(), note(subtitle), body, text(version()));
}

}  // namespace assay::html
