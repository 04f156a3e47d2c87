#include "tools/assay/import/row_store.h"

#include <algorithm>
#include <tuple>

#include "support/core/results/inference.h"

namespace assay::logs {
namespace {

constexpr std::string_view kAlwaysZero = "wrong";

}  // namespace

bool RowStore::FormOrder::operator()(const Row& a, const Row& b) const {
  const auto order = std::tie(a.iterations, a.device, a.statistic, a.details) <=>
                     std::tie(b.iterations, b.device, b.statistic, b.details);
  if (order != 0) return order < 0;
  return std::ranges::lexicographical_compare(
      a.counters, b.counters, [](const auto& x, const auto& y) { return x.first < y.first; });
}

void RowStore::add(const Row& row) {
  const auto [named, new_case] =
      cases_.try_emplace(row.run_name, Case{static_cast<std::uint32_t>(cases_.size())});
  if (new_case) case_list_.push_back(&*named);
  ++named->second.rows;
  const auto [form, new_form] = forms_.try_emplace(row, static_cast<std::uint32_t>(forms_.size()));
  if (new_form) form_list_.push_back(&form->first);
  ++size_;
  numbers_.add(named->second.index);
  numbers_.add(form->second);
  numbers_.add(row.time_ns);
  for (const auto& [key, value] : row.counters) {
    if (key != kAlwaysZero) numbers_.add(value);
  }
}

void RowStore::for_each(std::size_t hosts, const std::function<void(const Row&)>& visit) const {
  std::vector<std::uint32_t> seen(case_list_.size());
  std::vector<Description> descriptions;
  SpillBuffer::Reader numbers(numbers_);
  Row row;
  for (std::size_t i = 0; i < size_; ++i) {
    const auto case_index = static_cast<std::uint32_t>(numbers.next());
    const auto& [name, its_case] = *case_list_[case_index];
    row = *form_list_[static_cast<std::size_t>(numbers.next())];
    if (case_index == descriptions.size())
      descriptions.push_back(infer_description(name, row.counters, hosts));
    row.description = descriptions[case_index];
    row.run_name = name;
    row.family_index = case_index;
    row.repetitions = its_case.rows;
    row.repetition_index = seen[case_index]++;
    row.time_ns = numbers.next();
    for (auto& [key, value] : row.counters) {
      if (key != kAlwaysZero) value = numbers.next();
    }
    visit(row);
  }
}

}  // namespace assay::logs
