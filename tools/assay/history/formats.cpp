#include "tools/assay/compare/formats.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/html.h"

namespace assay {
namespace {

std::string place_of(const HistoryChange& change) {
  const Shift& shift = change.shift;
  const std::string good = change.label(change.last_good());
  if (shift.is_drift) return fmt::format("from {} to {}", good, change.label(change.last()));
  if (shift.earliest == shift.last)
    return fmt::format("at {}, after {}", change.label(change.first_bad()), good);
  return fmt::format("after {} and by {}, likeliest at {}", good, change.label(change.last()),
                     change.label(change.first_bad()));
}

Table changes_table(const History& history) {
  Table table{"llrrlll", {{"Case", "Kind", "Time", "Health", "Status", "Where", "Environment"}}};
  for (const HistoryChange& change : history.changes) {
    const HealthMeasure* health = change.series->measure;
    table.rows.push_back(
        {change.series->label(), change.kind(),
         health != nullptr ? "" : signed_percent(change.fraction()),
         health != nullptr ? fmt::format("{:+.0f} {}", change.shift.change, health->unit) : "",
         std::string(change.status()), place_of(change),
         first_few(transformed(change.environment, describe))});
  }
  table.drop_empty_columns();
  return table;
}

// A long series is thinned to the median of each stretch, shaded from its fastest to its slowest.
std::string history_chart(const CaseHistory& own) {
  constexpr std::size_t kMostPoints = 100;
  const HealthMeasure* health = own.measure;
  const auto relative = [&](double value) {
    return health != nullptr ? value : 100 * std::exp(value - own.fit.levels.front());
  };
  const auto text = [&](double value) {
    return health != nullptr ? fmt::format("{:.0f} {}", value, health->unit)
                             : format_time(std::exp(value));
  };
  const std::size_t stride = (own.points.size() + kMostPoints - 1) / kMostPoints;
  Curve measured{"measured"};
  Curve level{"level"};
  for (std::size_t i = 0; i < own.points.size(); i += stride) {
    const Logs some(&own.values[i], own.values.data() + std::min(i + stride, own.points.size()));
    const auto [low, high] = std::ranges::minmax(some);
    const Launch& point = *own.points[i];
    const std::string& name = point.commit.empty() ? point.file : point.commit;
    measured.points.push_back({static_cast<double>(i + 1), relative(median(some)), relative(low),
                               relative(high),
                               fmt::format("{}, {}: {}", name, point.date, text(median(some)))});
  }
  const std::vector<double>& levels = own.fit.levels;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (i > 0 && i + 1 < levels.size() && levels[i - 1] == levels[i + 1]) continue;
    const double y = relative(levels[i]);
    level.points.push_back({static_cast<double>(i + 1), y, y, y, text(levels[i])});
  }
  return line_chart(
      {own.label(), fmt::format("{} to {}", own.points.front()->date, own.points.back()->date)},
      {"result"},
      {health != nullptr ? health->unit : "time, in % of the first level", Axis::Scale::close_up},
      {measured, level});
}

}  // namespace

Outline outline_of(const History& history) {
  const auto standing = std::ranges::count(history.changes, "stands", &HistoryChange::status);
  Outline outline{
      verdict_of(history),
      fmt::format("{} over {}: {}, and {} still standing.", counted(history.cases.size(), "case"),
                  counted(history.results, "result"), counted(history.changes.size(), "change"),
                  standing),
      {changes_table(history)},
      remark_lines(history)};
  for (const std::string& failure : history.texts(Severity::fault))
    outline.remarks.push_back("Failed in the latest result: " + failure);
  return outline;
}

std::string to_html(const History& history) {
  const Outline outline = outline_of(history);
  const std::string heading = fmt::format("Verdict: {}. {}", outline.verdict, outline.headline);
  const ExitCode code = history.exit_code();
  const char* tone = code == ExitCode::bad_verdict ? "suspect" : "incomplete";
  std::string body = html::verdict_box(code == ExitCode::passed ? "healthy" : tone, heading,
                                       html::list(outline.remarks));
  if (!history.changes.empty()) body += html::bounded(outline.tables.front());
  ChartSection charts;
  for (const CaseHistory& own : history.health) {
    if (!own.fit.shifts.empty()) charts.add(history_chart(own));
  }
  for (const CaseHistory& part : history.parts) charts.add(history_chart(part));
  for (const bool changed : {true, false}) {
    for (const CaseHistory& own : history.cases) {
      if (own.fit.shifts.empty() != changed) charts.add(history_chart(own));
    }
  }
  return html::page("Assay history", "",
                    body + "<h2>Over time</h2>\n" + charts.html("Cases that changed come first."));
}

}  // namespace assay
