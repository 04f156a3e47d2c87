#include "support/judge/observations.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"
#include "support/judge/run_view.h"

namespace assay {

void Observations::add(const std::string& file, const Result& result) {
  RunView run(file, result, *this);
  observe(run);
}

const CaseRecord* Observations::find(const std::string& name) const {
  const auto known = case_ids_.find(name);
  return known == case_ids_.end() ? nullptr : &cases[known->second];
}

Id Observations::case_named(const std::string& name) {
  const auto [known, is_new] = case_ids_.try_emplace(name, cases.size());
  if (is_new) cases.push_back({name});
  return known->second;
}

Id Observations::number_for(const std::string& key) {
  const auto [known, is_new] = numbers_.try_emplace(key, numbers_.size());
  if (is_new) fingerprints_.push_back(std::hash<std::string>()(key));
  return known->second;
}

Place Observations::place_of(const Observation& observation) const {
  const Place& own = at(observation).place;
  if (observation.partner == kNoId) return own;
  const Place& other = participants[observation.partner].place;
  Place link{.kind = Place::Kind::link,
             .ranks = {own.rank.value_or(0), other.rank.value_or(0)},
             .model = own.model,
             .file = own.file};
  std::ranges::sort(link.ranks);
  link.set_hosts({own.host, other.host});
  return link;
}

Place port_place(Place place, const CaseRecord& record) {
  if (!record.port_use || !place.rank || place.name.empty()) return place;
  const std::string all = place.name + (place.other_ports.empty() ? "" : ",") + place.other_ports;
  const std::vector<std::string_view> names = split(all, ',');
  place.kind = Place::Kind::port;
  place.name = names[record.port_use->nth % names.size()];
  return place;
}

std::string figure_text(double value, std::string_view counter, bool is_on_integers) {
  if (is_on_integers && counter.ends_with("TFLOPS")) return format_figure(value) + " TOPS";
  const std::string_view unit = unit_of(counter);
  if (unit == "ns") return format_time(value);
  if (counter.ends_with("peak_pct")) return fmt::format("{:.1f}% of the peak", value);
  return fmt::format("{} {}", format_figure(value), unit);
}

}  // namespace assay
