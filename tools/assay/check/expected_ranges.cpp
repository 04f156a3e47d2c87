#include "tools/assay/check/expected_ranges.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/metrics.h"
#include "support/core/spelling.h"
#include "support/core/text.h"

namespace assay {
namespace {

// Other keys may hold the user's notes, but a misspelt one would widen the range in silence.
void refuse_misspelt_keys(const json::Value& entry) {
  const std::vector<std::string> keys{"devices",   "cases", "counter",         "min_size",
                                      "min_ranks", "high",  "low_when_shared", "component"};
  for (const auto& [key, member] : json::as_object(entry)) {
    if (member.is_null()) continue;
    const std::string hint = key == "comment" ? "" : did_you_mean(key, keys);
    if (!hint.empty()) throw UsageError(fmt::format("there is no key '{}'{}", key, hint));
  }
}

ExpectedRange range_of(const json::Value& entry) {
  refuse_misspelt_keys(entry);
  const auto count = [&](std::string_view key) {
    const std::int64_t value = json::optional_at(entry, key, json::as_integer).value_or(0);
    return static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
  };
  json::required_at(entry, "cases", json::as_list);
  ExpectedRange range{.devices = json::list_at(entry, "devices", json::as_text),
                      .cases = json::list_at(entry, "cases", json::as_text),
                      .min_size = count("min_size"),
                      .counter = json::required_at(entry, "counter", json::as_text),
                      .source = json::text_at(entry, "source"),
                      .min_ranks = count("min_ranks"),
                      .assay_only = json::flag_at(entry, "assay_only")};
  if (metric_named(range.counter).better == Better::neither) {
    throw UsageError(fmt::format(
        "the counter '{}' is neither a rate, such as GBps, nor a time, such as real_time",
        range.counter));
  }
  if (!range.is_cap() || json::find(entry, "low") != nullptr)
    range.low = json::required_at(entry, "low", json::as_number);
  if (range.is_cap() || json::find(entry, "high") != nullptr)
    range.high = json::required_at(entry, "high", json::as_number);
  if ((range.is_cap() ? range.high : range.low) <= 0 || range.high < range.low)
    throw UsageError(fmt::format("{} to {} is not a range", range.low, range.high));
  range.low_when_shared = json::optional_at(entry, "low_when_shared", json::as_number);
  if (const auto component = json::optional_at(entry, "component", json::as_text)) {
    range.component = component_named(*component);
    if (!range.component) throw UsageError(fmt::format("no component is '{}'", *component));
  }
  return range;
}

// A case without a size, such as the test of all memory, is as large as it can be.
bool is_at_least(const CaseName& name, std::uint64_t size) {
  const auto sides = {"m", "n", "k"};
  if (const auto bytes = name.number("bytes")) return *bytes >= size;
  return std::ranges::all_of(
      sides, [&](const char* side) { return name.number(side).value_or(size) >= size; });
}

// Drivers call some GPUs "NVIDIA Graphics Device", so the id counts where both sides have one.
bool is_for_device(const ExpectedRange& range, const RangeQuery& query) {
  const auto is_id = [](const std::string& device) {
    return device.size() == std::string_view("10de:2330").size() && device[4] == ':';
  };
  const bool by_id = !query.pci_id.empty() && !is_gpu_slice(query.model) &&
                     std::ranges::any_of(range.devices, is_id);
  return range.devices.empty() ||
         std::ranges::any_of(range.devices, [&](const std::string& device) {
           return by_id ? lower_case(device) == query.pci_id : device == query.model;
         });
}

}  // namespace

bool ExpectedRange::is_cap() const { return metric_named(counter).better == Better::lower; }

std::vector<ExpectedRange> ranges_in(const json::Value& object, const std::string& file) {
  std::vector<ExpectedRange> ranges;
  for (const json::Value& entry : json::required_at(object, "ranges", json::as_list)) {
    try {
      ranges.push_back(json::under_key("ranges", entry, range_of));
      ranges.back().file = file;
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("range {}: {}", ranges.size() + 1, error.what()));
    }
  }
  return ranges;
}

std::vector<ExpectedRange> read_ranges(const std::filesystem::path& path) {
  try {
    const json::Parsed parsed = json::parse(read_json_text(path));
    if (parsed.cut_off) throw UsageError("it is cut off");
    return ranges_in(parsed.root, path.string());
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("cannot read the ranges in '{}': {}", path.string(), error.what()));
  }
}

std::vector<ExpectedRange> built_in_ranges(const std::filesystem::path& path) {
  std::vector<ExpectedRange> ranges = read_ranges(path);
  for (ExpectedRange& range : ranges) range.file.clear();
  return ranges;
}

bool applies(const ExpectedRange& range, const RangeQuery& query) {
  const auto starts_name = [&](const std::string& start) { return query.name.starts_with(start); };
  const bool built_in = range.file.empty();
  return std::ranges::any_of(range.cases, starts_name) &&
         is_at_least(query.parts, range.min_size) && is_for_device(range, query) &&
         !(built_in && is_gpu_slice(query.model)) && query.ranks >= range.min_ranks &&
         range.component.value_or(query.component) == query.component &&
         (!query.shares_link || range.low_when_shared) && !(range.assay_only && query.imported);
}

// "NVIDIA H100 80GB HBM3 MIG 1g.10gb", "GRID A100-4C" or "NVIDIA L40S-12Q"
bool is_gpu_slice(const std::string& model) {
  const bool has_profile = model.size() > 2 && (model.ends_with('C') || model.ends_with('Q')) &&
                           std::isdigit(static_cast<unsigned char>(model[model.size() - 2])) != 0;
  return has_profile || model.find("MIG") != std::string::npos;
}

}  // namespace assay
