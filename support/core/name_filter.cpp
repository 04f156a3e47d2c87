#include "support/core/name_filter.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::size_t kMostRepeated = 1000;
constexpr std::size_t kDeepestParentheses = 50;

// Where the bracket expression that starts at `open` ends. Its first member may be a `]`.
std::size_t end_of_brackets(std::string_view pattern, std::size_t open) {
  std::size_t at = open + (pattern.substr(open).starts_with("[^") ? 2 : 1);
  for (const std::size_t first = at; at < pattern.size(); ++at) {
    if (pattern[at] == ']' && at > first) break;
    if (pattern[at] == '[' && pattern.find_first_of(":.=", at) == at + 1)
      at = std::min(pattern.find(std::string{pattern[at + 1], ']'}, at + 2), pattern.size()) + 1;
  }
  return at;
}

// How many copies regcomp makes of what comes before {3}, {3,} or {1,3}.
std::size_t copies_for(std::string_view bounds) {
  std::size_t copies = 1;
  for (const std::string_view bound : split(bounds, ','))
    copies = std::max<std::size_t>(copies, parse_number<std::uint32_t>(bound).value_or(0));
  return bounds.ends_with(',') ? copies + 1 : copies;
}

// regcomp writes every repetition out, so nested ones multiply its time and memory.
void require_modest(std::string_view pattern) {
  std::vector<std::size_t> sizes{0};  // written out, of each open parenthesis
  std::size_t last = 0;               // of what a repetition here would copy
  std::size_t added = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char letter = pattern[at];
    if (letter == '(') {
      sizes.push_back(1);
    } else if (letter == ')' && sizes.size() > 1) {
      last = sizes.back();
      sizes.pop_back();
      sizes.back() += last;
    } else if (std::string_view("{+*?").find(letter) != std::string_view::npos) {
      std::size_t copies = letter == '+' ? 2 : 1;
      if (letter == '{') {
        const std::size_t close = std::min(pattern.find('}', at), pattern.size());
        copies = copies_for(pattern.substr(at + 1, close - at - 1));
        at = close;
      }
      const std::size_t more = last * (copies - 1);
      added += more;
      sizes.back() += more + 1;
      last += more + 1;
    } else {
      if (letter == '\\') ++at;
      if (letter == '[') at = end_of_brackets(pattern, at);
      last = 1;
      ++sizes.back();
    }
    if (added > kMostRepeated || sizes.size() > kDeepestParentheses + 1) {
      throw UsageError(fmt::format(
          "the regular expression is too large: its repetitions may add up to {} characters, and "
          "its parentheses may nest {} deep",
          kMostRepeated, kDeepestParentheses));
    }
  }
}

}  // namespace

NameFilter::NameFilter(std::string pattern) {
  if (pattern.empty() || pattern == "all") return;
  std::string_view name = pattern;
  for (const std::string_view suffix : {"_mean", "_median", "_stddev", "_cv", "$"}) {
    if (pattern.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  whole_name_ = name.substr(name.starts_with('^') ? 1 : 0);
  negated_ = pattern.starts_with('-');
  if (negated_) pattern.erase(0, 1);
  plain_text_ = pattern;
  if (pattern.find_first_of("\\.[]{}()*+?|^$") == std::string::npos) return;
  require_modest(pattern);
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
  if (name == whole_name_ || short_name(name) == whole_name_) return true;
  const bool found = regex_ ? regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0
                            : name.find(plain_text_) != std::string::npos;
  return found != negated_;
}

std::optional<CaseName> NameFilter::named_case() const {
  if (negated_ || whole_name_.find_first_of("|([*?") != std::string::npos) return std::nullopt;
  return CaseName::parse(std::string(short_name(whole_name_)) + "/manual_time");
}

}  // namespace assay
