#include "support/judge/finding.h"

#include <algorithm>
#include <array>
#include <utility>

namespace assay {

std::string_view name_of(NodeComponent component) {
  return component == NodeComponent::health ? "health" : name_of(static_cast<Component>(component));
}

std::string_view words_for(NodeComponent component) {
  constexpr std::array<std::string_view, kNodeComponents> kWords{
      "memory", "compute", "host link", "GPU links", "network", "CPU", "health"};
  return kWords.at(static_cast<std::size_t>(component));
}

Finding warning(std::string text, std::optional<Place> place, std::string problem) {
  return {.severity = Severity::warning,
          .place = std::move(place),
          .problem = std::move(problem),
          .action = Action::none,
          .evidence = std::move(text)};
}

Finding gap(std::string text, std::optional<Place> place, std::string problem) {
  Finding finding = warning(std::move(text), std::move(place), std::move(problem));
  finding.severity = Severity::gap;
  finding.action = Action::retest;
  return finding;
}

void Findings::add(Finding finding) {
  if (finding.severity == Severity::fault && finding.place) {
    const Place& place = *finding.place;
    const bool is_new = problems_.emplace(place.label(), place.uuid, finding.problem).second;
    if (!is_new && all.size() >= kMostFindings) {
      ++left_out;
      return;
    }
  }
  all.push_back(std::move(finding));
}

void Findings::add_for_case(Severity severity, const std::string& name) {
  all.push_back({.severity = severity, .name = name});
}

bool Findings::has(Severity severity) const {
  return std::ranges::find(all, severity, &Finding::severity) != all.end();
}

std::vector<std::string> Findings::texts(Severity severity) const {
  std::vector<std::string> found;
  for (const Finding& finding : all) {
    if (finding.severity == severity && !finding.evidence.empty())
      found.push_back(finding.evidence);
  }
  return found;
}

ExitCode Findings::exit_code() const {
  if (has(Severity::fault)) return ExitCode::bad_verdict;
  return has(Severity::gap) ? ExitCode::incomplete : ExitCode::passed;
}

}  // namespace assay
