#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"

namespace assay {
namespace {

using json::as_int, json::as_integer, json::as_number, json::as_text, json::Value;
using json::flag_at, json::optional_at, json::required_at, json::text_at;

Metrics figures_except(const Value& object, std::initializer_list<std::string_view> except) {
  Metrics figures;
  for (const auto& [key, member] : json::as_object(object)) {
    if (!member.is_number() || std::ranges::find(except, key) != except.end()) continue;
    figures.emplace_hint(figures.end(), key, member.get<double>());
  }
  return figures;
}

Metrics figures_of(const Value& object) { return figures_except(object, {}); }

Attributes facts_of(const Value& object) {
  Attributes facts;
  for (const auto& [key, member] : json::as_object(object)) {
    if (member.is_string()) facts.emplace_hint(facts.end(), key, as_text(member));
  }
  return facts;
}

// Members of any shape, such as an object of tuning variables, as text under their own keys.
Attributes members_as_text(const Value& object) {
  Attributes facts = facts_of(object);
  for (const auto& [key, member] : json::as_object(object)) {
    if (member.is_number()) facts.emplace(key, fmt::format("{}", member.get<double>()));
    if (member.is_boolean()) facts.emplace(key, member.get<bool>() ? "true" : "false");
    if (member.is_object()) facts.merge(members_as_text(member));
  }
  return facts;
}

Attributes facts_at(const Value& object, std::string_view key) {
  return optional_at(object, key, members_as_text).value_or(Attributes{});
}

std::optional<int> int_at(const Value& object, std::string_view key) {
  return optional_at(object, key, as_int);
}

std::int64_t integer_at(const Value& object, std::string_view key, std::int64_t otherwise) {
  return optional_at(object, key, as_integer).value_or(otherwise);
}

// Skips a number under the key: in a stock file that is a counter which happens to share the name.
template <class Convert>
auto list_at(const Value& object, std::string_view key, Convert convert) {
  using List = decltype(json::list_at(object, key, convert));
  const Value* member = json::find(object, key);
  return member == nullptr || member->is_number() ? List() : json::list_at(object, key, convert);
}

Context::Cache cache_of(const Value& cache) {
  return {text_at(cache, "type"), int_at(cache, "level").value_or(0), integer_at(cache, "size", 0),
          int_at(cache, "num_sharing").value_or(0)};
}

Context context_of(const Value& context) {
  return {facts_of(context),
          int_at(context, "num_cpus").value_or(0),
          int_at(context, "mhz_per_cpu").value_or(0),
          flag_at(context, "cpu_scaling_enabled"),
          list_at(context, "caches", cache_of),
          list_at(context, "load_avg", as_number)};
}

RankInfo rank_of(const Value& rank) {
  Attributes facts = facts_of(rank);
  facts.erase("host");
  return {required_at(rank, "rank", as_int), text_at(rank, "host"), int_at(rank, "device"),
          std::move(facts), figures_except(rank, {"rank", "device"})};
}

Telemetry telemetry_of(const Value& entry) {
  return {required_at(entry, "rank", as_int), figures_except(entry, {"rank"}),
          list_at(entry, "throttle", as_text)};
}

std::optional<std::uint64_t> hex_at(const Value& object, std::string_view key) {
  const std::string text = text_at(object, key);
  if (text.empty()) return std::nullopt;
  const std::size_t start = text.starts_with("0x") ? 2 : 0;
  if (const auto bits = parse_number<std::uint64_t>(text.substr(start), 16)) return bits;
  throw UsageError(fmt::format("expected a hexadecimal number in \"{}\"", key));
}

Mismatch mismatch_of(const Value& entry) {
  return {.text = text_at(entry, "text"),
          .count = optional_at(entry, "count", as_integer),
          .index = optional_at(entry, "index", as_integer),
          .address = hex_at(entry, "address"),
          .expected_bits = hex_at(entry, "expected"),
          .actual_bits = hex_at(entry, "actual"),
          .sm = int_at(entry, "sm"),
          .device = int_at(entry, "device"),
          .rank = required_at(entry, "rank", as_int),
          .never_written = flag_at(entry, "never_written"),
          .library = text_at(entry, "library")};
}

Health health_of(const Value& entry) {
  Health health{text_at(entry, "kind"), text_at(entry, "host"), text_at(entry, "name"),
                int_at(entry, "rank"), facts_of(entry)};
  for (const char* key : {"kind", "host", "name"}) health.facts.erase(key);
  health.before = optional_at(entry, "before", figures_of).value_or(Metrics{});
  health.after = optional_at(entry, "after", figures_of).value_or(Metrics{});
  return health;
}

// A later release may know a scope or a component that this one does not, so each part that is
// absent or unknown comes from `infer`.
std::optional<Description> description_in(const Value& entry,
                                          const std::function<Description()>& infer = {}) {
  const auto word = [&](std::string_view key) {
    const Value* member = json::find(entry, key);
    return member != nullptr && member->is_string() ? as_text(*member) : std::string();
  };
  const auto scope = enum_named<Scope>(word("scope"));
  const auto component = enum_named<Component>(word("component"));
  const auto steadiness = enum_named<Steadiness>(word("steadiness"));
  if (scope && component && steadiness) return Description{*scope, *component, *steadiness};
  if (!infer) return std::nullopt;
  const Description inferred = infer();
  return Description{scope.value_or(inferred.scope), component.value_or(inferred.component),
                     steadiness.value_or(inferred.steadiness)};
}

Retest retest_of(const Value& entry) {
  Retest retest{list_at(entry, "ranks", as_int), list_at(entry, "times", as_number),
                list_at(entry, "best_times", as_number)};
  if (const auto rank = int_at(entry, "rank")) retest.ranks = {*rank};
  if (std::ranges::any_of(retest.times_ns, [](double time) { return time <= 0; }))
    throw UsageError("expected times above zero in \"retests\"");
  return retest;
}

Failure failure_of(const Value& entry) {
  return {text_at(entry, "name"),
          int_at(entry, "rank"),
          text_at(entry, "reason"),
          enum_named<Failure::Kind>(text_at(entry, "kind")).value_or(Failure::Kind::wrong),
          list_at(entry, "mismatches", mismatch_of),
          list_at(entry, "telemetry", telemetry_of),
          description_in(entry)};
}

Skipped skipped_of(const Value& entry) {
  return {text_at(entry, "name"), text_at(entry, "reason"), int_at(entry, "rank"),
          description_in(entry)};
}

Suspect suspect_in(const Value& entry) {
  const auto kind = enum_named<Suspect::Kind>(text_at(entry, "kind"));
  return {text_at(entry, "name"), kind.value_or(Suspect::Kind::rank),
          list_at(entry, "ranks", as_int), text_at(entry, "host"), text_at(entry, "reason")};
}

GroupFigure group_of(const Value& group) {
  const double time = required_at(group, "time", as_number);
  return {list_at(group, "ranks", as_int), time,
          optional_at(group, "best_time", as_number).value_or(time),
          figures_except(group, {"time", "best_time"})};
}

Series series_of(const Value& series) {
  return {required_at(series, "rank", as_int), list_at(series, "points", figures_of)};
}

double nanoseconds_in(std::string_view unit) {
  if (unit == "ns" || unit.empty()) return 1;
  if (unit == "us") return 1e3;
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  throw UsageError(fmt::format("the time unit '{}' is not ns, us, ms or s", unit));
}

// Before 1.5, Google Benchmark marked an aggregate only by the end of its name.
void read_name(const Value& entry, Row& row) {
  const std::string name = required_at(entry, "name", as_text);
  const std::string run_type = text_at(entry, "run_type");
  row.aggregate = text_at(entry, "aggregate_name");
  if (row.aggregate.empty() && run_type != "iteration") {
    for (const std::string_view suffix : {"_mean", "_median", "_stddev", "_cv", "_BigO", "_RMS"}) {
      if (name.ends_with(suffix)) row.aggregate = suffix.substr(1);
    }
  }
  const bool suffixed = !row.aggregate.empty() && name.ends_with("_" + row.aggregate);
  row.run_name = suffixed ? name.substr(0, name.size() - row.aggregate.size() - 1) : name;
}

void read_figures(const Value& entry, bool stock, Row& row) {
  row.family_index = integer_at(entry, "family_index", 0);
  row.repetitions = integer_at(entry, "repetitions", 1);
  row.repetition_index = integer_at(entry, "repetition_index", 0);
  row.iterations = integer_at(entry, "iterations", 1);
  row.counters = figures_except(
      entry, {"family_index", "per_family_instance_index", "repetitions", "repetition_index",
              "threads", "iterations", "real_time", "cpu_time", "slowest_rank"});
  row.rank_times_ns = list_at(entry, "rank_times", as_number);
  row.rank_best_times_ns = list_at(entry, "rank_best_times", as_number);
  row.rank_counters = list_at(entry, "rank_counters", figures_of);
  row.telemetry = list_at(entry, "telemetry", telemetry_of);
  row.groups = list_at(entry, "groups", group_of);
  row.series = list_at(entry, "series", series_of);
  if (stock) return;
  row.statistic = text_at(entry, "statistic");
  row.details = facts_at(entry, "details");
  row.retests = list_at(entry, "retests", retest_of);
  row.device = int_at(entry, "device");
  row.counters.erase("device");
  row.threads = integer_at(entry, "threads", 1);
  const auto cpu_time = optional_at(entry, "cpu_time", as_number);
  if (cpu_time != optional_at(entry, "real_time", as_number) && cpu_time)
    row.counters["cpu_time"] = *cpu_time;
}

void read_rows(const Value& list, bool stock, Result& result) {
  const Value::array_t& entries = json::as_list(list);
  std::set<std::string> without_row;  // repetitions repeat an error
  const std::size_t hosts = host_count(result);
  result.rows.reserve(entries.size());
  for (const Value& entry : entries) {
    Row row;
    read_name(entry, row);
    const auto fail = [&](const std::string& reason) {
      if (!without_row.insert(row.run_name).second) return;
      result.failures.push_back({row.run_name, std::nullopt, reason, Failure::Kind::error});
    };
    const bool ratio = row.aggregate == "cv" || text_at(entry, "aggregate_unit") == "percentage";
    const auto time = optional_at(entry, "real_time", as_number);
    row.time_ns = time ? *time * (ratio ? 1 : nanoseconds_in(text_at(entry, "time_unit"))) : NAN;
    if (flag_at(entry, "error_occurred")) {
      fail(text_at(entry, "error_message"));
    } else if (json::find(entry, "skip_message") != nullptr && flag_at(entry, "skipped")) {
      result.unavailable.push_back({row.run_name, text_at(entry, "skip_message")});
    } else if (std::isfinite(row.time_ns)) {
      read_figures(entry, stock, row);
      row.description = description_in(
          entry, [&] { return infer_description(row.run_name, row.counters, hosts); });
      result.rows.push_back(std::move(row));
    } else if (row.aggregate.empty()) {
      fail("its real_time is absent or not finite");
    }
  }
}

// "failed" does not say whether every row was checked, but the rows do.
bool all_checked(std::string_view validation, const std::vector<Row>& rows) {
  if (validation == "passed" || validation == "incomplete") return true;
  if (validation == "not checked") return false;
  return std::ranges::all_of(rows, [](const Row& row) {
    return !row.aggregate.empty() || row.counters.contains("wrong");
  });
}

void read_assay(const Value& assay, Result& result) {
  const std::int64_t schema = integer_at(assay, "schema", kSchema);
  if (schema > kSchema) {
    throw UsageError(fmt::format(
        "its schema {} is newer than {}, the last that this version reads; upgrade Assay", schema,
        kSchema));
  }
  result.complete = flag_at(assay, "complete");
  result.drill = text_at(assay, "drill");
  result.timings_meaningless = flag_at(assay, "timings_meaningless");
  result.stopped = text_at(assay, "stopped");
  if (const auto planned = int_at(assay, "planned")) result.planned = std::max(*planned, 0);
  result.ranks = list_at(assay, "ranks", rank_of);
  result.health = list_at(assay, "health", health_of);
  result.failures = json::list_at(assay, "failures", failure_of);
  result.unavailable = list_at(assay, "unavailable", skipped_of);
  result.suspects = list_at(assay, "suspects", suspect_in);
  result.warnings = list_at(assay, "warnings", as_text);
  for (std::string& name : list_at(assay, "plain", as_text)) result.plain.insert(std::move(name));
  result.environment = facts_at(assay, "environment");
  result.configuration = facts_at(assay, "configuration");
  if (text_at(assay, "validation") == "failed" && result.failures.empty())
    result.failures.push_back({"unknown", std::nullopt, "the file says that validation failed"});
}

}  // namespace

Result parse_result(std::string_view text) {
  const json::Parsed parsed = json::parse(text);
  const Value* context = json::find(parsed.root, "context");
  const Value* assay = json::find(parsed.root, "assay");
  const Value* rows = json::find(parsed.root, "benchmarks");
  const bool stock = assay == nullptr;
  if (rows == nullptr && (!parsed.cut_off || (context == nullptr && stock)))
    throw UsageError("it has no \"benchmarks\" list, so it is not a benchmark result");
  Result result;
  result.complete = true;
  if (!stock) json::under_key("assay", *assay, [&](const Value& own) { read_assay(own, result); });
  if (context != nullptr) result.context = json::under_key("context", *context, context_of);
  const auto read_list = [&](const Value& list) { read_rows(list, stock, result); };
  if (rows != nullptr) json::under_key("benchmarks", *rows, read_list);
  result.checked = !stock && all_checked(text_at(*assay, "validation"), result.rows);
  result.complete &= !parsed.cut_off;
  if (parsed.cut_off && result.stopped.empty()) result.stopped = "the file is cut off";
  return result;
}

Result read_result(const std::filesystem::path& path) {
  return json::reading(fmt::format("cannot read '{}'", path.string()),
                       [&] { return parse_result(read_json_text(path)); });
}

}  // namespace assay
