#include "support/core/lists.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/results/json_output.h"

namespace assay {
namespace {

Json place_json(const PlaceChange& slower) {
  const Place& place = slower.place;
  return {{"label", place.names_a_host() ? place.label() : place.part()},
          {"host", or_null(place.host)},
          {"device", or_null(place.device)},
          {"change", slower.change}};
}

Json case_json(const CaseChange& change) {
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
          {"slower", transformed(change.slower, place_json)}};
}

Json environment_json(const EnvironmentChange& change) {
  return {{"key", change.key}, {"base", or_null(change.before)}, {"new", or_null(change.after)}};
}

Json history_json(const HistoryChange& change) {
  const HealthMeasure* health = change.series->measure;
  return {{"name", change.series->name()},
          {"part", or_null(change.series->part)},
          {"kind", change.kind()},
          {"change", health != nullptr ? change.shift.change : change.fraction()},
          {"unit", or_null(health != nullptr ? health->unit : "")},
          {"status", change.status()},
          {"commit", or_null(change.first_bad().commit)},
          {"file", change.first_bad().file},
          {"date", or_null(change.first_bad().date)},
          {"after", change.label(change.last_good())},
          {"by", change.label(change.last())},
          {"environment_changes", transformed(change.environment, environment_json)}};
}

}  // namespace

std::string to_json(const Comparison& comparison) {
  return dumped(
      {{"verdict", verdict_of(comparison)},
       {"threshold", comparison.threshold},
       {"base_commit", or_null(comparison.base_commit)},
       {"new_commit", or_null(comparison.new_commit)},
       {"cases", transformed(comparison.cases, case_json)},
       {"environment_changes", transformed(comparison.environment_changes, environment_json)},
       {"incomplete", comparison.texts(Severity::gap)},
       {"warnings", comparison.texts(Severity::warning)},
       {"advice", or_null(comparison.advice)}});
}

std::string to_json(const Ranking& ranking) {
  const auto ranked_json = [&](const RankedCase& ranked) -> Json {
    const auto rate = [&](const auto& time) { return or_null(ranked.rate_at(time)); };
    return {{"name", ranked.name},
            {"best", ranked.best ? Json(ranking.labels[*ranked.best]) : Json()},
            {"lead", or_null(ranked.lead)},
            {"gain", or_null(ranked.gain)},
            {"clear", ranked.clear},
            {"times", transformed(ranked.times_ns, or_null<double>)},
            {"rates", transformed(ranked.times_ns, rate)},
            {"rate_unit", or_null(ranked.rate_unit)},
            {"note", or_null(ranked.note)}};
  };
  return dumped({{"verdict", verdict_of(ranking)},
                 {"settings", ranking.labels},
                 {"cases", transformed(ranking.cases, ranked_json)},
                 {"incomplete", ranking.texts(Severity::gap)},
                 {"warnings", ranking.texts(Severity::warning)}});
}

std::string to_json(const History& history) {
  return dumped({{"verdict", verdict_of(history)},
                 {"results", history.results},
                 {"cases", history.cases.size()},
                 {"changes", transformed(history.changes, history_json)},
                 {"failures", history.texts(Severity::fault)},
                 {"incomplete", history.texts(Severity::gap)},
                 {"warnings", history.texts(Severity::warning)}});
}

}  // namespace assay
