#include "support/core/name_filter.h"

#include <array>

#include <fmt/core.h>

#include "support/core/errors.h"

namespace assay {

NameFilter::NameFilter(std::string pattern) {
  if (pattern.empty() || pattern == "all") return;
  negated_ = pattern.starts_with('-');
  if (negated_) pattern.erase(0, 1);
  auto regex = std::make_unique<regex_t>();
  if (const int error = regcomp(regex.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 200> cause{};
    regerror(error, regex.get(), cause.data(), cause.size());
    throw UsageError(fmt::format("bad regular expression '{}': {}", pattern, cause.data()));
  }
  regex_.reset(regex.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
}

bool NameFilter::matches(const std::string& name) const {
  return !regex_ || (regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0) != negated_;
}

}  // namespace assay
