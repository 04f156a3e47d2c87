#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view old, std::string_view by);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

std::string percent(double fraction);         // 2.5%
std::string signed_percent(double fraction);  // +2.5%

// "a, b, c and 5 more"
std::string first_few(std::vector<std::string> items, std::size_t most = 4);

// Without the /manual_time that every name of ours ends in.
std::string_view short_name(std::string_view case_name);

// "0-3, 7" for sorted numbers.
std::string number_ranges(const std::vector<int>& numbers);

// Breaks at spaces into lines of at most `width` bytes, each indented and ended. Lines after the
// first get `hanging` more spaces.
std::string wrapped(std::string_view text, std::size_t width, std::size_t indent = 0,
                    std::size_t hanging = 2);

// One line that is safe on a terminal: control characters and bad UTF-8 become \xNN.
std::string printable(std::string_view text);

// A quoted CSV field that a spreadsheet does not take for a formula.
std::string csv_text(std::string_view text);

// The whole text must be the number. A whole number may be given its base.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(end - text.size(), end, value, base...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

// The end of an error message that names the nearest known word, or nothing if none is near:
//
//   did_you_mean("nccl/allreduce", {"nccl/all_reduce"})  // ". Did you mean 'nccl/all_reduce'?"
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace assay
