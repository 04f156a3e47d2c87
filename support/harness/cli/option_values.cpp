#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/harness/cli/options.h"

namespace assay {
namespace {

template <class Item>
Choice<Item> parse_choice(std::string_view text, std::string_view noun, const std::string& known,
                          const auto& named) {
  Choice<Item> choice;
  for (const std::string_view word : split(text, ',')) {
    choice.all |= word == "all";
    if (word == "all") continue;
    const std::optional<Item> item = named(word);
    if (!item)
      throw UsageError(fmt::format("unknown {} '{}': expected {} or all", noun, word, known));
    choice.listed.push_back(*item);
  }
  if (choice.all) choice.listed.clear();
  return choice;
}

template <class Item>
std::string names_of(const std::vector<Item>& items) {
  return join(transformed(items, [](Item item) { return std::string(name_of(item)); }), ", ");
}

std::optional<int> rank_named(std::string_view word) {
  const auto rank = parse_number<int>(word);
  return rank && *rank >= 0 ? rank : std::nullopt;
}

}  // namespace

Choice<DataType> parse_types(std::string_view text) {
  return parse_choice<DataType>(text, "type", names_of(enumerators<DataType>()),
                                enum_named<DataType>);
}

Choice<ReduceOp> parse_ops(std::string_view text) {
  return parse_choice<ReduceOp>(text, "reduction", names_of(enumerators<ReduceOp>()),
                                enum_named<ReduceOp>);
}

Choice<int> parse_roots(std::string_view text) {
  return parse_choice<int>(text, "root", "ranks", rank_named);
}

std::vector<std::string> parse_required(std::string_view text) {
  return transformed(split(text, ','), [](std::string_view word) {
    if (is_one_of(word, {"cuda", "rocm", "nccl", "gpu_mpi"})) return std::string(word);
    throw UsageError(
        fmt::format("unknown back end '{}': expected cuda, rocm, nccl or gpu_mpi", word));
  });
}

int parse_gpus(std::string_view text) {
  constexpr int kMostGpus = 256;
  if (text == "all") return Options::kAllGpus;
  if (text == "auto") return Options::kAnyGpus;
  const int gpus = parse_number<int>(text).value_or(0);
  if (gpus < 1 || gpus > kMostGpus)
    throw UsageError(fmt::format("expected 1 to {}, all or auto, not '{}'", kMostGpus, text));
  return gpus;
}

std::vector<int> parse_percentiles(std::string_view text) {
  return transformed(split(text, ','), [](std::string_view word) {
    const int percent = parse_number<int>(word).value_or(-1);
    if (percent < 0 || (percent > 100 && percent != 999))  // p999 is the usual name of 99.9
      throw UsageError(fmt::format("expected whole percentiles from 0 to 100, not '{}'", word));
    return percent;
  });
}

Drill parse_drill(std::string_view text) {
  const auto parts = split(text, ':');
  const auto kind = enum_named<Drill::Kind>(parts[0]).value_or(Drill::Kind::none);
  const auto rank = parts.size() > 1 ? rank_named(parts[1]) : std::nullopt;
  if (kind == Drill::Kind::none || !rank) {
    throw UsageError(
        fmt::format("bad drill '{}': expected wrong, stuck, word, omit, slow, hang or crash, then "
                    ":RANK[:CASE_REGEX]",
                    text));
  }
  const std::size_t pattern = std::min(text.size(), parts[0].size() + parts[1].size() + 2);
  return {kind, *rank, NameFilter(std::string(text.substr(pattern))), std::string(text)};
}

void parse_min_time(std::string_view text, TimingOptions& pace) {
  constexpr std::uint64_t kMostIterations = 1'000'000'000;
  pace.iterations = 0;
  pace.is_default = false;
  if (!text.ends_with('x')) {
    pace.min_seconds = parse_seconds(text);
    if (pace.min_seconds == 0) pace.iterations = 1;
    return;
  }
  pace.iterations = parse_number<std::uint64_t>(text.substr(0, text.size() - 1)).value_or(0);
  if (pace.iterations == 0 || pace.iterations > kMostIterations) {
    throw UsageError(fmt::format("bad count '{}': expected 1x to {}x", text, kMostIterations));
  }
}

void parse_size_list(std::string_view text, Selection& selection) {
  std::vector<std::string> plain;
  selection.size_percents.clear();
  for (const std::string_view item : split(text, ',')) {
    if (item.find('%') == std::string_view::npos) {
      plain.emplace_back(item);
      continue;
    }
    const std::string_view bare = trim(item);
    const double percent = parse_number<double>(bare.substr(0, bare.size() - 1)).value_or(0);
    if (std::isnan(percent) || percent < 1 || percent > 100)
      throw UsageError(fmt::format("bad percentage '{}': expected 1% to 100%", item));
    selection.size_percents.push_back(percent);
  }
  selection.sizes = plain.empty() ? std::vector<std::uint64_t>{} : parse_sizes(join(plain, ","));
}

std::vector<double> parse_periods(std::string_view text) {
  std::vector<double> periods;
  for (const std::string_view item : split(text, ',')) {
    const double seconds = parse_seconds(item);
    if (seconds < 0.004 || seconds > 600)
      throw UsageError(fmt::format("bad period '{}': expected 4ms to 10m", item));
    if (std::ranges::count(periods, seconds) == 0) periods.push_back(seconds);
  }
  return periods;
}

double parse_positive_seconds(std::string_view text) {
  const double seconds = parse_seconds(text);
  if (seconds == 0) throw UsageError(fmt::format("bad duration '{}': it must be above 0", text));
  return seconds;
}

bool parse_truth(std::string_view text) {
  const std::string word = lower_case(text);
  if (is_one_of(word, {"", "true", "t", "yes", "y", "on", "1"})) return true;
  if (is_one_of(word, {"false", "f", "no", "n", "off", "0"})) return false;
  throw UsageError(fmt::format("expected true or false, not '{}'", text));
}

void parse_context(std::string_view text, Attributes& context) {
  for (const std::string_view pair : split(text, ',')) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
      throw UsageError(fmt::format("expected KEY=VALUE, not '{}'", pair));
    }
    context[std::string(pair.substr(0, equals))] = pair.substr(equals + 1);
  }
}

}  // namespace assay
