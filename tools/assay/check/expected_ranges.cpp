#include "tools/assay/check/expected_ranges.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/json_document.h"
#include "support/core/results/result_reader.h"

namespace assay {
namespace {

std::vector<std::string> texts_at(const JsonValue& object, std::string_view key) {
  std::vector<std::string> texts;
  for (const JsonValue& item : object.at(key).items()) texts.push_back(item.text());
  return texts;
}

ExpectedRange range_of(const JsonValue& entry) {
  ExpectedRange range{
      texts_at(entry, "devices"), texts_at(entry, "cases"), 0,
      entry.at("counter").text(), entry.at("low").number(), entry.at("high").number(),
      entry.at("source").text()};
  if (const auto size = entry.find("min_size")) {
    range.min_size = static_cast<std::uint64_t>(std::max<std::int64_t>(size->integer(), 0));
  }
  if (range.low <= 0 || range.high < range.low) {
    throw UsageError(fmt::format("{} to {} is not a range of rates", range.low, range.high));
  }
  if (range.counter != "GBps" && range.counter != "TFLOPS" && range.counter != "busbw_GBps") {
    throw UsageError(
        fmt::format("the counter '{}' is not GBps, TFLOPS or busbw_GBps", range.counter));
  }
  return range;
}

std::uint64_t size_of(const CaseName& name) {
  if (const auto bytes = name.number("bytes")) return *bytes;
  return std::min(
      {name.number("m").value_or(0), name.number("n").value_or(0), name.number("k").value_or(0)});
}

}  // namespace

std::vector<ExpectedRange> read_ranges(const std::filesystem::path& path) {
  try {
    const JsonDocument document(read_json_text(path));
    if (document.root().cut_off()) throw UsageError("it is cut off");
    std::vector<ExpectedRange> ranges;
    for (const JsonValue& entry : document.root().at("ranges").items()) {
      ranges.push_back(range_of(entry));
    }
    return ranges;
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("cannot read the ranges in '{}': {}", path.string(), error.what()));
  }
}

const ExpectedRange* range_for(const Cohort& cohort, const std::vector<ExpectedRange>& ranges) {
  // A range is for hardware that one rank or job has to itself.
  if (!cohort.parts || (cohort.sharing > 1 && cohort.scope != Scope::job)) return nullptr;
  const auto applies = [&](const ExpectedRange& range) {
    const auto starts_name = [&](const std::string& start) {
      return cohort.name.starts_with(start);
    };
    return range.counter == cohort.counter && size_of(*cohort.parts) >= range.min_size &&
           std::ranges::count(range.devices, cohort.model) > 0 &&
           std::ranges::any_of(range.cases, starts_name);
  };
  const auto found = std::ranges::find_if(ranges, applies);
  return found == ranges.end() ? nullptr : &*found;
}

}  // namespace assay
