#include "tools/assay/report/page.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"
#include "support/core/version.h"
#include "tools/assay/check/formats.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/report/rate_sections.h"
#include "tools/assay/report/style.h"
#include "tools/assay/report/svg.h"

namespace assay {
namespace {

constexpr std::size_t kLongestText = 600;
constexpr std::size_t kTableBudget = 400'000;  // bytes of text
constexpr std::size_t kMostSuspects = 50;
constexpr std::size_t kMostFindingsEach = 6;
constexpr std::size_t kLongestOpenTable = 40;

std::string text(std::string_view plain) { return markup_text(clipped(plain, kLongestText)); }

std::string note(std::string_view plain) {
  return fmt::format("<p class=\"note\">{}</p>\n", text(plain));
}

std::string bounded(Table table) {
  constexpr std::size_t kMarkupPerCell = 20;
  const std::size_t rows = table.rows.size();
  std::size_t kept = 0;
  for (std::size_t bytes = 0; kept < rows && bytes < kTableBudget; ++kept) {
    for (std::string& cell : table.rows[kept]) {
      cell = clipped(cell, kLongestText);
      bytes += markup_text(cell).size() + kMarkupPerCell;
    }
  }
  table.rows.resize(kept);
  return table.html() + (kept == rows ? "" : note(counted(rows - kept, "more row") + " left out."));
}

// Empty without rows; closed at first if long.
std::string folding(std::string_view title, const Table& table) {
  if (table.rows.size() < 2) return {};
  return fmt::format("<details{}><summary>{} ({})</summary>\n{}</details>\n",
                     table.rows.size() <= kLongestOpenTable ? " open" : "", title,
                     table.rows.size() - 1, bounded(table));
}

std::string verdict_box(const Assessment& assessment) {
  const std::string_view verdict = assessment.verdict();
  const Attributes signs{
      {"healthy", "✓"}, {"suspect", "▲"}, {"incomplete", "◐"}, {"no reference", "?"}};
  std::string word(verdict);
  word.front() = static_cast<char>(std::toupper(word.front()));
  std::string html = fmt::format(
      "<section id=\"verdict\" class=\"verdict {}\"><h2><span aria-hidden=\"true\">{}</span> "
      "{}{}</h2>"
      "\n<p>{}</p>\n{}",
      split(verdict, ' ').back(), signs.find(verdict)->second, word,
      assessment.drills.empty() ? "" : " (drill)", text(verdict_sentence(assessment)),
      note(coverage_sentence(assessment)));
  std::string items;
  for (const std::string& remark : remarks(assessment))
    items += fmt::format("<li>{}</li>\n", text(remark));
  if (!items.empty()) html += fmt::format("<ul>{}</ul>", items);
  return html + "</section>\n";
}

std::string suspects_section(const Assessment& assessment) {
  const std::vector<SuspectFindings> suspects = by_suspect(assessment);
  std::string html;
  for (std::size_t i = 0; i < std::min(suspects.size(), kMostSuspects); ++i) {
    const auto& [label, identity, findings] = suspects[i];
    Table table{"lll", {{"Case", "Finding", "Likely cause, from telemetry"}}};
    for (std::size_t k = 0; k < std::min(findings.size(), kMostFindingsEach); ++k) {
      const Finding& finding = *findings[k];
      table.rows.push_back({std::string(short_name(finding.name)), finding.evidence,
                            finding.cause.empty() ? "none recorded" : finding.cause});
    }
    html += fmt::format("<article><h3>{}</h3>\n{}{}", text(label), note(identity), bounded(table));
    if (findings.size() > kMostFindingsEach) {
      html += note(
          fmt::format("And {}.", counted(findings.size() - kMostFindingsEach, "lesser finding")));
    }
    html += "</article>\n";
  }
  if (suspects.size() > kMostSuspects) {
    html += note(fmt::format("And {}, which assay check lists.",
                             counted(suspects.size() - kMostSuspects, "more suspect")));
  }
  return html;
}

std::string figures_section(const Fleet& fleet, const Assessment& assessment) {
  Table table{"llrrrrr", {{"Case", "Model", "Figures", "Time", "Median", "Slowest", "Fastest"}}};
  for (std::size_t i = 0; i < fleet.cohorts.size(); ++i) {
    const Cohort& cohort = fleet.cohorts[i];
    const Summary summary = summarise(fleet, i);
    const auto figure = [&](const Reading& reading) { return cohort.text(cohort.figure(reading)); };
    table.rows.push_back({std::string(short_name(cohort.name)) + (cohort.cached ? " (cache)" : ""),
                          cohort.model, std::to_string(cohort.readings.size()),
                          format_time(summary.middle.time_ns), figure(summary.middle),
                          figure(summary.slowest), figure(summary.fastest)});
  }
  if (assessment.figures == fleet.cohorts.size()) {  // one figure each
    table.alignment = "llrr";
    table.rows.front()[4] = "Figure";
    for (auto& row : table.rows) row = {row[0], row[1], row[3], row[4]};
  }
  Table sources{"l", {{"Source"}}};
  for (const std::string& source : assessment.sources) sources.rows.push_back({source});
  return folding("Cases", table) + folding("Where the expected ranges come from", sources);
}

Table two_columns(const std::string& left, const std::string& right, const Attributes& facts) {
  Table table{"ll", {{left, right}}};
  for (const auto& [key, value] : facts) table.rows.push_back({key, value});
  return table;
}

}  // namespace

void Page::add(const std::string& file, const Result& result, bool in_baseline) {
  (in_baseline ? baseline_ : results_).add(file, result);
  if (in_baseline) return;
  worst_runs_.add(file, result);
  for (const Skipped& skipped : result.unavailable)
    unavailable_.emplace(skipped.name, skipped.reason);
}

std::string Page::baseline_section() const {
  if (baseline_.count() == 0) return {};
  const Comparison comparison =
      compare(baseline_, results_, parse_threshold(kDefaultChangeThreshold));
  std::vector<CaseChange> changed;
  std::vector<CaseChange> same;
  for (const CaseChange& change : comparison.cases) {
    (change.verdict == CaseChange::Verdict::same ? same : changed).push_back(change);
  }
  std::string html = fmt::format("<p>{}.</p>\n", text(tally(comparison)));
  html +=
      note(fmt::format("Changes in time beyond {}, with each file as one launch. They do not "
                       "enter the verdict, which judges each GPU by itself. {}",
                       percent(comparison.threshold), comparison.advice));
  for (std::size_t i = 0; i < std::min(comparison.warnings.size(), kMostFindingsEach); ++i) {
    html += note("Warning: " + comparison.warnings[i]);
  }
  return html + folding("Cases that differ", case_table(changed)) +
         folding("Changes in the environment", environment_table(comparison)) +
         folding("Cases that are the same", case_table(same));
}

std::string Page::environment_section(const Fleet& fleet) const {
  Table gpus{"llll", {{"GPU", "Model", "UUID", "Bus id"}}};
  std::set<std::uint32_t> listed;
  for (const Participant& participant : fleet.participants) {
    if (participant.scope != Scope::device || !listed.insert(participant.identity).second) continue;
    const Subject& gpu = participant.subject;
    gpus.rows.push_back({gpu.label(), gpu.model, gpu.uuid, gpu.bus_id});
  }
  Attributes settings = results_.environment().summary();
  if (!listed.empty()) {
    settings.erase("uuid");
    settings.erase("bus_id");
  }
  return folding("GPUs", gpus) +
         folding("Software and settings", two_columns("Key", "Value", settings)) +
         folding("Could not run", two_columns("Name", "Reason", unavailable_));
}

std::string Page::html(const std::string& title, const Fleet& fleet,
                       const Assessment& assessment) const {
  const std::vector<Panel> panels = panels_of(fleet);
  std::string links;
  std::string sections;
  const auto section = [&](std::string_view id, std::string_view heading, const std::string& body) {
    if (body.empty()) return;
    links += fmt::format("<a href=\"#{}\">{}</a> ", id, heading);
    sections += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, heading, body);
  };
  section("suspects", "Suspects", suspects_section(assessment));
  section("sizes", "Against size", size_section(panels));
  section("compute", "Compute by precision", compute_section(panels, assessment));
  section("peak", "Against the peak", peak_section(panels, fleet, assessment));
  section("groups", "Pairs and groups", worst_runs_.group_section());
  section("soak", "Soak", worst_runs_.soak_section());
  section("baseline", "Against the baseline", baseline_section());
  section("environment", "Environment", environment_section(fleet));
  section("figures", "All figures", figures_section(fleet, assessment));

  const Attributes settings = results_.environment().summary();
  std::vector<std::string> subtitle;
  for (const char* key : {"device_name", "host", "driver", "date"}) {
    const auto found = settings.find(key);
    if (found == settings.end() || found->second.find("; ") != std::string::npos) continue;
    subtitle.push_back((found->first == "driver" ? "driver " : "") + found->second);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style></head>
<body><header><h1>{0}</h1>{2}</header>
<main>{3}<nav>{4}</nav>
{5}</main>
<footer>Made by Assay {6}. GB/s is 10<sup>9</sup> bytes a second. Memory bandwidth comes from a
variant of STREAM. Point at a mark for its values.</footer></body></html>
)",
                     text(title), report_style(), note(join(subtitle, " · ")),
                     verdict_box(assessment), links, sections, text(version()));
}

}  // namespace assay
