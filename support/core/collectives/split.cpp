#include <array>
#include <map>

#include <fmt/core.h>

#include "support/core/collectives/rounds.h"
#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

// As C writes a number, and binary after 0b.
std::optional<std::uint32_t> split_operand(std::string_view text) {
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0b")) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  std::uint32_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(end - text.size(), end, value, base);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

Split::Split(std::string_view expression) {
  constexpr auto kOperators = std::to_array<std::pair<std::string_view, char>>(
      {{"and", '&'}, {"or", '|'}, {"mod", '%'}, {"div", '/'}});
  const std::string text = lower_case(trim(expression));
  std::optional<std::uint32_t> operand;
  for (const auto& [word, symbol] : kOperators) {
    if (!text.starts_with(word) && !text.starts_with(symbol)) continue;
    operator_ = symbol;
    operand =
        split_operand(trim(std::string_view(text).substr(text[0] == symbol ? 1 : word.size())));
  }
  if (!operand) {
    throw UsageError(fmt::format(
        "bad split '{}': expected AND, OR, MOD or DIV and a number, as 'AND 0x7' or 'DIV 8'",
        expression));
  }
  operand_ = *operand;
  if (operand_ == 0 && (operator_ == '%' || operator_ == '/'))
    throw UsageError(fmt::format("bad split '{}': it divides by 0", expression));
}

std::uint32_t Split::colour(int rank) const {
  const auto number = static_cast<std::uint32_t>(rank);
  if (operator_ == '&') return number & operand_;
  if (operator_ == '|') return number | operand_;
  return operator_ == '%' ? number % operand_ : number / operand_;
}

Round Split::groups(int ranks) const {
  std::map<std::uint32_t, Group> by_colour;
  for (int rank = 0; rank < ranks; ++rank) by_colour[colour(rank)].push_back(rank);
  Round round;
  for (auto& entry : by_colour) round.push_back(std::move(entry.second));
  return round;
}

}  // namespace assay
