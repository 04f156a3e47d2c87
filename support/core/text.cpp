#include "support/core/text.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/ranges.h>

#include "support/core/scan.h"

namespace assay {
namespace {

// The length of the printable UTF-8 character that starts `text`, or 0.
std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return byte(0) >= 0x20 && byte(0) != 0x7f ? 1 : 0;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const std::size_t length = byte(0) < 0xe0 ? 2 : (byte(0) < 0xf0 ? 3 : 4);
  if (text.size() < length) return 0;
  unsigned code = byte(0) & (0xffU >> (length + 1));
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (byte(i) & 0x3fU);
  }
  const unsigned least = length == 2 ? 0xa0 : (length == 3 ? 0x800 : 0x10000);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool non_character = code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return code < least || surrogate || reorders || non_character ? 0 : length;
}

// Levenshtein's, one row at a time.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const auto end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replace_all(std::string_view text, std::string_view old, std::string_view by) {
  std::string result;
  for (; contains(text, old); text = after(text, old)) result.append(before(text, old)).append(by);
  return result.append(text);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string wrapped(std::string_view text, std::size_t width, std::size_t indent,
                    std::size_t hanging) {
  std::string lines;
  for (std::size_t margin = indent; !text.empty(); margin = indent + hanging) {
    std::size_t end = margin + text.size() <= width ? text.size() : text.rfind(' ', width - margin);
    if (end == std::string_view::npos) end = std::min(text.find(' '), text.size());
    // "GPU 5" and "16 GiB" stay whole, for the eye and for grep.
    for (std::size_t at = end; at > end / 2 && at < text.size() - 1; at = text.rfind(' ', at - 1)) {
      if (is_digit(text[at - 1]) || is_digit(text[at + 1])) continue;
      end = at;
      break;
    }
    lines.append(margin, ' ').append(text.substr(0, end)) += '\n';
    text = trim(text.substr(end));
  }
  return lines;
}

std::string number_ranges(const std::vector<int>& numbers) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0; first < numbers.size();) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(last == first ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return join(ranges, ", ");
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    safe += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return safe;
}

std::string csv_text(std::string_view text) {
  const char* guard = trim(text).find_first_of("=+-@") == 0 ? "'" : "";
  return fmt::format(R"("{}{}")", guard, replace_all(printable(text), "\"", "\"\""));
}

std::string percent(double fraction) {
  std::string text = fmt::format("{:.{}f}", fraction * 100, std::abs(fraction) < 0.01 ? 2 : 1);
  while (text.ends_with('0')) text.pop_back();
  if (text.ends_with('.')) text.pop_back();
  return text + '%';
}

std::string signed_percent(double fraction) { return fmt::format("{:+.1f}%", fraction * 100); }

std::string first_few(std::vector<std::string> items, std::size_t most) {
  if (items.size() <= most) return join(items, ", ");
  const std::size_t more = items.size() - most;
  items.resize(most);
  return fmt::format("{} and {} more", join(items, ", "), more);
}

std::string_view short_name(std::string_view case_name) {
  constexpr std::string_view kSuffix = "/manual_time";
  if (case_name.ends_with(kSuffix)) case_name.remove_suffix(kSuffix.size());
  return case_name;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  constexpr std::size_t kMostEdits = 3;
  const std::string word = lower_case(typed);
  std::size_t too_far = std::min(kMostEdits, (word.size() + 3) / 4) + 1;
  std::string nearest;
  for (const std::string& candidate : known) {
    if (candidate == typed) return {};
    if (word.size() > candidate.size() + kMostEdits) continue;
    if (const std::size_t edits = edit_distance(word, lower_case(candidate)); edits < too_far) {
      too_far = edits;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : ". Did you mean '" + nearest + "'?";
}

}  // namespace assay
