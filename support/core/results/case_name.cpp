#include "support/core/results/case_name.h"

#include <fmt/compile.h>

#include "support/core/text.h"

namespace assay {

CaseName& CaseName::with(std::string_view key, std::string_view value) {
  keys.emplace_back(key, value);
  return *this;
}

CaseName& CaseName::with(std::string_view key, std::uint64_t value) {
  return with(key, std::to_string(value));
}

std::optional<std::string_view> CaseName::value(std::string_view key) const {
  for (const auto& [name, text] : keys) {
    if (name == key) return text;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> CaseName::number(std::string_view key) const {
  return parse_number<std::uint64_t>(value(key).value_or(""));
}

std::string CaseName::str() const {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), FMT_COMPILE("{}/{}/{}/{}/"), family, operation, where, type);
  for (const auto& [key, setting] : keys)
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}:{}/"), key, setting);
  text.append(std::string_view("manual_time"));
  return fmt::to_string(text);
}

std::optional<CaseName> CaseName::parse(std::string_view text) {
  const auto parts = split(text, '/');
  if (parts.size() < 5 || parts.back() != "manual_time") return std::nullopt;
  CaseName name{std::string(parts[0]), std::string(parts[1]), std::string(parts[2]),
                std::string(parts[3])};
  for (std::size_t i = 4; i + 1 < parts.size(); ++i) {
    const auto colon = parts[i].find(':');
    if (colon == std::string_view::npos) return std::nullopt;
    name.with(parts[i].substr(0, colon), parts[i].substr(colon + 1));
  }
  return name;
}

}  // namespace assay
