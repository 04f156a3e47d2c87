#pragma once

#include <memory>
#include <string>

#include <regex.h>

#include "support/core/results/case_name.h"

namespace assay {

// As Google Benchmark reads --benchmark_filter: an extended regular expression found anywhere in
// the name, `all` for everything, and a leading minus to negate. A row's name also matches its
// case, even if it ends in _mean or has characters such as `*`.
//
//   NameFilter("triad|gemm").matches("stream/triad/cuda/f32/bytes:8/manual_time")  // true
class NameFilter {
 public:
  explicit NameFilter(std::string pattern = {});  // throws UsageError

  bool matches(const std::string& name) const;
  std::optional<CaseName> named_case() const;  // if the pattern is a name of Assay's form

 private:
  std::string whole_name_;
  std::shared_ptr<regex_t> regex_;
  std::string plain_text_;  // in place of the regex, and several times as fast
  bool negated_ = false;
};

}  // namespace assay
