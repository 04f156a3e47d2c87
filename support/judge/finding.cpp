#include "support/judge/finding.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/core/lists.h"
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
  const std::optional<Place>& place = finding.place;
  const bool is_repeat = finding.severity == Severity::fault && place &&
                         !problems_.emplace(place->label(), place->uuid, finding.problem).second;
  if (is_repeat && all.size() >= kMostFindings) {
    ++left_out;
  } else {
    all.push_back(std::move(finding));
  }
}

bool Findings::has(Severity severity) const {
  return std::ranges::find(all, severity, &Finding::severity) != all.end();
}

std::vector<std::string> Findings::texts(Severity severity) const {
  const auto says_it = [&](const Finding& own) {
    return own.severity == severity && !own.evidence.empty();
  };
  return transformed(pointers_to(all, says_it), &Finding::evidence);
}

ExitCode Findings::exit_code() const {
  if (has(Severity::fault)) return ExitCode::bad_verdict;
  return has(Severity::gap) ? ExitCode::incomplete : ExitCode::passed;
}

}  // namespace assay
