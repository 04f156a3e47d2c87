#include "support/core/results/result_json.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/core/lists.h"
#include "support/core/results/case_name.h"
#include "support/core/text.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void add_figure(Json& object, const std::string& key, double value) {
  constexpr double kExactIntegers = 9e15;
  if (!std::isfinite(value)) return;
  const bool whole = value == std::floor(value) && std::abs(value) < kExactIntegers;
  object.emplace(key, whole ? Json(static_cast<std::int64_t>(value)) : Json(value));
}

Json with_figures(Json object, const Metrics& figures) {
  for (const auto& [key, value] : figures) add_figure(object, key, value);
  return object;
}

void add_list(Json& object, const char* key, const auto& items, const auto& convert) {
  if (!items.empty()) object[key] = transformed(items, convert);
}

Json context_json(const Context& context) {
  Json object = context.facts;
  if (context.num_cpus == 0) return object;
  object["num_cpus"] = context.num_cpus;
  object["mhz_per_cpu"] = context.mhz_per_cpu;
  object["cpu_scaling_enabled"] = context.cpu_scaling_enabled;
  object["caches"] = transformed(context.caches, [](const Context::Cache& cache) {
    return Json{{"type", cache.type},
                {"level", cache.level},
                {"size", cache.size},
                {"num_sharing", cache.num_sharing}};
  });
  object["load_avg"] = context.load_avg;
  return object;
}

Json rank_json(const RankInfo& rank) {
  Json object{{"rank", rank.rank}, {"host", rank.host}};
  if (rank.device) object["device"] = *rank.device;
  object.update(rank.facts);
  return with_figures(std::move(object), rank.figures);
}

Json suspect_json(const Suspect& suspect) {
  Json object{{"name", suspect.name}, {"kind", name_of(suspect.kind)}, {"ranks", suspect.ranks}};
  if (!suspect.host.empty()) object["host"] = suspect.host;
  object["reason"] = suspect.reason;
  return object;
}

// Its time, unless it is of a plain benchmark.
double cpu_time_of(const Row& row) { return figure_or(row.counters, "cpu_time", row.time_ns); }

Json metrics_json(const Metrics& metrics) { return with_figures(Json::object(), metrics); }

Json telemetry_json(const Telemetry& telemetry) {
  Json object = with_figures({{"rank", telemetry.rank}}, telemetry.figures);
  if (!telemetry.throttle.empty()) object["throttle"] = telemetry.throttle;
  return object;
}

// Bits and addresses are text, since most readers of JSON round a number above 2^53.
Json mismatch_json(const Mismatch& mismatch) {
  Json object{{"rank", mismatch.rank}};
  if (mismatch.device) object["device"] = *mismatch.device;
  if (mismatch.sm) object["sm"] = *mismatch.sm;
  if (!mismatch.library.empty()) object["library"] = mismatch.library;
  if (mismatch.index) object["index"] = *mismatch.index;
  if (mismatch.count) object["count"] = *mismatch.count;
  if (mismatch.address) object["address"] = fmt::format("{:#x}", *mismatch.address);
  if (mismatch.expected_bits) object["expected"] = fmt::format("{:#x}", *mismatch.expected_bits);
  if (mismatch.actual_bits) object["actual"] = fmt::format("{:#x}", *mismatch.actual_bits);
  if (mismatch.never_written) object["never_written"] = true;
  if (!mismatch.text.empty()) object["text"] = mismatch.text;
  return object;
}

Json parameters_json(const CaseName& name) {
  Json object = Json::object();
  for (const auto& [key, text] : name.keys) {
    const auto whole = parse_number<std::int64_t>(text);
    const double real = parse_number<double>(text).value_or(NAN);
    object[key] = whole ? Json(*whole) : (std::isfinite(real) ? Json(real) : Json(text));
  }
  return object;
}

void add_description(Json& object, const std::optional<Description>& description) {
  if (!description) return;
  object["scope"] = name_of(description->scope);
  object["component"] = name_of(description->component);
  object["steadiness"] = name_of(description->steadiness);
}

Json retest_json(const Retest& retest) {
  Json object =
      retest.ranks.size() == 1 ? Json{{"rank", retest.ranks[0]}} : Json{{"ranks", retest.ranks}};
  object["times"] = retest.times_ns;
  object["best_times"] = retest.best_times_ns;
  return object;
}

void add_rank_data(Json& object, const Row& row) {
  const auto& times = row.rank_times_ns;
  if (!times.empty()) {
    object["rank_times"] = times;
    object["slowest_rank"] = std::max_element(times.begin(), times.end()) - times.begin();
  }
  if (!row.rank_best_times_ns.empty()) object["rank_best_times"] = row.rank_best_times_ns;
  add_list(object, "rank_counters", row.rank_counters, metrics_json);
  add_list(object, "telemetry", row.telemetry, telemetry_json);
  add_list(object, "retests", row.retests, retest_json);
  add_list(object, "groups", row.groups, [](const GroupFigure& group) {
    return with_figures(
        {{"ranks", group.ranks}, {"time", group.time_ns}, {"best_time", group.best_ns}},
        group.counters);
  });
  add_list(object, "series", row.series, [](const Series& series) {
    return Json{{"rank", series.rank}, {"points", transformed(series.points, metrics_json)}};
  });
}

Json health_json(const Health& health) {
  Json object{{"kind", health.kind}, {"host", health.host}};
  if (!health.name.empty()) object["name"] = health.name;
  if (health.rank) object["rank"] = *health.rank;
  object.update(health.facts);
  object["before"] = metrics_json(health.before);
  if (!health.after.empty()) object["after"] = metrics_json(health.after);
  return object;
}

