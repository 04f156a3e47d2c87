#include <nlohmann/json.hpp>

#include "tools/assay/compare/formats.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

template <class Number>
Json or_null(const std::optional<Number>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

std::string dumped(const Json& whole) {
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json case_json(const CaseChange& change) {
  Json slower = Json::array();
  for (const auto& [place, by] : change.slower) {
    slower.push_back(
        {{"label", place.host.empty() && !place.spans_hosts() ? place.part() : place.label()},
         {"host", or_null(place.host)},
         {"device", or_null(place.device)},
         {"change", by}});
  }
  return {{"name", change.name},
          {"verdict", name_of(change.outcome)},
          {"change", or_null(change.change)},
          {"uncertainty", or_null(change.uncertainty)},
          {"base_time", or_null(change.base_ns)},
          {"new_time", or_null(change.new_ns)},
          {"base_launches", change.base_launches},
          {"new_launches", change.new_launches},
          {"note", or_null(change.note)},
          {"threshold", change.threshold},
          {"base_rate", or_null(change.base_rate)},
          {"new_rate", or_null(change.new_rate)},
          {"rate_unit", or_null(change.rate_unit)},
          {"bursts", change.bursts},
          {"slower", std::move(slower)}};
}

}  // namespace

std::string to_json(const Comparison& comparison) {
  Json cases = Json::array();
  for (const CaseChange& change : comparison.cases) cases.push_back(case_json(change));
  Json changes = Json::array();
  for (const EnvironmentChange& change : comparison.environment_changes) {
    changes.push_back(
        {{"key", change.key}, {"base", or_null(change.before)}, {"new", or_null(change.after)}});
  }
  return dumped({{"verdict", verdict_of(comparison)},
                 {"threshold", comparison.threshold},
                 {"base_commit", or_null(comparison.base_commit)},
                 {"new_commit", or_null(comparison.new_commit)},
                 {"cases", std::move(cases)},
                 {"environment_changes", std::move(changes)},
                 {"incomplete", comparison.texts(Severity::gap)},
                 {"warnings", comparison.texts(Severity::warning)},
                 {"advice", or_null(comparison.advice)}});
}

std::string to_json(const Ranking& ranking) {
  Json cases = Json::array();
  for (const RankedCase& ranked : ranking.cases) {
    Json times = Json::array();
    Json rates = Json::array();
    for (const std::optional<double>& time : ranked.times_ns) {
      times.push_back(or_null(time));
      rates.push_back(or_null(ranked.rate_at(time)));
    }
    cases.push_back({{"name", ranked.name},
                     {"best", ranked.best ? Json(ranking.labels[*ranked.best]) : Json()},
                     {"lead", or_null(ranked.lead)},
                     {"gain", or_null(ranked.gain)},
                     {"clear", ranked.clear},
                     {"times", std::move(times)},
                     {"rates", std::move(rates)},
                     {"rate_unit", or_null(ranked.rate_unit)},
                     {"note", or_null(ranked.note)}});
  }
  return dumped({{"verdict", verdict_of(ranking)},
                 {"settings", ranking.labels},
                 {"cases", std::move(cases)},
                 {"incomplete", ranking.texts(Severity::gap)},
                 {"warnings", ranking.texts(Severity::warning)}});
}

}  // namespace assay
