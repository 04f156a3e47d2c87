#include "tools/assay/check/link_floor.h"

#include <algorithm>
#include <cmath>

#include "support/core/collectives/collective.h"
#include "support/core/units.h"
#include "tools/assay/check/rank_figures.h"

namespace assay {
namespace {

// Published collectives reach 76 to 82% of NVLink and 90 to 97% of the NICs. These have not been
// measured by Assay, so they catch only what is broken.
constexpr double kShareOfNvlink = 0.25;
constexpr double kShareOfNics = 0.3;
constexpr double kShareOfPcie = 0.04;  // a ring may cross one host bridge eight times
constexpr double kNsForEachRank = 10'000;

// What most ranks have, so that one bad node lowers nobody's floor. 0 if any does not say.
double usual_figure(const RunView& run, std::string_view key) {
  std::vector<double> values;
  for (const RankInfo& rank : run.ranks.ranks())
    values.push_back(figure_or_zero(rank.figures, key));
  std::ranges::sort(values);
  return values.front() > 0 ? values[values.size() / 2] : 0;
}

double floor_inside_a_node(const RunView& run) {
  const double nvlink = usual_figure(run, "nvlinks_active") * usual_figure(run, "nvlink_GBps");
  if (nvlink > 0 && usual_figure(run, "nvswitch") > 0) return kShareOfNvlink * nvlink;
  if (run.result.health.empty()) return 0;  // there may be a switch that nobody asked about
  const double lane_gbps = std::exp2(usual_figure(run, "max_pcie_generation") - 3);
  return kShareOfPcie * lane_gbps * usual_figure(run, "max_pcie_width");
}

// A ring adds up the NICs that a node's ranks use. Any other flow gives a rank its own NIC at best.
double floor_over_nics(const Row& row, const CaseName& name, const RunView& run) {
  const double port_gbps = usual_figure(run, "rdma_Gbps") / 8;
  const double ports = usual_figure(run, "rdma_ports");
  if (port_gbps == 0 || ports == 0) return 0;
  const auto on_host = static_cast<double>(run.ranks.ranks_on_host(run.ranks.ranks().front()));
  const Collective* collective = find_collective(Library::nccl, name.operation);
  const Flow flow = collective == nullptr ? Flow::sendrecv : collective->flow;
  const bool is_ring =
      (flow == Flow::all_reduce || flow == Flow::all_gather || flow == Flow::reduce_scatter) &&
      row.groups.empty() && run.ranks.host_count() > 1;
  const double nics = is_ring ? std::min(ports, on_host) : std::min(1.0, ports / on_host);
  const double bytes = figure_or_zero(row.counters, "busbw_GBps") * row.time_ns;
  return bytes / (bytes / (kShareOfNics * nics * port_gbps) +
                  kNsForEachRank * static_cast<double>(run.ranks_together(row)));
}

}  // namespace

bool is_fully_wired(const RankInfo& rank) {
  constexpr auto kIds = std::to_array<std::string_view>(
      {"10de:20b0", "10de:20b2", "10de:2330", "10de:2335", "10de:2901", "10de:2941"});
  return std::ranges::count(kIds, fact_or(rank.facts, "pci_id")) > 0;
}

double link_floor(const Row& row, const CaseName& name, const RunView& run) {
  const Description& description = row.description.value();
  const Component component = run.component_of(row);
  const std::string_view rate = headline_rate(row.counters, component);
  if (!name.on_gpu() || name.bytes() < 64 * kMiB || description.steadiness == Steadiness::noisy ||
      metric_named(rate).unit != "GB/s" || rate == "algbw_GBps") {
    return 0;
  }
  if (component == Component::gpu_links) return floor_inside_a_node(run);
  return component == Component::network && rate == "busbw_GBps" ? floor_over_nics(row, name, run)
                                                                 : 0;
}

}  // namespace assay
