#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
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

}  // namespace assay
