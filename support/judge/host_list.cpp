#include "support/judge/host_list.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::size_t kMostHosts = 100'000;
constexpr std::size_t kLongestHostName = 253;
constexpr std::size_t kMostDigits = 9;
constexpr std::string_view kDigits = "0123456789";

bool is_host_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '_' || c == '-';
}

std::string padded(std::size_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

class HostListParser {
 public:
  explicit HostListParser(std::string_view text) : text_(text) {}

  std::vector<std::string> parse() {
    std::vector<std::string> hosts;
    while (at_ < text_.size()) {
      if (at_separator()) {
        ++at_;
        continue;
      }
      for (std::string& host : pattern()) hosts.push_back(std::move(host));
      require_few(hosts.size());
    }
    if (hosts.empty()) throw UsageError("the host list is empty");
    return hosts;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    constexpr std::size_t kShown = 40;
    const std::size_t first = at_ - std::min(at_, kShown);
    throw UsageError(fmt::format("bad host list at character {}, in '{}': {}", at_ + 1,
                                 text_.substr(first, 2 * kShown), cause));
  }

  void require_few(std::size_t count) const {
    if (count > kMostHosts) fail(fmt::format("it names more than {} hosts", kMostHosts));
  }

  bool at_separator() const {
    return text_[at_] == ',' || std::isspace(static_cast<unsigned char>(text_[at_])) != 0;
  }

  bool take(char c) {
    const bool found = at_ < text_.size() && text_[at_] == c;
    at_ += found ? 1 : 0;
    return found;
  }

  // rack[1-2]n[01-08] stands for every combination.
  std::vector<std::string> pattern() {
    std::vector<std::string> names{""};
    while (at_ < text_.size() && !at_separator()) {
      const std::vector<std::string> endings = take('[') ? numbers() : std::vector{letters()};
      require_few(names.size() * endings.size());
      std::vector<std::string> longer;
      for (const std::string& name : names) {
        for (const std::string& ending : endings) {
          if (name.size() + ending.size() > kLongestHostName) fail("a name is too long");
          longer.push_back(name + ending);
        }
      }
      names = std::move(longer);
    }
    return names;
  }

  std::string letters() {
    const std::size_t first = at_;
    while (at_ < text_.size() && is_host_character(text_[at_])) ++at_;
    if (at_ == first) fail("a host's name has only letters, digits, '.', '_' and '-'");
    return std::string(text_.substr(first, at_ - first));
  }

  std::vector<std::string> numbers() {
    std::vector<std::string> all;
    do {
      const auto [first, width] = number();
      const std::size_t last = take('-') ? number().first : first;
      if (last < first) fail(fmt::format("the range {}-{} runs backwards", first, last));
      require_few(all.size() + last - first + 1);
      for (std::size_t i = first; i <= last; ++i) all.push_back(padded(i, width));
    } while (take(','));
    if (!take(']')) fail("expected ',', '-' or ']'");
    return all;
  }

  // Its value and its width.
  std::pair<std::size_t, std::size_t> number() {
    while (take(' ')) continue;
    const std::size_t width = std::min(text_.find_first_not_of(kDigits, at_), text_.size()) - at_;
    if (width == 0 || width > kMostDigits) fail("expected a number of one to nine digits");
    const std::size_t value = *parse_number<std::size_t>(text_.substr(at_, width));
    at_ += width;
    while (take(' ')) continue;
    return {value, width};
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

using Numbered = std::set<std::pair<std::size_t, std::size_t>>;  // width and value

std::string bracketed(const Numbered& numbers) {
  std::vector<std::string> ranges;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = first;
    auto next = std::next(first);
    while (next != numbers.end() &&
           padded(last->second + 1, first->first) == padded(next->second, next->first)) {
      last = next++;
    }
    ranges.push_back(padded(first->second, first->first) +
                     (last == first ? "" : "-" + padded(last->second, last->first)));
    first = next;
  }
  return numbers.size() == 1 ? ranges.front() : fmt::format("[{}]", join(ranges, ","));
}

}  // namespace

std::vector<std::string> expand_host_list(std::string_view list) {
  return HostListParser(list).parse();
}

std::string compress_host_list(const std::vector<std::string>& hosts) {
  std::map<std::pair<std::string, bool>, Numbered> by_stem;
  for (const std::string& host : hosts) {
    const std::size_t stem = host.find_last_not_of(kDigits) + 1;
    const std::size_t width = host.size() - stem;
    if (stem == 0 || width == 0 || width > kMostDigits || !is_plain_host_name(host)) {
      by_stem[{host, false}];
    } else {
      by_stem[{host.substr(0, stem), true}].emplace(width,
                                                    *parse_number<std::size_t>(host.substr(stem)));
    }
  }
  std::vector<std::string> parts;
  parts.reserve(by_stem.size());
  for (const auto& [stem, numbers] : by_stem) {
    parts.push_back(stem.first + (numbers.empty() ? "" : bracketed(numbers)));
  }
  return join(parts, ",");
}

bool is_plain_host_name(std::string_view name) {
  return !name.empty() && name.front() != '-' && std::ranges::all_of(name, is_host_character);
}

}  // namespace assay
