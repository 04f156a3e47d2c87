#include "tools/assay/check/fleet.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/units.h"

namespace assay {

bool Cohort::leaves_gpu() const {
  return description.component == Component::host_link ||
         description.component == Component::gpu_links;
}

bool Cohort::is_link_per_gpu() const {
  return description.scope == Scope::link && scope == Scope::device;
}

std::string_view Cohort::unit() const {
  return counter.empty() ? "ns" : metric_named(counter).unit;
}

std::string Cohort::text(double figure) const { return figure_text(figure, counter); }

std::string figure_text(double value, std::string_view counter) {
  const std::string_view unit = counter.empty() ? "ns" : metric_named(counter).unit;
  if (unit == "ns") return format_time(value);
  if (counter.ends_with("peak_pct")) return fmt::format("{:.1f}% of the peak", value);
  return fmt::format("{} {}", format_figure(value), unit);
}

void Fleet::add(const std::string& file, const Result& result,
                const std::set<std::string>& superseded) {
  files.push_back(file);
  const RunView run(file, result, superseded);
  add_to_inventory(run, inventory);
  lost_cases.add(run);
  findings.ignored_hosts = superseded;
  for (const ResultRule rule : result_rules()) rule(run, findings);
  findings.ignored_hosts.clear();

  const auto note = [&](const std::string& what) { files_noted[what].push_back(file); };
  if (!result.drill.empty()) drills.push_back(fmt::format("{} (--inject={})", file, result.drill));
  if (!result.checked) note("the data were not checked for wrong values");
  for (const std::string& warning : result.warnings) note(warning);
  if (result.timings_meaningless)
    return note("times from sanitizer mode mean nothing and were not judged");
  if (run.ranks.shares_gpus()) note("ranks shared a GPU, so their rates are not that GPU's");
  add_readings(run, *this);
}

}  // namespace assay
