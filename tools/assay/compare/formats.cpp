#include "tools/assay/compare/formats.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

std::string or_blank(const std::optional<double>& value, const auto& format) {
  return value ? format(*value) : std::string();
}

std::string noise_text(double uncertainty) { return fmt::format("±{:.1f}%", uncertainty * 100); }

std::vector<std::string> remarks(const Comparison& comparison) {
  std::vector<std::string> lines = remark_lines(comparison);
  if (!comparison.advice.empty()) lines.insert(lines.begin(), comparison.advice);
  std::set<std::string> hosts;
  for (const CaseChange& change : comparison.cases) {
    for (const auto& [place, by] : change.slower) {
      if (!place.host.empty()) hosts.insert(place.host);
    }
  }
  if (!hosts.empty()) {
    constexpr std::size_t kMostHosts = 20;
    lines.push_back(fmt::format("Regressions on {}: {}", counted(hosts.size(), "host"),
                                first_few({hosts.begin(), hosts.end()}, kMostHosts)));
  }
  return lines;
}

// "3112 to 2908 GB/s"
std::string rates_text(const CaseChange& change) {
  const std::string rates =
      joined({or_blank(change.base_rate, format_figure), or_blank(change.new_rate, format_figure)},
             " to ");
  return rates.empty() ? "" : fmt::format("{} {}", rates, change.rate_unit);
}

std::string csv_number(std::optional<double> value) {
  return value ? fmt::format("{:.9g}", *value) : "";
}

Table ranking_table(const Ranking& ranking) {
  Table table{"l" + std::string(ranking.labels.size(), 'r') + "lrrl", {{"Case"}}};
  append(table.rows[0], ranking.labels);
  table.rows[0].insert(table.rows[0].end(),
                       {"Best", "Over next", "Over " + ranking.labels[0], "Note"});
  for (const RankedCase& ranked : ranking.cases) {
    auto& row = table.rows.emplace_back(1, std::string(short_name(ranked.name)));
    for (const std::optional<double>& time : ranked.times_ns) {
      const auto rate = ranked.rate_at(time);
      row.push_back(rate ? fmt::format("{} {}", format_figure(*rate), ranked.rate_unit)
                         : or_blank(time, format_time));
    }
    row.insert(row.end(), {ranked.best ? ranking.labels[*ranked.best] : "",
                           or_blank(ranked.lead, signed_percent),
                           or_blank(ranked.gain, signed_percent), ranked.note});
  }
  table.drop_empty_columns();
  return table;
}

std::string headline(const Ranking& ranking) {
  std::vector<std::string> wins;
  for (std::size_t i = 0; i < ranking.labels.size(); ++i) {
    const auto count = std::ranges::count_if(
        ranking.cases, [&](const RankedCase& ranked) { return ranked.clear && ranked.best == i; });
    if (count > 0) wins.push_back(fmt::format("{} in {}", ranking.labels[i], count));
  }
  return fmt::format("Clearly best, of {}: {}", counted(ranking.cases.size(), "case"),
                     wins.empty() ? "none" : join(wins, ", "));
}

std::string junit_case(std::string_view name, std::string_view element, std::string_view detail) {
  const std::string text = markup_text(detail);
  return fmt::format("    <testcase classname=\"assay.compare\" name=\"{}\">{}</testcase>\n",
                     markup_text(name),
                     element.empty() ? fmt::format("<system-out>{}</system-out>", text)
                                     : fmt::format("<{} message=\"{}\"/>", element, text));
}

std::string junit_case(const CaseChange& change) {
  std::string detail(name_of(change.outcome));
  if (change.change) {
    detail += fmt::format(": {} ({} to {})", signed_percent(*change.change),
                          format_time(*change.base_ns), format_time(*change.new_ns));
  }
  if (change.new_rate) detail += ", " + rates_text(change);
  if (change.uncertainty) detail += ", noise " + noise_text(*change.uncertainty);
  if (!change.note.empty()) detail += ": " + change.note;
  std::string_view element = change.outcome <= Outcome::regression ? "failure" : "";
  if (change.outcome == Outcome::missing) element = "error";
  if (change.outcome == Outcome::inconclusive) element = "skipped";
  return junit_case(change.name, element, detail);
}

}  // namespace

std::string_view verdict_of(const Findings& findings) {
  if (findings.exit_code() == ExitCode::passed) return "passed";
  return findings.exit_code() == ExitCode::bad_verdict ? "failed" : "incomplete";
}

std::vector<std::string> remark_lines(const Findings& findings) {
  std::vector<std::string> lines;
  for (const auto& text : findings.texts(Severity::warning)) lines.push_back("Warning: " + text);
  for (const auto& text : findings.texts(Severity::gap)) lines.push_back("Incomplete: " + text);
  return lines;
}

