#include "support/core/results/result_json.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/compile.h>
#include <nlohmann/json.hpp>

#include "support/core/results/case_name.h"
#include "support/core/text.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Building a tree for each row would be most of the time that a large log takes to import.
class FlatObject {
 public:
  void add(std::string_view key, std::string_view value) {
    begin(key);
    quote(value);
  }
  void add(std::string_view key, std::int64_t value) {
    add_json(key, fmt::format_int(value).c_str());
  }
  void add(std::string_view key, double value) {
    std::array<char, 32> digits{};
    if (std::isfinite(value))
      add_json(key, {digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value)});
  }
  void add_json(std::string_view key, std::string_view json) {
    begin(key);
    append(json);
  }
  std::string finish() {
    text_.push_back('}');
    return {text_.data(), text_.size()};
  }

 private:
  static constexpr std::size_t kUsualSize = 640;

  void begin(std::string_view key) {
    text_.push_back(text_.size() == 0 ? '{' : ',');
    quote(key);
    text_.push_back(':');
  }
  void append(std::string_view text) {
    text_.resize(text_.size() + text.size());
    text.copy(text_.end() - text.size(), text.size());
  }
  void quote(std::string_view value) {
    unsigned char special = 0;
    for (const unsigned char c : value)
      special |= c < ' ' || c > '~' || c == '"' || c == '\\' ? 1 : 0;
    if (special != 0) return append(dump(std::string(value)));
    text_.push_back('"');
    append(value);
    text_.push_back('"');
  }

  fmt::basic_memory_buffer<char, kUsualSize> text_;
};

Json with_figures(Json object, const Metrics& figures) {
  constexpr double kExactIntegers = 9e15;
  for (const auto& [key, value] : figures) {
    if (!std::isfinite(value)) continue;
    if (value == std::floor(value) && std::abs(value) < kExactIntegers) {
      object[key] = static_cast<std::int64_t>(value);
    } else {
      object[key] = value;
    }
  }
  return object;
}

Json with_facts(Json object, const Attributes& facts) {
  for (const auto& [key, value] : facts) object[key] = value;
  return object;
}

template <class Item>
Json array_of(const std::vector<Item>& items, const auto& convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json context_json(const Context& context) {
  Json object = with_facts(Json::object(), context.facts);
  if (context.num_cpus == 0) return object;
  object["num_cpus"] = context.num_cpus;
  object["mhz_per_cpu"] = context.mhz_per_cpu;
  object["cpu_scaling_enabled"] = context.cpu_scaling_enabled;
  object["caches"] = array_of(context.caches, [](const Context::Cache& cache) {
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
  return with_figures(with_facts(std::move(object), rank.facts), rank.figures);
}

Json suspect_json(const Suspect& suspect) {
  constexpr std::array kKinds{"rank", "host", "link"};
  Json object{{"name", suspect.name},
              {"kind", kKinds.at(static_cast<std::size_t>(suspect.kind))},
              {"ranks", suspect.ranks}};
  if (!suspect.host.empty()) object["host"] = suspect.host;
  object["reason"] = suspect.reason;
  return object;
}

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
  if (mismatch.index) object["index"] = *mismatch.index;
  if (mismatch.count) object["count"] = *mismatch.count;
  if (mismatch.address) object["address"] = fmt::format("{:#x}", *mismatch.address);
  if (mismatch.expected_bits) object["expected"] = fmt::format("{:#x}", *mismatch.expected_bits);
  if (mismatch.actual_bits) object["actual"] = fmt::format("{:#x}", *mismatch.actual_bits);
  if (!mismatch.text.empty()) object["text"] = mismatch.text;
  return object;
}

Json parameters_json(const CaseName& name) {
  Json object = Json::object();
  for (const auto& [key, text] : name.keys) {
    if (const auto whole = parse_number<std::int64_t>(text)) {
      object[key] = *whole;
    } else if (const auto real = parse_number<double>(text); real && std::isfinite(*real)) {
      object[key] = *real;
    } else {
      object[key] = text;
    }
  }
  return object;
}

void add_rank_data(Json& object, const Row& row) {
  const auto& times = row.rank_times_ns;
  if (!times.empty()) {
    object["rank_times"] = times;
    object["slowest_rank"] = std::max_element(times.begin(), times.end()) - times.begin();
  }
  if (!row.rank_best_times_ns.empty()) object["rank_best_times"] = row.rank_best_times_ns;
  if (!row.rank_counters.empty())
    object["rank_counters"] = array_of(row.rank_counters, metrics_json);
  if (!row.telemetry.empty()) object["telemetry"] = array_of(row.telemetry, telemetry_json);
  if (!row.groups.empty()) {
    object["groups"] = array_of(row.groups, [](const GroupFigure& group) {
      return with_figures(
          {{"ranks", group.ranks}, {"time", group.time_ns}, {"best_time", group.best_ns}},
          group.counters);
    });
  }
  if (!row.series.empty()) {
    object["series"] = array_of(row.series, [](const Series& series) {
      return Json{{"rank", series.rank}, {"points", array_of(series.points, metrics_json)}};
    });
  }
}

Json health_json(const Health& health) {
  Json object{{"kind", health.kind}, {"host", health.host}};
  if (!health.name.empty()) object["name"] = health.name;
  if (health.rank) object["rank"] = *health.rank;
  object = with_facts(std::move(object), health.facts);
  object["before"] = with_figures(Json::object(), health.before);
  if (!health.after.empty()) object["after"] = with_figures(Json::object(), health.after);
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
  object["ranks"] = array_of(result.ranks, rank_json);
  if (!result.health.empty()) object["health"] = array_of(result.health, health_json);
  object["environment"] = with_facts(Json::object(), result.environment);
  object["configuration"] = with_facts(Json::object(), result.configuration);
  object["warnings"] = result.warnings;
  object["suspects"] = array_of(result.suspects, suspect_json);
  return object;
}

template <class Item>
void append_entries(std::string& text, const std::vector<Item>& items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    text += i == 0 ? "\n    " : ",\n    ";
    text += to_json(items[i]);
  }
}

}  // namespace

