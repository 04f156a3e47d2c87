#include "tools/assay/report/page.h"

#include <ranges>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/report/html.h"

namespace assay {

void Page::add(const std::string& file, const Result& result, bool in_baseline) {
  (in_baseline ? baseline_ : results_).add(result);
  if (in_baseline) return;
  add_soaks(file, result, soaks_);
  for (const Skipped& skipped : result.unavailable)
    unavailable_.emplace(skipped.name, skipped.reason);
}

std::string Page::baseline_section(const Fleet& fleet, const Fleet& baseline) const {
  constexpr std::size_t kMostWarnings = 6;
  if (baseline.table.launches.empty()) return {};
  Comparison comparison = compare(baseline.table, fleet.table, {});
  comparison.environment_changes = results_.changes_since(baseline_);
  std::vector<CaseChange> changed;
  std::vector<CaseChange> same;
  for (const CaseChange& change : comparison.cases) {
    (change.outcome == Outcome::same ? same : changed).push_back(change);
  }
  std::string body = fmt::format("<p>{}.</p>\n", html::text(tally(comparison)));
  body +=
      html::note(fmt::format("Changes in time beyond {}, with each file as one launch. They do not "
                             "enter the verdict, which judges each GPU by itself. {}",
                             percent(comparison.threshold), comparison.advice));
  const std::vector<std::string> warnings = comparison.texts(Severity::warning);
  for (const std::string& warning : warnings | std::views::take(kMostWarnings))
    body += html::note("Warning: " + warning);
  return body + html::folding("Cases that differ", case_table(changed)) +
         html::folding("Changes in the environment", environment_table(comparison)) +
         html::folding("Cases that are the same", case_table(same));
}

std::string Page::environment_section(const Fleet& fleet) const {
  Table gpus{"llll", {{"GPU", "Model", "UUID", "Bus id"}}};
  std::set<std::pair<Id, Id>> listed;
  for (const Participant& participant : fleet.table.participants) {
    const Place& gpu = participant.place;
    if (gpu.is_gpu() && listed.emplace(participant.slot, participant.hardware).second)
      gpus.rows.push_back({gpu.label(), gpu.model, gpu.uuid, gpu.bus_id});
  }
  Attributes settings = results_.summary();
  if (!listed.empty()) {
    settings.erase("uuid");
    settings.erase("bus_id");
  }
  return html::folding("GPUs", gpus) +
         html::folding("Software and settings", html::two_columns("Key", "Value", settings)) +
         html::folding("Could not run", html::two_columns("Name", "Reason", unavailable_));
}

std::string Page::html(const std::string& title, const Fleet& fleet, const Fleet& baseline,
                       const Assessment& assessment) const {
  const auto [sizes, compute, peak] = rate_sections(fleet, assessment);
  std::string links;
  std::string sections;
  const auto section = [&](std::string_view id, std::string_view heading, const std::string& body) {
    if (body.empty()) return;
    links += fmt::format("<a href=\"#{}\">{}</a> ", id, heading);
    sections += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, heading, body);
  };
  section("suspects", "Suspects", suspects_section(assessment));
  section("groups", "Pairs and fabric", pairs_section(fleet, assessment));
  section("sizes", "Against size", sizes);
  section("compute", "Compute by precision", compute);
  section("peak", "Against the peak", peak);
  section("soak", "Soak", soak_section(soaks_));
  section("baseline", "Against the baseline", baseline_section(fleet, baseline));
  section("environment", "Environment", environment_section(fleet));
  section("figures", "All figures", figures_section(fleet, assessment));

  const Attributes settings = results_.summary();
  std::vector<std::string> subtitle;
  for (const char* key : {"device_name", "host", "driver", "date"}) {
    const auto found = settings.find(key);
    if (found == settings.end() || found->second.find("; ") != std::string::npos) continue;
    subtitle.push_back((found->first == "driver" ? "driver " : "") + found->second);
  }
  return html::page(
      title, join(subtitle, " · "),
      fmt::format("{}<nav>{}</nav>\n{}", leading_section(fleet, assessment), links, sections));
}

}  // namespace assay
