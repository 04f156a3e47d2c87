#include "support/core/name_filter.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>

#include "support/core/errors.h"

namespace assay {
namespace {

// The runs of letters outside any group. Brackets and escapes are not worth understanding here.
std::vector<std::vector<std::string>> words_needed_by(const std::string& pattern) {
  if (pattern.find_first_of("[\\") != std::string::npos) return {};
  std::vector<std::vector<std::string>> alternatives{{""}};
  int depth = 0;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    if (letter == '(') ++depth;
    if (letter == ')' && depth > 0) --depth;
    const bool quantified = pattern.find_first_of("*+?{", i + 1) == i + 1;
    if (depth == 0 && letter == '|') {
      alternatives.push_back({""});
    } else if (depth == 0 && std::isalpha(static_cast<unsigned char>(letter)) != 0 && !quantified) {
      alternatives.back().back() += letter;
    } else {
      alternatives.back().emplace_back();
    }
  }
  return alternatives;
}

}  // namespace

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
  if (!negated_) needed_words_ = words_needed_by(pattern);
  regex_.reset(regex.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
}

bool NameFilter::may_match_like(const std::string& name) const {
  const auto is_in_name = [&](const std::string& word) {
    return name.find(word) != std::string::npos;
  };
  return needed_words_.empty() ||
         std::any_of(needed_words_.begin(), needed_words_.end(), [&](const auto& words) {
           return std::all_of(words.begin(), words.end(), is_in_name);
         });
}

bool NameFilter::matches(const std::string& name) const {
  return !regex_ || (regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0) != negated_;
}

}  // namespace assay
