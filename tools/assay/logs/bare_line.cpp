#include <array>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "tools/assay/logs/line_reader.h"

namespace assay {
namespace {

constexpr std::size_t kLongestPrefix = 160;

constexpr bool is_host_character(char c) { return is_name_character(c) || c == '-' || c == '.'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_clock_character(char c) { return is_digit(c) || contains(".,Z+-:", {&c, 1}); }

// In a shape, 9 is a digit, _ a digit or a space, A a letter, / a date's separator and T the
// separator of date and time.
bool fits_shape(char c, char s) {
  return c == s || ((s == '9' || s == '_') && is_digit(c)) || (s == 'A' && is_letter(c)) ||
         (s == '/' && c == '-') || ((s == '_' || s == 'T') && c == ' ');
}

std::size_t time_length(std::string_view text) {
  for (const std::string_view shape : {"9999/99/99T99:99:99", "99:99:99", "AAA _9 99:99:99",
                                       "AAA AAA _9 99:99:99 9999", "99/99/9999 99:99:99"}) {
    if (std::ranges::equal(text.substr(0, shape.size()), shape, fits_shape))
      return shape.size() + leading(text.substr(shape.size()), is_clock_character).size();
  }
  return 0;
}

// "3: ", with or without text after it.
std::size_t rank_label(std::string_view text, Unprefixed& line) {
  const std::size_t digits = leading_digits(text).size();
  const std::string_view rest = text.substr(digits);
  if (digits == 0 || !(rest == ":" || rest.starts_with(": ") || rest.starts_with(":\t"))) return 0;
  if (!line.rank) line.rank = parse_number<int>(text.substr(0, digits));
  return digits + 1;
}

std::size_t stream_tag(std::string_view text) {
  return starts_with_any(text, {"<stdout>:", "<stderr>:", "<stddiag>:"}) ? text.find(':') + 1 : 0;
}

std::optional<int> rank_in_brackets(std::string_view inside, std::string_view after) {
  if (const auto comma = inside.rfind(','); comma != kNowhere) {
    const bool tagged = stream_tag(after) > 0 || after.starts_with('[');
    return tagged ? parse_number<int>(inside.substr(comma + 1)) : std::nullopt;
  }
  for (const std::string_view word : {"rank", "Rank", "default"}) consume(inside, word);
  return inside.starts_with('-') ? std::nullopt : parse_number<int>(trim(inside));
}

std::size_t bracketed(std::string_view text, Unprefixed& line) {
  const auto close = text.find(']');
  if (close == kNowhere) return 0;
  const std::string_view inside = text.substr(1, close - 1);
  const std::string_view after = text.substr(close + 1);
  const std::size_t length = close + (after.starts_with(':') ? 2 : 1);
  if (time_length(inside) > 0) return length;
  if (const auto rank = rank_in_brackets(inside, after)) {
    if (!line.rank) line.rank = rank;
    return length;
  }
  if (inside.starts_with("pod/") || stream_tag(after) > 0) {
    line.host = inside.substr(0, inside.find(':'));
    return length;
  }
  const bool seconds = inside.find('.') != kNowhere && parse_number<double>(trim(inside));
  return seconds ? length : 0;
}

std::size_t host_label(std::string_view text, Unprefixed& line) {
  const std::string_view host = leading(text, is_host_character);
  const std::string_view rest = text.substr(host.size());
  if (!line.host.empty() || host.find_first_of("0123456789") == kNowhere) return 0;
  if (!is_letter(host.front()) && host.find('.') == host.rfind('.')) return 0;
  const std::size_t gap = leading(rest, is_space).size();
  const bool marked =
      rest == ":" || rest.starts_with(": ") || (gap > 0 && rest.substr(gap, 1) == "|");
  const std::size_t mark = marked ? 1 : (gap == 1 ? rank_label(rest.substr(1), line) : 0);
  if (mark == 0) return 0;
  line.host = host;
  return host.size() + gap + mark;
}

std::size_t prefix_length(std::string_view text, Unprefixed& line) {
  if (text.starts_with('>')) return 1;
  if (text.starts_with('<')) return stream_tag(text);
  if (text.starts_with('[')) return bracketed(text, line);
  if (text.empty() || (!is_digit(text.front()) && !is_letter(text.front()))) return 0;
  if (const std::size_t length = rank_label(text, line)) return length;
  if (const std::size_t length = time_length(text)) return length;
  return host_label(text, line);
}

constexpr std::size_t kLongestTag = 200;

// What web pages, JSON strings and Markdown write for a character.
constexpr auto kSpellings = std::to_array<std::pair<char, std::array<std::string_view, 5>>>({
    {' ', {"&nbsp;", "&#160;", "\\n", "\\r", "\\t"}},
    {'"', {"&quot;", "&#34;", "\\\""}},
    {'#', {"&#35;", "\\#"}},
    {'_', {"\\_"}},
    {'<', {"&lt;"}},
    {'>', {"&gt;"}},
    {'&', {"&amp;"}},
});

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

// Appends what stands for the start of `text`, and returns how much of it that was.
std::size_t translate(std::string_view text, std::string& clean) {
  if (const std::size_t length = stream_tag(text)) {  // and the "[1,0]" in front of it
    const std::size_t from = clean.size() - std::min(clean.size(), kLongestTag);
    const auto open = std::string_view(clean).substr(from).rfind('[');
    if (clean.ends_with(']') && open != kNowhere) clean.erase(from + open);
    return length;
  }
  if (const std::size_t length = tag_length(text)) {
    if (!starts_with_any(text, {"<span", "</span"})) clean += ' ';
    return length;
  }
  if (const std::size_t length = colour_length(text)) return length;
  for (const auto& [meaning, spellings] : kSpellings) {
    for (const std::string_view spelling : spellings) {
      if (spelling.empty() || !text.starts_with(spelling)) continue;
      clean += meaning;
      return spelling.size();
    }
  }
  clean += text.front();
  return 1;
}

}  // namespace

Unprefixed strip_prefixes(std::string_view line) {
  Unprefixed result{line};
  for (;;) {
    const std::size_t indent = leading(result.text, is_space).size();
    const std::size_t length = prefix_length(result.text.substr(indent, kLongestPrefix), result);
    if (length == 0) return result;
    result.text.remove_prefix(indent + length);
    if (result.text.starts_with(' ')) result.text.remove_prefix(1);
  }
}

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

std::string inner_label(std::string_view line, std::string_view text) {
  // Other lines may hold the same characters, as in "Device 0: " and "a[0] ".
  if (!starts_with_digit(trim(text)) && !trim(text).starts_with('#')) return {};
  const std::string_view prefix = trim(line.substr(0, line.size() - text.size()));
  const std::string label(prefix.substr(prefix.rfind(' ') + 1));
  return starts_with_digit(label) ? label + ' ' : label;
}

}  // namespace assay
