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
    const auto [named, new_case] =
        cases_.try_emplace(row.run_name, Case{static_cast<std::uint32_t>(cases_.size())});
    if (new_case) case_list_.push_back(&*named);
    ++named->second.rows;
    const auto [form, new_form] =
        forms_.try_emplace(row, static_cast<std::uint32_t>(forms_.size()));
    if (new_form) form_list_.push_back(&form->first);
    ++size_;
    append(named->second.index);
    append(form->second);
    append(row.time_ns);
    for (const auto& [key, value] : row.counters) append(value);
  }

  std::size_t size() const { return size_; }

  // In the order of the log. Rows of one name are numbered as its repetitions, and described
  // as run on that many hosts.
  void for_each(std::size_t hosts, const std::function<void(const Row&)>& visit) const {
    std::vector<std::uint32_t> seen(case_list_.size());
    std::vector<Description> descriptions;
    std::vector<double> block(std::min(block_size_, in_file_));
    std::size_t position = 0;
    const auto next = [&] {
      if (position >= in_file_) return in_memory_.at(position++ - in_file_);
      const auto bytes = static_cast<ssize_t>(block_size_ * sizeof(double));
      const auto offset = static_cast<off_t>(position * sizeof(double));
      if (position % block_size_ == 0 &&
          pread(fileno(file_.get()), block.data(), bytes, offset) != bytes)
        throw std::runtime_error("cannot read the rows back from their temporary file");
      return block[position++ % block_size_];
    };
    Row row;
    for (std::size_t i = 0; i < size_; ++i) {
      const auto case_index = static_cast<std::uint32_t>(next());
      const auto& [name, its_case] = *case_list_[case_index];
      row = *form_list_[static_cast<std::size_t>(next())];
      if (case_index == descriptions.size())
        descriptions.push_back(infer_description(name, row.counters, hosts));
      row.description = descriptions[case_index];
      row.run_name = name;
      row.family_index = case_index;
      row.repetitions = its_case.rows;
      row.repetition_index = seen[case_index]++;
      row.time_ns = next();
      for (auto& [key, value] : row.counters) value = next();
      visit(row);
    }
  }

 private:
  struct Case {
    std::uint32_t index = 0;
    std::uint32_t rows = 0;
  };
  using NamedCase = std::pair<const std::string, Case>;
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

  std::unordered_map<std::string, Case> cases_;
  std::vector<const NamedCase*> case_list_;
  std::map<Row, std::uint32_t, FormOrder> forms_;  // all of a row but its name and its figures
  std::vector<const Row*> form_list_;
  std::size_t size_ = 0;

  // For each row: its case, its form and its figures. Full blocks of these numbers go to a nameless
  // temporary file; where that cannot be written, they stay in memory.
  std::size_t block_size_;
  std::shared_ptr<std::FILE> file_;
  std::size_t in_file_ = 0;
  std::vector<double> in_memory_;
};

}  // namespace assay::logs
