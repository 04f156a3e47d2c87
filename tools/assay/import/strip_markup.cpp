#include "tools/assay/import/strip_markup.h"

#include <algorithm>
#include <array>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::logs {
namespace {

constexpr std::size_t kLongestTag = 200;

constexpr auto kSpellings =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"&nbsp;", " "},
                                                                  {"&#160;", " "},
                                                                  {"&quot;", "\""},
                                                                  {"&#34;", "\""},
                                                                  {"&#35;", "#"},
                                                                  {"&lt;", "<"},
                                                                  {"&gt;", ">"},
                                                                  {"&amp;", "&"},
                                                                  {"\\n", " "},
                                                                  {"\\r", " "},
                                                                  {"\\t", " "},
                                                                  {"\\\"", "\""},
                                                                  {"\\#", "#"},
                                                                  {"\\_", "_"}});

std::size_t colour_length(std::string_view text) {
  for (const std::string_view escape : {"^[[", "\\033[", "\\x1b[", "\\u001b[", "\\e["}) {
    if (!text.starts_with(escape)) continue;
    const auto end = text.substr(0, kLongestTag).find_first_not_of("0123456789;", escape.size());
    return end != kNowhere && is_letter(text[end]) ? end + 1 : 0;
  }
  return 0;
}

std::size_t tag_length(std::string_view text) {
  if (text.size() < 3 || text[0] != '<' || (!is_letter(text[1]) && text[1] != '/')) return 0;
  const auto end = text.substr(0, kLongestTag).find_first_of("<>", 1);
  return end != kNowhere && text[end] == '>' ? end + 1 : 0;
}

void drop_rank_tag(std::string& text) {
  const std::size_t from = text.size() - std::min(text.size(), kLongestTag);
  const auto open = std::string_view(text).substr(from).rfind('[');
  if (text.ends_with(']') && open != kNowhere) text.erase(from + open);
}

// Appends what stands for the start of `text`, and returns how much of it that was.
std::size_t translate(std::string_view text, std::string& clean) {
  if (starts_with_any(text, {"<stdout>:", "<stderr>:"})) {
    drop_rank_tag(clean);
    return text.find(':') + 1;
  }
  if (const std::size_t length = tag_length(text)) {
    if (!starts_with_any(text, {"<span", "</span"})) clean += ' ';
    return length;
  }
  if (const std::size_t length = colour_length(text)) return length;
  for (const auto& [spelling, meaning] : kSpellings) {
    if (!text.starts_with(spelling)) continue;
    clean += meaning;
    return spelling.size();
  }
  clean += text.front();
  return 1;
}

}  // namespace

std::string_view strip_markup(std::string_view line, std::string& space) {
  const auto is_plain = [](char c) { return c != '<' && c != '&' && c != '\\' && c != '^'; };
  if (!contains_any(line, {"<", "&", "\\", "^"})) return line;
  space.clear();
  while (!line.empty()) {
    const std::string_view plain = leading(line, is_plain);
    space += plain;
    line.remove_prefix(plain.empty() ? translate(line, space) : plain.size());
  }
  return space;
}

std::string_view strip_inner_labels(std::string_view line, std::string_view text,
                                    std::string& space) {
  // Other lines may hold the same characters, as in "Device 0: " and "a[0] ".
  const std::string_view start = trim(text);
  if (!starts_with_digit(start) && !start.starts_with('#')) return text;
  const std::string_view prefix = trim(line.substr(0, line.size() - text.size()));
  std::string label(prefix.substr(prefix.rfind(' ') + 1));
  if (is_digit(label.front())) label += ' ';
  if (!contains(text, label)) return text;
  space.clear();
  for (auto at = text.find(label); at != kNowhere; at = text.find(label)) {
    space.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + label.size());
  }
  return space.append(text);
}

}  // namespace assay::logs
