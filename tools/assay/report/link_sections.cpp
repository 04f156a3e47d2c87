// Pictures of the pairs: rank by rank for a small job, and by leaf switch and rail for the network.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/judge/host_list.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/page.h"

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
  std::vector<std::string> columns;
  for (const Observation& own : cohort.observations) {
    for (const Id end : {own.participant, own.partner}) {
      const Participant& port = table.participants[end];
      const auto rail = static_cast<std::size_t>(port.local);
      times[{rows.of_host.at(port.place.nodes().front()), rail}].push_back(own.time_ns);
      while (columns.size() <= rail) columns.push_back(std::to_string(columns.size()));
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
  return heat_map({fmt::format("Pairs between hosts, in {}", cohort.unit()),
                   std::string(short_name(table.cases[cohort.case_id].name))},
                  "rail", rows.labels, columns, cells);
}

// Of many launches, the one with the slowest pair. Empty if it has too many ranks for a cell each.
std::string pair_chart(const CaseRecord& record, const Observations& table) {
  constexpr std::size_t kMostRanks = 40;
  std::vector<std::pair<const Cohort*, const Observation*>> pairs;
  for (const Id id : record.cohorts) {
    const Cohort& cohort = table.cohorts[id];
    for (const Observation& own : cohort.observations) {
      if (own.partner != kNoId) pairs.emplace_back(&cohort, &own);
    }
  }
  const auto time_of = [](const auto& pair) { return pair.second->time_ns; };
  const Id launch = table.at(*std::ranges::max(pairs, {}, time_of).second).launch;
  const Place& job = table.participants[table.launches[launch].job].place;
  if (job.ranks.size() > kMostRanks) return {};
  std::vector<Cell> cells;
  for (const auto& [cohort, own] : pairs) {
    if (table.at(*own).launch != launch) continue;
    const Place& from = table.at(*own).place;
    const Place& to = table.participants[own->partner].place;
    const auto index = [&](const Place& end) {
      return static_cast<std::size_t>(std::ranges::find(job.ranks, end.rank) - job.ranks.begin());
    };
    const double figure = cohort->figure(own->time_ns);
    Cell cell{index(from), index(to), own->time_ns, format_figure(figure),
              fmt::format("{} and {}: {}", from.label(), to.label(),
                          figure_text(figure, cohort->counter))};
    cells.push_back(cell);
    std::swap(cell.row, cell.column);
    if (!cohort->is_directed) cells.push_back(cell);
  }
  const auto ranks = transformed(job.ranks, [](int rank) { return std::to_string(rank); });
  return heat_map({fmt::format("{}: pairs, in {}", job.label(), pairs[0].first->unit()),
                   std::string(short_name(record.name))},
                  "rank", ranks, ranks, cells);
}

}  // namespace

std::string pairs_section(const Fleet& fleet, const Assessment& assessment) {
  const Observations& table = fleet.table;
  std::map<std::string, const CaseRecord*> largest;  // by sweep
  for (const Cohort& cohort : table.cohorts) {
    if (cohort.kind != Place::Kind::link) continue;
    const CaseRecord& record = table.cases[cohort.case_id];
    const CaseRecord*& kept = largest[record.sweep];
    if (kept == nullptr || record.bytes > kept->bytes) kept = &record;
  }
  ChartSection section;
  for (const Cohort& cohort : table.cohorts) {
    const CaseRecord& record = table.cases[cohort.case_id];
    if (cohort.medium == Medium::rail && largest.at(record.sweep) == &record)
      section.add(fabric_chart(cohort, rows_of(assessment), table));
  }
  for (const auto& [sweep, record] : largest) section.add(pair_chart(*record, table));
  return section.html(
      "Each case at its largest size. Between hosts, a row is a leaf switch of --topology or else "
      "a host, so a slow switch is a dark row and a slow rail a dark column. Between ranks, a slow "
      "rank is a cross, and a slow link one cell on each side of the diagonal.");
}

}  // namespace assay
