#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <unordered_map>

#include "support/core/results/result.h"

namespace assay::logs {

// The rows of a log, packed: a year of health checks repeats the same few cases a million times.
class RowStore {
 public:
  explicit RowStore(std::size_t block_size = std::size_t{1} << 20U) : block_size_(block_size) {}

  void add(const Row& row);
  std::size_t size() const { return size_; }

  // In the order of the log. Rows of one name are numbered as its repetitions, and described
  // as run on that many hosts.
  void for_each(std::size_t hosts, const std::function<void(const Row&)>& visit) const;

 private:
  struct Case {
    std::uint32_t index = 0;
    std::uint32_t rows = 0;
  };
  using NamedCase = std::pair<const std::string, Case>;
  struct FormOrder {
    bool operator()(const Row& a, const Row& b) const;
  };

  void append(double number);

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
