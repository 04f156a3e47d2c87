// A picture of the network: a row for each leaf switch, and a column for each rail.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"
#include "support/judge/host_list.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/sections.h"

namespace assay {
namespace {

constexpr std::size_t kMostRows = 64;

struct Rows {
  std::vector<std::string> labels;
  std::map<std::string, std::size_t> of_host;
};

// A host stands for itself if its switch is not known. Neighbours share a row if there are too
// many.
Rows rows_of(const Assessment& assessment) {
  std::vector<std::string> names;
  Rows rows;
  for (const NodeVerdict& node : assessment.nodes) {
    const std::string& name = node.leaf_switch.empty() ? node.host : node.leaf_switch;
    const auto known = std::ranges::find(names, name);
    rows.of_host[node.host] = static_cast<std::size_t>(known - names.begin());
    if (known == names.end()) names.push_back(name);
  }
  const std::size_t block = (names.size() + kMostRows - 1) / kMostRows;
  for (auto& [host, row] : rows.of_host) row /= block;
  for (std::size_t first = 0; first < names.size(); first += block) {
    const std::size_t count = std::min(block, names.size() - first);
    rows.labels.push_back(compress_host_list({&names[first], &names[first] + count}));
  }
  return rows;
}

std::string fabric_chart(const Cohort& cohort, const Rows& rows, const Observations& table) {
  std::map<std::pair<std::size_t, std::size_t>, std::vector<double>> times;
  std::size_t rails = 0;
  for (const Observation& own : cohort.observations) {
    for (const Id end : {own.participant, own.partner}) {
      const Participant& port = table.participants[end];
      const auto rail = static_cast<std::size_t>(port.local);
      times[{rows.of_host.at(port.place.nodes().front()), rail}].push_back(own.time_ns);
      rails = std::max(rails, rail + 1);
    }
  }
  std::vector<Cell> cells;
  for (const auto& [place, own] : times) {
    const auto text = [&](double time) { return figure_text(cohort.figure(time), cohort.counter); };
    const double usual = lower_median(own);
    cells.push_back({place.first, place.second, usual, format_figure(cohort.figure(usual)),
                     fmt::format("{}, rail {}: {} in the median pair, and {} in the slowest",
                                 rows.labels[place.first], place.second, text(usual),
                                 text(std::ranges::max(own)))});
  }
  std::vector<std::string> columns;
  while (columns.size() < rails) columns.push_back(std::to_string(columns.size()));
  return heat_map({fmt::format("Pairs between hosts, in {}", cohort.unit()),
                   std::string(short_name(table.cases[cohort.case_id].name))},
                  "rail", rows.labels, columns, cells);
}

}  // namespace

std::string fabric_section(const Fleet& fleet, const Assessment& assessment) {
  std::map<std::string, const Cohort*> largest;  // by sweep
  const auto bytes = [&](const Cohort* cohort) { return fleet.table.cases[cohort->case_id].bytes; };
  for (const Cohort& cohort : fleet.table.cohorts) {
    if (cohort.medium != Medium::rail) continue;
    const Cohort*& kept = largest[fleet.table.cases[cohort.case_id].sweep];
    if (kept == nullptr || bytes(&cohort) > bytes(kept)) kept = &cohort;
  }
  ChartSection section;
  const Rows rows = largest.empty() ? Rows{} : rows_of(assessment);
  for (const auto& [sweep, cohort] : largest) section.add(fabric_chart(*cohort, rows, fleet.table));
  return section.html(
      "A row is a leaf switch of --topology, or else a host. A slow switch shows as a dark row, a "
      "slow rail as a dark column, and one rail of a switch as a single cell.");
}

}  // namespace assay