std::string row_name(const Row& row) {
  return row.aggregate.empty() ? row.run_name : fmt::format("{}_{}", row.run_name, row.aggregate);
}

std::string to_json(const Row& row) {
  FlatObject object;
  object.add("name", row_name(row));
  object.add("family_index", row.family_index);
  object.add("per_family_instance_index", std::int64_t{0});
  object.add("run_name", row.run_name);
  object.add("run_type", row.aggregate.empty() ? "iteration" : "aggregate");
  object.add("repetitions", row.repetitions);
  if (row.aggregate.empty()) {
    object.add("repetition_index", row.repetition_index);
  } else {
    object.add("aggregate_name", row.aggregate);
    object.add("aggregate_unit", row.aggregate == "cv" ? "percentage" : "time");
  }
  object.add("threads", std::int64_t{1});
  object.add("iterations", row.iterations);
  object.add("real_time", row.time_ns);
  object.add("cpu_time", row.time_ns);
  object.add("time_unit", "ns");
  if (!row.statistic.empty()) object.add("statistic", row.statistic);
  if (row.description) {
    object.add("scope", name_of(row.description->scope));
    object.add("component", name_of(row.description->component));
    object.add("steadiness", name_of(row.description->steadiness));
  }
  if (const auto name = CaseName::parse(row.run_name))
    object.add_json("parameters", dump(parameters_json(*name)));
  for (const auto& [key, value] : row.counters) object.add(key, value);
  if (row.device) object.add("device", std::int64_t{*row.device});
  if (!row.details.empty()) {
    FlatObject details;
    for (const auto& [key, value] : row.details) details.add(key, value);
    object.add_json("details", details.finish());
  }
  Json nested;
  add_rank_data(nested, row);
  for (const auto& [key, value] : nested.items()) object.add_json(key, dump(value));
  return object.finish();
}

std::string to_json(const Failure& failure) {
  constexpr std::array kKinds{"wrong", "error", "hang"};
  Json object{{"name", failure.name},
              {"rank", failure.rank ? Json(*failure.rank) : Json()},
              {"kind", kKinds.at(static_cast<std::size_t>(failure.kind))},
              {"reason", failure.reason}};
  if (!failure.mismatches.empty())
    object["mismatches"] = array_of(failure.mismatches, mismatch_json);
  if (!failure.telemetry.empty()) object["telemetry"] = array_of(failure.telemetry, telemetry_json);
  return dump(object);
}

std::string to_json(const Skipped& skipped) {
  Json object{{"name", skipped.name}, {"reason", skipped.reason}};
  if (skipped.rank) object["rank"] = *skipped.rank;
  return dump(object);
}

JsonFrame json_frame(const Result& result) {
  std::string head =
      fmt::format("{{\n  \"context\": {},\n  \"assay\": {{", dump(context_json(result.context)));
  const Json assay = assay_json(result);
  for (const auto& [key, value] : assay.items()) {
    head += fmt::format("\n    \"{}\": {},", key, dump(value));
  }
  return {head + "\n    \"failures\": [", "],\n    \"unavailable\": [",
          "]\n  },\n  \"benchmarks\": [", "\n  ]\n}\n"};
}

std::string to_json(const Result& result) {
  const JsonFrame frame = json_frame(result);
  std::string text = frame.before_failures;
  append_entries(text, result.failures);
  text += frame.before_unavailable;
  append_entries(text, result.unavailable);
  text += frame.before_rows;
  append_entries(text, result.rows);
  return text + frame.end;
}

}  // namespace assay
