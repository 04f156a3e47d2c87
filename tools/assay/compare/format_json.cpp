#include "tools/assay/compare/formats.h"
#include "tools/assay/results/json_output.h"

namespace assay {
namespace {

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
  return dumped({{"verdict", verdict_of(comparison)},
                 {"threshold", comparison.threshold},
                 {"base_commit", or_null(comparison.base_commit)},
                 {"new_commit", or_null(comparison.new_commit)},
                 {"cases", std::move(cases)},
                 {"environment_changes", json_of(comparison.environment_changes)},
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