std::string tally(const Comparison& comparison) {
  std::vector<std::string> parts;
  for (const Outcome verdict : distinct(comparison.cases, &CaseChange::outcome)) {
    const std::size_t count = comparison.count(verdict);
    const bool noun = verdict == Outcome::regression || verdict == Outcome::improvement;
    parts.push_back(noun ? counted(count, name_of(verdict))
                         : fmt::format("{} {}", count, name_of(verdict)));
  }
  return parts.empty() ? "no cases" : join(parts, ", ");
}

Table case_table(std::vector<CaseChange> cases) {
  std::ranges::stable_sort(cases, {}, &CaseChange::outcome);
  Table table{"lrrrrrll", {{"Case", "Base", "New", "Change", "Noise", "Rate", "Verdict", "Note"}}};
  for (const CaseChange& change : cases) {
    table.rows.push_back(
        {std::string(short_name(change.name)), or_blank(change.base_ns, format_time),
         or_blank(change.new_ns, format_time), or_blank(change.change, signed_percent),
         or_blank(change.uncertainty, noise_text), rates_text(change),
         std::string(name_of(change.outcome)), change.note});
  }
  table.drop_empty_columns();
  return table;
}

Table environment_table(const Comparison& comparison) {
  const auto shown = [](const std::string& value) { return value.empty() ? "(absent)" : value; };
  Table table{"lll", {{"Environment", "Base", "New"}}};
  for (const EnvironmentChange& change : comparison.environment_changes)
    table.rows.push_back({change.key, shown(change.before), shown(change.after)});
  return table;
}

Outline outline_of(const Comparison& comparison) {
  const std::string& base = comparison.base_commit;
  const std::string& next = comparison.new_commit;
  const std::string headline = fmt::format(
      "{} (threshold {}; launches: {} base, {} new{})", tally(comparison),
      percent(comparison.threshold), comparison.base_launches, comparison.new_launches,
      base.empty() || next.empty() || base == next ? "" : "; commit " + base + " to " + next);
  Outline outline{verdict_of(comparison), headline, {}, remarks(comparison)};
  outline.tables = {case_table(comparison.cases), environment_table(comparison)};
  if (comparison.has_environments && comparison.environment_changes.empty())
    outline.remarks.insert(outline.remarks.begin(), "The recorded environment is unchanged.");
  return outline;
}

std::string to_csv(const Comparison& comparison) {
  std::string text =
      "name,base_time_ns,new_time_ns,change,uncertainty,verdict,base_launches,new_launches,note,"
      "base_rate,new_rate,rate_unit\n";
  for (const CaseChange& change : comparison.cases) {
    text += fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{}\n", csv_text(change.name), csv_number(change.base_ns),
        csv_number(change.new_ns), csv_number(change.change), csv_number(change.uncertainty),
        name_of(change.outcome), change.base_launches, change.new_launches, csv_text(change.note),
        csv_number(change.base_rate), csv_number(change.new_rate), change.rate_unit);
  }
  return text;
}

std::string to_junit(const Comparison& comparison) {
  // An incomplete input is a test of its own, or a CI page would show all green beside exit 3.
  const std::size_t inputs = comparison.texts(Severity::gap).empty() ? 0 : 1;
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"assay "
      "compare\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
      comparison.cases.size() + inputs,
      comparison.count(Outcome::failed) + comparison.count(Outcome::regression),
      comparison.count(Outcome::missing) + inputs, comparison.count(Outcome::inconclusive));
  for (const CaseChange& change : comparison.cases) text += junit_case(change);
  if (inputs > 0)
    text += junit_case("complete inputs", "error", join(comparison.texts(Severity::gap), "; "));
  text += "    <system-out>";
  for (const EnvironmentChange& change : comparison.environment_changes)
    text += markup_text(describe(change)) + '\n';
  for (const std::string& line : remarks(comparison)) text += markup_text(line) + '\n';
  return text + "</system-out>\n  </testsuite>\n</testsuites>\n";
}

Outline outline_of(const Ranking& ranking) {
  return {verdict_of(ranking), headline(ranking), {ranking_table(ranking)}, remark_lines(ranking)};
}

std::string to_csv(const Ranking& ranking) {
  std::string text = "name,setting,time_ns,rate,rate_unit,best\n";
  for (const RankedCase& ranked : ranking.cases) {
    for (std::size_t i = 0; i < ranking.labels.size(); ++i) {
      const std::optional<double>& time = ranked.times_ns[i];
      text += fmt::format("{},{},{},{},{},{}\n", csv_text(ranked.name), csv_text(ranking.labels[i]),
                          csv_number(time), csv_number(ranked.rate_at(time)), ranked.rate_unit,
                          ranked.best == i);
    }
  }
  return text;
}

}  // namespace assay
