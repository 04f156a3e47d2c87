#include "support/core/results/case_name.h"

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
  constexpr std::size_t kUsualLength = 112;
  std::string text;
  text.reserve(kUsualLength);
  for (const std::string* part : {&family, &operation, &where, &type}) (text += *part) += '/';
  for (const auto& [key, setting] : keys) (((text += key) += ':') += setting) += '/';
  text += "manual_time";
  return text;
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
