#include "support/core/results/result_reader.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"

namespace assay {
namespace {

using Kind = JsonValue::Kind;

Metrics figures_of(const JsonValue& object, std::initializer_list<std::string_view> except = {}) {
  Metrics figures;
  for (const JsonValue& member : object.members()) {
    if (member.kind() != Kind::number) continue;
    if (std::find(except.begin(), except.end(), member.key()) != except.end()) continue;
    figures.emplace_hint(figures.end(), member.key(), member.number());
  }
  return figures;
}

Attributes facts_of(const JsonValue& object) {
  Attributes facts;
  for (const JsonValue& member : object.members()) {
    if (member.kind() == Kind::text) facts.emplace(member.key(), member.text());
  }
  return facts;
}

// Adds members of any shape, such as an object of tuning variables, as text under their own keys.
void add_as_text(const JsonValue& object, Attributes& facts) {
  for (const JsonValue& member : object.members()) {
    if (member.kind() == Kind::text) facts.emplace(member.key(), member.text());
    if (member.kind() == Kind::number) {
      facts.emplace(member.key(), fmt::format("{}", member.number()));
    }
    if (member.kind() == Kind::boolean) {
      facts.emplace(member.key(), member.boolean() ? "true" : "false");
    }
    if (member.kind() == Kind::object) add_as_text(member, facts);
  }
}

Attributes facts_at(const JsonValue& object, std::string_view key) {
  Attributes facts;
  if (const auto member = object.find(key)) add_as_text(*member, facts);
  return facts;
}

std::optional<int> int_at(const JsonValue& object, std::string_view key) {
  const auto member = object.find(key);
  return member ? std::optional(member->small_integer()) : std::nullopt;
}

std::int64_t integer_at(const JsonValue& object, std::string_view key, std::int64_t otherwise) {
  const auto member = object.find(key);
  return member ? member->integer() : otherwise;
}

// Skips a number under the key: in a stock file that is a counter which happens to share the name.
template <class Convert>
auto list_at(const JsonValue& object, std::string_view key, Convert convert) {
  std::vector<std::invoke_result_t<Convert, JsonValue>> list;
  const auto member = object.find(key);
  if (!member || member->kind() == Kind::number) return list;
  const std::vector<JsonValue> items = member->items();
  list.reserve(items.size());
  for (const JsonValue& item : items) list.push_back(std::invoke(convert, item));
  return list;
}

Context::Cache cache_of(const JsonValue& cache) {
  return {cache.text_at("type"), int_at(cache, "level").value_or(0), integer_at(cache, "size", 0),
          int_at(cache, "num_sharing").value_or(0)};
}

Context context_of(const JsonValue& context) {
  return {facts_of(context),
          int_at(context, "num_cpus").value_or(0),
          int_at(context, "mhz_per_cpu").value_or(0),
          context.flag_at("cpu_scaling_enabled"),
          list_at(context, "caches", cache_of),
          list_at(context, "load_avg", &JsonValue::number)};
}

RankInfo rank_of(const JsonValue& rank) {
  Attributes facts = facts_of(rank);
  facts.erase("host");
  return {rank.at("rank").small_integer(), rank.text_at("host"), int_at(rank, "device"),
          std::move(facts), figures_of(rank, {"rank", "device"})};
}

Telemetry telemetry_of(const JsonValue& entry) {
  return {entry.at("rank").small_integer(), figures_of(entry, {"rank"}),
          list_at(entry, "throttle", &JsonValue::text)};
}

std::optional<std::uint64_t> count_at(const JsonValue& object, std::string_view key) {
  const auto member = object.find(key);
  return member ? std::optional<std::uint64_t>(member->integer()) : std::nullopt;
}

std::optional<std::uint64_t> hex_at(const JsonValue& object, std::string_view key) {
  const std::string text = object.text_at(key);
  if (text.empty()) return std::nullopt;
  std::uint64_t bits = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] =
      std::from_chars(text.data() + (text.starts_with("0x") ? 2 : 0), end, bits, 16);
  if (error == std::errc{} && stop == end) return bits;
  throw UsageError(fmt::format("expected a hexadecimal number in \"{}\"", key));
}

Mismatch mismatch_of(const JsonValue& entry) {
  return {.text = entry.text_at("text"),
          .count = count_at(entry, "count"),
          .index = count_at(entry, "index"),
          .address = hex_at(entry, "address"),
          .expected_bits = hex_at(entry, "expected"),
          .actual_bits = hex_at(entry, "actual"),
          .sm = int_at(entry, "sm"),
          .device = int_at(entry, "device"),
          .rank = entry.at("rank").small_integer(),
          .never_written = entry.flag_at("never_written"),
          .library = entry.text_at("library")};
}

Health health_of(const JsonValue& entry) {
  Health health{entry.text_at("kind"), entry.text_at("host"), entry.text_at("name"),
                int_at(entry, "rank"), facts_of(entry)};
  for (const char* key : {"kind", "host", "name"}) health.facts.erase(key);
  if (const auto before = entry.find("before")) health.before = figures_of(*before);
  if (const auto after = entry.find("after")) health.after = figures_of(*after);
  return health;
}

Failure failure_of(const JsonValue& entry) {
  Failure failure{entry.text_at("name"), int_at(entry, "rank"), entry.text_at("reason")};
  const std::string kind = entry.text_at("kind");
  if (kind == "error") failure.kind = Failure::Kind::error;
  if (kind == "hang") failure.kind = Failure::Kind::hang;
  failure.mismatches = list_at(entry, "mismatches", mismatch_of);
  failure.telemetry = list_at(entry, "telemetry", telemetry_of);
  return failure;
}

Skipped skipped_of(const JsonValue& entry) {
  return {entry.text_at("name"), entry.text_at("reason"), int_at(entry, "rank")};
}

Suspect suspect_in(const JsonValue& entry) {
  Suspect suspect{entry.text_at("name"), Suspect::Kind::rank,
                  list_at(entry, "ranks", &JsonValue::small_integer), entry.text_at("host"),
                  entry.text_at("reason")};
  const std::string kind = entry.text_at("kind");
  if (kind == "host") suspect.kind = Suspect::Kind::host;
  if (kind == "link") suspect.kind = Suspect::Kind::link;
  return suspect;
}

GroupFigure group_of(const JsonValue& group) {
  const JsonValue time = group.at("time");
  return {list_at(group, "ranks", &JsonValue::small_integer), time.number(),
          group.find("best_time").value_or(time).number(),
          figures_of(group, {"time", "best_time"})};
}

Series series_of(const JsonValue& series) {
  return {series.at("rank").small_integer(),
          list_at(series, "points", [](const JsonValue& point) { return figures_of(point); })};
}

double nanoseconds_in(std::string_view unit) {
  if (unit == "ns" || unit.empty()) return 1;
  if (unit == "us") return 1e3;
  if (unit == "ms") return 1e6;
  if (unit == "s") return 1e9;
  throw UsageError(fmt::format("the time unit '{}' is not ns, us, ms or s", unit));
}

// Before 1.5, Google Benchmark marked an aggregate only by the end of its name.
void read_name(const JsonValue& entry, Row& row) {
  const std::string name = entry.at("name").text();
  const std::string run_type = entry.text_at("run_type");
  row.aggregate = entry.text_at("aggregate_name");
  if (row.aggregate.empty() && run_type != "iteration") {
    for (const std::string_view suffix : {"_mean", "_median", "_stddev", "_cv", "_BigO", "_RMS"}) {
      if (name.ends_with(suffix)) row.aggregate = suffix.substr(1);
    }
  }
  const bool suffixed = !row.aggregate.empty() && name.ends_with("_" + row.aggregate);
  row.run_name = suffixed ? name.substr(0, name.size() - row.aggregate.size() - 1) : name;
}

void read_figures(const JsonValue& entry, bool stock, Row& row) {
  row.family_index = integer_at(entry, "family_index", 0);
  row.repetitions = integer_at(entry, "repetitions", 1);
  row.repetition_index = integer_at(entry, "repetition_index", 0);
  row.iterations = integer_at(entry, "iterations", 1);
  row.counters = figures_of(
      entry, {"family_index", "per_family_instance_index", "repetitions", "repetition_index",
              "threads", "iterations", "real_time", "cpu_time", "slowest_rank"});
  row.rank_times_ns = list_at(entry, "rank_times", &JsonValue::number);
  row.rank_best_times_ns = list_at(entry, "rank_best_times", &JsonValue::number);
  row.rank_counters =
      list_at(entry, "rank_counters", [](const JsonValue& rank) { return figures_of(rank); });
  row.telemetry = list_at(entry, "telemetry", telemetry_of);
  row.groups = list_at(entry, "groups", group_of);
  row.series = list_at(entry, "series", series_of);
  if (stock) return;
  row.statistic = entry.text_at("statistic");
  row.details = facts_at(entry, "details");
  row.device = int_at(entry, "device");
  row.counters.erase("device");
}

// A later release may know a scope or a component that this one does not.
Description description_of(const JsonValue& entry, const Row& row, std::size_t hosts) {
  const auto word = [&](std::string_view key) {
    const auto member = entry.find(key);
    return member && member->kind() == Kind::text ? member->text() : std::string();
  };
  const auto scope = scope_named(word("scope"));
  const auto component = component_named(word("component"));
  const auto steadiness = steadiness_named(word("steadiness"));
  if (scope && component && steadiness) return {*scope, *component, *steadiness};
  const Description inferred = infer_description(row.run_name, row.counters, hosts);
  return {scope.value_or(inferred.scope), component.value_or(inferred.component),
          steadiness.value_or(inferred.steadiness)};
}

void read_rows(const std::vector<JsonValue>& entries, bool stock, Result& result) {
  std::set<std::string> without_row;  // repetitions repeat an error
  const std::size_t hosts = host_count(result);
  result.rows.reserve(entries.size());
  for (const JsonValue& entry : entries) {
    Row row;
    read_name(entry, row);
    const auto fail = [&](const std::string& reason) {
      if (!without_row.insert(row.run_name).second) return;
      result.failures.push_back({row.run_name, std::nullopt, reason, Failure::Kind::error});
    };
    const bool ratio = row.aggregate == "cv" || entry.text_at("aggregate_unit") == "percentage";
    const auto time = entry.find("real_time");
    row.time_ns =
        time ? time->number() * (ratio ? 1 : nanoseconds_in(entry.text_at("time_unit"))) : NAN;
    if (entry.flag_at("error_occurred")) {
      fail(entry.text_at("error_message"));
    } else if (entry.find("skip_message") && entry.flag_at("skipped")) {
      result.unavailable.push_back({row.run_name, entry.text_at("skip_message")});
    } else if (std::isfinite(row.time_ns)) {
      read_figures(entry, stock, row);
      row.description = description_of(entry, row, hosts);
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
  return std::all_of(rows.begin(), rows.end(), [](const Row& row) {
    return !row.aggregate.empty() || row.counters.contains("wrong");
  });
}

void read_assay(const JsonValue& assay, Result& result) {
  const std::int64_t schema = integer_at(assay, "schema", kSchema);
  if (schema > kSchema) {
    throw UsageError(fmt::format(
        "its schema {} is newer than {}, the last that this version reads; upgrade Assay", schema,
        kSchema));
  }
  result.complete = assay.flag_at("complete");
  result.drill = assay.text_at("drill");
  result.timings_meaningless = assay.flag_at("timings_meaningless");
  result.stopped = assay.text_at("stopped");
  if (const auto planned = int_at(assay, "planned")) result.planned = std::max(*planned, 0);
  result.ranks = list_at(assay, "ranks", rank_of);
  result.health = list_at(assay, "health", health_of);
  if (const auto failures = assay.find("failures")) {
    for (const JsonValue& entry : failures->items()) result.failures.push_back(failure_of(entry));
  }
  result.unavailable = list_at(assay, "unavailable", skipped_of);
  result.suspects = list_at(assay, "suspects", suspect_in);
  result.warnings = list_at(assay, "warnings", &JsonValue::text);
  result.environment = facts_at(assay, "environment");
  result.configuration = facts_at(assay, "configuration");
  if (assay.text_at("validation") == "failed" && result.failures.empty()) {
    result.failures.push_back({"unknown", std::nullopt, "the file says that validation failed"});
  }
}

}  // namespace

Result parse_result(std::string_view text) {
  const JsonDocument document(text);
  const JsonValue root = document.root();
  const auto context = root.find("context");
  const auto assay = root.find("assay");
  if (!root.find("benchmarks") && !(root.cut_off() && (context || assay))) {
    throw UsageError("it has no \"benchmarks\" list, so it is not a benchmark result");
  }
  Result result;
  result.complete = true;
  if (assay) read_assay(*assay, result);
  if (context) result.context = context_of(*context);
  read_rows(root.items_at("benchmarks"), !assay, result);
  result.checked = assay && all_checked(assay->text_at("validation"), result.rows);
  if (root.cut_off()) {
    result.complete = false;
    if (result.stopped.empty()) result.stopped = "the file is cut off";
  }
  return result;
}

Result read_result(const std::filesystem::path& path) {
  try {
    return parse_result(read_json_text(path));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read '{}': {}", path.string(), error.what()));
  }
}

}  // namespace assay
