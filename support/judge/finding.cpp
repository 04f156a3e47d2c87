#include "support/judge/finding.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/core/text.h"

namespace assay {

std::string_view words_for(NodeComponent component) {
  constexpr std::array<std::string_view, kNodeComponents> kWords{
      "memory", "compute", "host link", "GPU links", "network", "CPU", "health"};
  return kWords.at(static_cast<std::size_t>(component));
}

Finding gap_if(bool is_gap, std::string text, std::optional<Place> place, std::string problem) {
  return {.severity = is_gap ? Severity::gap : Severity::warning,
          .place = std::move(place),
          .problem = std::move(problem),
          .action = is_gap ? Action::retest : Action::none,
          .evidence = std::move(text)};
}

Finding warning(std::string text, std::optional<Place> place, std::string problem) {
  return gap_if(false, std::move(text), std::move(place), std::move(problem));
}

Finding gap(std::string text, std::optional<Place> place, std::string problem) {
  return gap_if(true, std::move(text), std::move(place), std::move(problem));
}

std::string joined(std::vector<std::string> parts, std::string_view separator) {
  std::erase(parts, "");
  return join(parts, separator);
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
