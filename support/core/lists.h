#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace assay {

// What a function, or a member, gives for each item: transformed(cases, &Case::name).
template <class Items, class Function>
auto transformed(Items&& items, const Function& function) {
  std::vector<std::decay_t<std::invoke_result_t<Function, decltype(*items.begin())>>> results;
  results.reserve(items.size());
  for (auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

template <class Items, std::equality_comparable_with<typename Items::value_type> Item>
bool contains(const Items& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

// `names` are in the order of the enumerators.
template <class Enum, class Names>
std::optional<Enum> enum_named(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace assay
