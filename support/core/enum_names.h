#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

// An enum that files or flags spell has its spellings beside it, in the order of its enumerators:
//
//   enum class Side { near, far };
//   constexpr auto spellings(Side) { return std::array{"near", "far"}; }
namespace assay {

template <class Enum, class = decltype(spellings(Enum{}))>
std::string_view name_of(Enum value) {
  return spellings(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> enum_named(std::string_view name) {
  for (std::size_t i = 0; i < spellings(Enum{}).size(); ++i) {
    if (spellings(Enum{})[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <class Enum>
std::vector<Enum> enumerators() {
  std::vector<Enum> all(spellings(Enum{}).size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Enum>(i);
  return all;
}

}  // namespace assay
