#pragma once

#include <memory>
#include <string>
#include <vector>

#include <regex.h>

namespace assay {

// As Google Benchmark reads --benchmark_filter: an extended regular expression found anywhere in
// the name, `all` for everything, and a leading minus to negate.
class NameFilter {
 public:
  explicit NameFilter(std::string pattern = {});  // throws UsageError

  bool matches(const std::string& name) const;

  // False only if no name could match that differs from this one in its digits alone.
  bool may_match_like(const std::string& name) const;

 private:
  std::shared_ptr<regex_t> regex_;
  bool negated_ = false;
  std::vector<std::vector<std::string>> needed_words_;  // for each alternative; empty if unknown
};

}  // namespace assay
