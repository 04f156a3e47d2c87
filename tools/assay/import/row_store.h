#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/import/spill_buffer.h"

namespace assay::logs {

// The rows of a log, packed: a year of health checks repeats the same few cases a million times.
class RowStore {
 public:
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

  std::unordered_map<std::string, Case> cases_;
  std::vector<const NamedCase*> case_list_;
  std::map<Row, std::uint32_t, FormOrder> forms_;  // all of a row but its name and its figures
  std::vector<const Row*> form_list_;
  SpillBuffer numbers_;  // for each row: its case, its form and its figures
  std::size_t size_ = 0;
};

}  // namespace assay::logs
