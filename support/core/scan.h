#pragma once

#include <algorithm>
#include <string_view>

// Steps for taking a line apart without copying it.
namespace assay {

inline constexpr auto kNowhere = std::string_view::npos;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_name_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != kNowhere;
}

// The ways in which tools say one thing. g++ 12 rejects a constexpr variable of this type.
using Wordings = std::initializer_list<std::string_view>;

constexpr bool is_one_of(std::string_view text, Wordings wordings) {
  return std::find(wordings.begin(), wordings.end(), text) != wordings.end();
}

constexpr bool contains_any(std::string_view text, Wordings parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

// Removes `prefix` if the text starts with it. Most fail at the first letter, without a call.
constexpr bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix.front()) || !text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

constexpr bool starts_with_any(std::string_view text, Wordings starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return consume(text, start); });
}

constexpr bool ends_with_any(std::string_view text, Wordings ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

// All of the text if the separator is absent.
constexpr std::string_view before(std::string_view text, std::string_view separator) {
  return text.substr(0, text.find(separator));
}

// Nothing if the separator is absent.
constexpr std::string_view after(std::string_view text, std::string_view separator) {
  const auto at = text.find(separator);
  return at == kNowhere ? std::string_view() : text.substr(at + separator.size());
}

constexpr bool starts_with_digit(std::string_view text) {
  return !text.empty() && is_digit(text.front());
}

// The start of the text, for as long as its characters belong.
constexpr std::string_view leading(std::string_view text, const auto& belongs) {
  std::size_t length = 0;
  while (length < text.size() && belongs(text[length])) ++length;
  return text.substr(0, length);
}

constexpr std::string_view leading_digits(std::string_view text) { return leading(text, is_digit); }

}  // namespace assay