const char* validation_of(const Result& result) {
  if (wrong_cases(result) > 0) return "failed";
  if (!result.checked) return "not checked";
  return result.complete && result.failures.empty() ? "passed" : "incomplete";
}

Json assay_json(const Result& result) {
  Json object{
      {"schema", kSchema}, {"complete", result.complete}, {"validation", validation_of(result)}};
  if (!result.drill.empty()) object["drill"] = result.drill;
  if (result.timings_meaningless) object["timings_meaningless"] = true;
  if (!result.stopped.empty()) object["stopped"] = result.stopped;
  if (result.planned) object["planned"] = *result.planned;
  if (!result.plain.empty()) object["plain"] = result.plain;
  object["ranks"] = transformed(result.ranks, rank_json);
  add_list(object, "health", result.health, health_json);
  object["environment"] = result.environment;
  object["configuration"] = result.configuration;
  object["warnings"] = result.warnings;
  object["suspects"] = transformed(result.suspects, suspect_json);
  return object;
}

std::string failure_json(const Failure& failure) {
  Json object{{"name", failure.name},
              {"rank", failure.rank ? Json(*failure.rank) : Json()},
              {"kind", name_of(failure.kind)},
              {"reason", failure.reason}};
  add_description(object, failure.description);
  add_list(object, "mismatches", failure.mismatches, mismatch_json);
  add_list(object, "telemetry", failure.telemetry, telemetry_json);
  return dump(object);
}

std::string skipped_json(const Skipped& skipped) {
  Json object{{"name", skipped.name}, {"reason", skipped.reason}};
  if (skipped.rank) object["rank"] = *skipped.rank;
  add_description(object, skipped.description);
  return dump(object);
}

}  // namespace

std::string row_name(const Row& row) {
  return row.aggregate.empty() ? row.run_name : fmt::format("{}_{}", row.run_name, row.aggregate);
}

bool is_reserved_in_a_row(std::string_view key) {
  constexpr std::string_view kKeys =
      "name family_index per_family_instance_index run_name run_type repetitions repetition_index "
      "threads iterations time_unit aggregate_name aggregate_unit label error_occurred skipped "
      "error_message skip_message scope component steadiness parameters statistic device details "
      "rank_times rank_best_times rank_counters slowest_rank telemetry retests groups series";
  if (key == "GBps" || key == "TFLOPS" || key.ends_with("_per_second")) return false;
  return !metric_named(key).key.empty() || contains(split(kKeys, ' '), key);
}

std::string case_json(const Row& row) {
  Json object{{"name", row_name(row)},
              {"family_index", row.family_index},
              {"per_family_instance_index", 0},
              {"run_name", row.run_name},
              {"run_type", row.aggregate.empty() ? "iteration" : "aggregate"},
              {"repetitions", row.repetitions},
              {"threads", row.threads},
              {"time_unit", "ns"}};
  if (!row.aggregate.empty()) {
    object["aggregate_name"] = row.aggregate;
    object["aggregate_unit"] = row.aggregate == "cv" ? "percentage" : "time";
  }
  add_description(object, row.description);
  if (const auto name = CaseName::parse(row.run_name))
    object["parameters"] = parameters_json(*name);
  return dump(object);
}

std::string to_json(const Row& row, std::string its_case) {
  constexpr std::size_t kMostOtherKeys = 14;
  Json object = Json::object();  // which copies its members, whole, each time it grows
  object.get_ref<Json::object_t&>().reserve(row.counters.size() + kMostOtherKeys);
  if (row.aggregate.empty()) object["repetition_index"] = row.repetition_index;
  object["iterations"] = row.iterations;
  add_figure(object, "real_time", row.time_ns);
  add_figure(object, "cpu_time", cpu_time_of(row));
  if (row.details.contains("label")) object["label"] = row.details.at("label");
  if (!row.statistic.empty()) object["statistic"] = row.statistic;
  object = with_figures(std::move(object), row.counters);
  if (row.device) object["device"] = *row.device;
  if (!row.details.empty()) object["details"] = row.details;
  add_rank_data(object, row);
  its_case.back() = ',';  // joins the two objects
  return its_case.append(dump(object), 1);
}

// One line for each failure, skipped case and row.
void write_json(const Result& result, const AddText& write,
                const std::function<void(const AddText&)>& more_rows) {
  write(fmt::format("{{\n  \"context\": {},\n  \"assay\": {{", dump(context_json(result.context))));
  const Json assay = assay_json(result);
  for (const auto& [key, value] : assay.items())
    write(fmt::format("\n    \"{}\": {},", key, dump(value)));
  const char* gap = nullptr;
  const auto start_list = [&](const char* opening) {
    write(opening);
    gap = "\n    ";
  };
  const auto add = [&](const std::string& entry) { write(std::exchange(gap, ",\n    ") + entry); };
  start_list("\n    \"failures\": [");
  for (const Failure& failure : result.failures) add(failure_json(failure));
  start_list("],\n    \"unavailable\": [");
  for (const Skipped& skipped : result.unavailable) add(skipped_json(skipped));
  start_list("]\n  },\n  \"benchmarks\": [");
  for (const Row& row : result.rows) add(to_json(row, case_json(row)));
  if (more_rows) more_rows(add);
  write("\n  ]\n}\n");
}

std::string to_json(const Result& result) {
  std::string text;
  write_json(result, [&](const std::string& piece) { text += piece; }, {});
  return text;
}

}  // namespace assay
