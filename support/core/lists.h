#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <map>
#include <vector>

namespace assay {

// What a function, or a member, gives for each item: transformed(cases, &Case::name).
template <class Items, class Function>
auto transformed(Items&& items, const Function& function) {
  std::vector<std::decay_t<std::invoke_result_t<Function, decltype(*items.begin())>>> results;
  results.reserve(items.size());
  for (auto&& item : items) results.push_back(std::invoke(function, item));
  return results;
}

// The same, sorted and each once.
auto distinct(const auto& items, const auto& function) {
  auto results = transformed(items, function);
  std::ranges::sort(results);
  results.erase(std::unique(results.begin(), results.end()), results.end());
  return results;
}

template <class Items>
auto filtered(const Items& items, const auto& is_wanted) {
  std::vector<typename Items::value_type> wanted;
  std::ranges::copy_if(items, std::back_inserter(wanted), is_wanted);
  return wanted;
}

// The same without copies.
template <class Items>
auto pointers_to(const Items& items, const auto& is_wanted) {
  std::vector<const typename Items::value_type*> wanted;
  for (const auto& item : items) {
    if (std::invoke(is_wanted, item)) wanted.push_back(&item);
  }
  return wanted;
}

template <class Item, class KeyOf>
auto grouped_by(const std::vector<Item>& items, const KeyOf& key_of) {
  std::map<std::decay_t<std::invoke_result_t<KeyOf, const Item&>>, std::vector<Item>> groups;
  for (const Item& item : items) groups[std::invoke(key_of, item)].push_back(item);
  return groups;
}

void append(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

// A map's value for a key, which is computed when it is first asked for.
auto& remembered(auto& map, const auto& key, const auto& compute) {
  const auto known = map.find(key);
  return (known != map.end() ? known : map.emplace(key, compute()).first)->second;
}

template <class Items, std::equality_comparable_with<typename Items::value_type> Item>
bool contains(const Items& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace assay
