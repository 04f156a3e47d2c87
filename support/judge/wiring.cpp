#include <algorithm>

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// Every baseboard gives its GPUs all their lanes. A card's slot may have fewer.
bool is_on_baseboard(const Participant& gpu) {
  const std::string& model = gpu.place.model;
  return gpu.specs.has_nvswitch || is_fully_wired(gpu.specs) || model.ends_with("H200") ||
         model.find("SXM") != std::string::npos || model.find("HBM3") != std::string::npos;
}

// How many GPUs may copy over this one's uplink without the run knowing.
double uplink_users(const Participant& gpu) {
  const Specs& specs = gpu.specs;
  if (is_gpu_slice(gpu.place.model)) return kPolicy.shared_uplink_slowdown;
  if (specs.gpus_on_bus * specs.ranks_on_gpu <= specs.ranks_on_host) return 1;
  return specs.gpus_on_uplink > 0 ? specs.gpus_on_uplink : kPolicy.shared_uplink_slowdown;
}

}  // namespace

// A link should be as wide as its port, or else as its board gives, or else as the widest of its
// like. No server gives a card less than half of its lanes.
void RunView::expect_from_wiring() {
  std::map<std::pair<std::string_view, std::string_view>, double> widest;  // by host and model
  const auto note = [&](Id id, const Metrics& figures) {
    if (id == kNoId) return;
    double& width = widest[{at(id).place.host, at(id).place.model}];
    width = std::max(width, figure_or_zero(figures, "pcie_width"));
  };
  for (const Health& health : result.health) note(rank(health.rank.value_or(-1)), health.before);
  double fastest_copy = 0;
  for (const Row& row : result.rows) {
    if (row.description && row.description->component == Component::host_link)
      fastest_copy = std::max(fastest_copy, figure_or_zero(row.counters, "GBps"));
    for (const Telemetry& telemetry : row.telemetry) note(rank(telemetry.rank), telemetry.figures);
  }
  for (const Id id : ranks()) {
    Participant& own = table.participants[id];
    Specs& specs = own.specs;
    specs.neighbour_slowdown = static_cast<float>(uplink_users(own));
    // A copy that is faster than both directions of the link together did not cross it.
    specs.over_c2c |= specs.pcie_gbps() > 0 && fastest_copy > 2 * specs.pcie_gbps();
    const float card = specs.pcie_width;
    const auto seen = static_cast<float>(std::min(widest[{own.place.host, own.place.model}], 32.0));
    if (specs.port_pcie_width > 0) {
      specs.pcie_width = std::min(card, specs.port_pcie_width);
    } else if (seen > 0 && seen < card && !is_on_baseboard(own) && !specs.over_c2c) {
      specs.pcie_width = std::max(seen, card / 2);
      specs.unsure_pcie_width = card;
      if (!specs.knows_host_link) specs.share_of_peak = specs.pcie_width / card;
    }
  }
}

}  // namespace assay
