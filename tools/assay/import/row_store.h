#pragma once

#include <algorithm>
#include <cstdio>
#include <functional>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <unordered_map>

#include <unistd.h>

#include "support/core/results/inference.h"
#include "support/core/results/result.h"

namespace assay::logs {

// The rows of a log, packed: a year of health checks repeats the same few cases a million times.
class RowStore {
 public:
  explicit RowStore(std::size_t block_size = std::size_t{1} << 20U) : block_size_(block_size) {}

  void add(const Row& row) {
    const auto [named, new_case] = case_numbers_.try_emplace(row.run_name, cases_.size());
    if (new_case) cases_.emplace_back(named->first, 0);
    ++cases_[named->second].second;
    const auto [form, new_form] = form_numbers_.try_emplace(row, forms_.size());
    if (new_form) forms_.push_back(&form->first);
    ++size_;
    append(named->second);
    append(form->second);
    append(row.time_ns);
    for (const auto& [key, value] : row.counters) append(value);
  }

  std::size_t size() const { return size_; }

  // In the order of the log. Rows of one name are numbered as its repetitions, and described
  // as run on that many hosts.
  void for_each(std::size_t hosts, const std::function<void(const Row&)>& visit) const {
    std::vector<std::uint32_t> seen(cases_.size());
    std::vector<Description> descriptions;
    if (file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0)
      throw std::runtime_error("cannot write the rows to their temporary file");
    std::size_t position = 0;
    const auto next = [&] {
      if (position >= in_file_) return in_memory_.at(position++ - in_file_);
      double number = 0;
      ++position;
      if (std::fread(&number, sizeof number, 1, file_.get()) == 1) return number;
      throw std::runtime_error("cannot read the rows back from their temporary file");
    };
    Row row;
    for (std::size_t i = 0; i < size_; ++i) {
      const auto case_index = static_cast<std::uint32_t>(next());
      const auto& [name, repetitions] = cases_[case_index];
      row = *forms_[static_cast<std::size_t>(next())];
      if (case_index == descriptions.size())
        descriptions.push_back(infer_description(name, row.counters, hosts));
      row.description = descriptions[case_index];
      row.run_name = name;
      row.family_index = case_index;
      row.repetitions = repetitions;
      row.repetition_index = seen[case_index]++;
      row.time_ns = next();
      for (auto& [key, value] : row.counters) value = next();
      visit(row);
    }
  }

 private:
  struct FormOrder {
    bool operator()(const Row& a, const Row& b) const {
      const auto order = std::tie(a.iterations, a.device, a.statistic, a.details) <=>
                         std::tie(b.iterations, b.device, b.statistic, b.details);
      if (order != 0) return order < 0;
      return std::ranges::lexicographical_compare(
          a.counters, b.counters, [](const auto& x, const auto& y) { return x.first < y.first; });
    }
  };

  // After one failed write the rest is longer than a block, so no other is tried.
  void append(double number) {
    in_memory_.push_back(number);
    if (in_memory_.size() != block_size_) return;
    if (std::FILE* file = file_ ? nullptr : std::tmpfile()) file_.reset(file, std::fclose);
    const auto bytes = static_cast<ssize_t>(block_size_ * sizeof(double));
    if (!file_ || write(fileno(file_.get()), in_memory_.data(), bytes) != bytes) return;
    in_file_ += block_size_;
    in_memory_.clear();
  }

  std::unordered_map<std::string, std::uint32_t> case_numbers_;
  std::vector<std::pair<std::string_view, std::uint32_t>> cases_;  // with their counts of rows
  std::map<Row, std::uint32_t, FormOrder> form_numbers_;
  std::vector<const Row*> forms_;  // all of a row but its name and its figures
  std::size_t size_ = 0;

  // For each row: its case, its form and its figures. Full blocks of these numbers go to a nameless
  // temporary file; where that cannot be written, they stay in memory.
  std::size_t block_size_;
  std::shared_ptr<std::FILE> file_;
  std::size_t in_file_ = 0;
  std::vector<double> in_memory_;
};

}  // namespace assay::logs
