#include "support/judge/host_list.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::size_t kMostHosts = 100'000;
constexpr std::size_t kLongestHostName = 253;
constexpr std::size_t kMostDigits = 9;
constexpr std::string_view kSeparators = ", \t\r\n";
constexpr std::string_view kDigits = "0123456789";

bool is_host_character(char c) { return is_name_character(c) || c == '.' || c == '-'; }

std::string padded(std::size_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

void require_few(std::size_t count) {
  if (count > kMostHosts) throw UsageError(fmt::format("it names more than {} hosts", kMostHosts));
}

// What stands between brackets: 01-03,7.
std::vector<std::string> numbers_in(std::string_view ranges) {
  const auto number = [](std::string_view digits) {
    const auto value = parse_number<std::size_t>(digits);
    if (!value || digits.size() > kMostDigits)
      throw UsageError("expected a number of one to nine digits");
    return *value;
  };
  std::vector<std::string> all;
  for (const std::string_view range : split(ranges, ',')) {
    const std::string_view digits = trim(range.substr(0, range.find('-')));
    const std::size_t first = number(digits);
    const std::size_t last = number(trim(range.substr(range.find('-') + 1)));
    if (last < first) throw UsageError(fmt::format("the range {}-{} runs backwards", first, last));
    require_few(all.size() + last - first + 1);
    for (std::size_t i = first; i <= last; ++i) all.push_back(padded(i, digits.size()));
  }
  return all;
}

// Takes letters, or the numbers of one pair of brackets, from the start of `rest`.
std::vector<std::string> take_endings(std::string_view& rest) {
  if (rest.starts_with('[')) {
    const std::size_t close = rest.find_first_of("[]", 1);
    if (close == std::string_view::npos || rest[close] != ']') throw UsageError("expected ']'");
    std::vector<std::string> numbers = numbers_in(rest.substr(1, close - 1));
    rest.remove_prefix(close + 1);
    return numbers;
  }
  const std::string letters(rest.begin(), std::ranges::find_if_not(rest, is_host_character));
  if (letters.empty()) throw UsageError("a host's name has only letters, digits, '.', '_' and '-'");
  rest.remove_prefix(letters.size());
  return {letters};
}

// Takes one pattern. rack[1-2]n[01-08] stands for every combination.
std::vector<std::string> take_names(std::string_view& rest) {
  std::vector<std::string> names{""};
  while (!rest.empty() && kSeparators.find(rest.front()) == std::string_view::npos) {
    const std::vector<std::string> endings = take_endings(rest);
    require_few(names.size() * endings.size());
    for (const std::string& name : std::exchange(names, {})) {
      for (const std::string& ending : endings) names.push_back(name + ending);
      if (names.back().size() > kLongestHostName) throw UsageError("a name is too long");
    }
  }
  return names;
}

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
  std::vector<std::string> hosts;
  std::string_view rest = list;
  while (rest.find_first_not_of(kSeparators) != std::string_view::npos) {
    rest.remove_prefix(rest.find_first_not_of(kSeparators));
    try {
      append(hosts, take_names(rest));
      require_few(hosts.size());
    } catch (const UsageError& error) {
      const std::size_t at = list.size() - rest.size();
      throw UsageError(fmt::format("bad host list at character {}, in '{}': {}", at + 1,
                                   list.substr(at - std::min<std::size_t>(at, 40), 80),
                                   error.what()));
    }
  }
  if (hosts.empty()) throw UsageError("the host list is empty");
  return hosts;
}

std::string compress_host_list(const std::vector<std::string>& hosts) {
  std::map<std::pair<std::string, bool>, Numbered> by_stem;
  for (const std::string& host : hosts) {
    const std::size_t stem = host.find_last_not_of(kDigits) + 1;
    const std::size_t width = host.size() - stem;
    if (stem == 0 || width == 0 || width > kMostDigits || !is_plain_host_name(host)) {
      by_stem[{host, false}];
    } else {
      const std::size_t number = *parse_number<std::size_t>(host.substr(stem));
      by_stem[{host.substr(0, stem), true}].emplace(width, number);
    }
  }
  const auto text = [](const auto& entry) {
    return entry.first.first + (entry.second.empty() ? "" : bracketed(entry.second));
  };
  return join(transformed(by_stem, text), ",");
}

bool is_plain_host_name(std::string_view name) {
  return !name.empty() && name.front() != '-' && std::ranges::all_of(name, is_host_character);
}

}  // namespace assay
