#include "tools/assay/import/strip_markup.h"

#include <algorithm>
#include <array>

#include "support/core/text.h"
#include "tools/assay/import/cursor.h"

namespace assay::logs {
namespace {

constexpr auto kNone = std::string_view::npos;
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
    return end != kNone && is_letter(text[end]) ? end + 1 : 0;
  }
  return 0;
}

std::size_t tag_length(std::string_view text) {
  if (text.size() < 3 || text[0] != '<' || (!is_letter(text[1]) && text[1] != '/')) return 0;
  const auto end = text.substr(0, kLongestTag).find_first_of("<>", 1);
  return end != kNone && text[end] == '>' ? end + 1 : 0;
}

void drop_rank_tag(std::string& text) {
  const std::size_t from = text.size() - std::min(text.size(), kLongestTag);
  const auto open = std::string_view(text).substr(from).rfind('[');
  if (text.ends_with(']') && open != kNone) text.erase(from + open);
}

// Appends what stands for the start of `text`, and returns how much of it that was.
std::size_t translate(std::string_view text, std::string& clean) {
  if (text.starts_with("<stdout>:") || text.starts_with("<stderr>:")) {
    drop_rank_tag(clean);
    return text.find(':') + 1;
  }
  if (const std::size_t length = tag_length(text)) {
    if (!text.starts_with("<span") && !text.starts_with("</span")) clean += ' ';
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
  const auto suspect = [](char c) { return c == '<' || c == '&' || c == '\\' || c == '^'; };
  if (std::ranges::none_of(std::string_view("<&\\^"),
                           [&](char c) { return line.find(c) != kNone; })) {
    return line;
  }
  space.clear();
  while (!line.empty()) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if(line, suspect) - line.begin());
    space += line.substr(0, plain);
    line.remove_prefix(plain);
    if (!line.empty()) line.remove_prefix(translate(line, space));
  }
  return space;
}

std::string_view strip_inner_labels(std::string_view line, std::string_view text,
                                    std::string& space) {
  // Other lines may hold the same characters, as in "Device 0: " and "a[0] ".
  const std::string_view start = trim(text);
  if (start.empty() || (!is_digit(start.front()) && start.front() != '#')) return text;
  const std::string_view prefix = trim(line.substr(0, line.size() - text.size()));
  std::string label(prefix.substr(prefix.rfind(' ') + 1));
  if (is_digit(label.front())) label += ' ';
  if (!contains(text, label)) return text;
  space.clear();
  for (auto at = text.find(label); at != kNone; at = text.find(label)) {
    space.append(text.substr(0, at)).push_back(' ');
    text.remove_prefix(at + label.size());
  }
  return space.append(text);
}

}  // namespace assay::logs
