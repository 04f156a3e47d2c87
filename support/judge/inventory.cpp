#include "support/judge/inventory.h"

#include <algorithm>

namespace assay {
namespace {

template <class Value>
void lower_to(Value value, std::optional<Value>& least) {
  least = std::min(value, least.value_or(value));
}

void add_gpu(const RankInfo& rank, const Participant& own, GpuEquipment& gpu) {
  gpu.place = own.place;
  if (rank.facts.contains("ecc")) lower_to(fact_or(rank.facts, "ecc") == "on" ? 1.0 : 0.0, gpu.ecc);
  if (own.specs.power_limit_w > 0) lower_to<double>(own.specs.power_limit_w, gpu.power_limit_w);
  if (own.specs.default_power_limit_w > 0)
    gpu.default_power_limit_w = own.specs.default_power_limit_w;
  gpu.vbios = fact_or(rank.facts, "vbios", gpu.vbios);
}

void add_if_port(const Health& port, NodeEquipment& node) {
  if (port.kind != "port") return;
  const bool is_active = figure_or_zero(port.before, "state") >= kActivePortState;
  const PortEquipment now{is_active ? figure_or_zero(port.before, "rate_Gbps") : 0,
                          fact_or(port.facts, "role") == "compute"};
  double& gbits = node.ports.try_emplace(port.name, now).first->second.gbits;
  gbits = std::min(gbits, now.gbits);
}

// These figures count the ports for storage too.
void count_ports(const Metrics& rank, NodeEquipment& node) {
  const double gbits = figure_or_zero(rank, "rdma_Gbps");
  node.rdma_gbps = node.rdma_ports ? std::min(node.rdma_gbps, gbits) : gbits;
  lower_to(static_cast<int>(std::clamp(figure_or_zero(rank, "rdma_ports"), 0.0, 1e6)),
           node.rdma_ports);
}

std::string why_no_gpu(const RunView& run) {
  if (run.result.configuration.contains("benchmark_filter")) return {};
  for (const Skipped& skipped : run.launch().absent_back_ends) {
    if (skipped.name == "cuda" || skipped.name == "rocm") return skipped.reason;
  }
  return {};
}

void count_gpus_in_run(std::size_t used, std::int64_t date, NodeEquipment& node) {
  node.most_gpus_in_a_run = std::max(node.most_gpus_in_a_run, used);
  if (date < node.latest_date) return;
  node.gpus_in_latest_run = std::max(used, date == node.latest_date ? node.gpus_in_latest_run : 0);
  node.latest_date = date;
}

}  // namespace

void add_to_inventory(RunView& run, Inventory& inventory) {
  const auto is_current = [&](Id id) { return !run.is_outdated(Latest::kHealth, id); };
  const std::string no_gpu = why_no_gpu(run);
  std::map<NodeEquipment*, std::set<Id>> slots;  // of this run
  for (std::size_t i = 0; i < run.ranks().size(); ++i) {
    const Participant& own = run.at(run.ranks()[i]);
    NodeEquipment& node = inventory[own.place.nodes().front()];
    const bool is_node_current = is_current(run.host(own.place.host));
    node.slot = own.nodes.front();
    node.ran_cases |= !reads_only_health(run.result);
    if (is_node_current) {
      node.place = {.host = own.place.host, .file = run.file};
      node.driver = fact_or(run.result.environment, "driver", node.driver);
    }
    if (run.launch().is_imported || run.result.ranks.empty()) continue;
    node.from_assay |= own.place.is_gpu() || !run.result.rows.empty();  // or it never got to look
    if (own.place.is_gpu() && is_current(run.ranks()[i]))
      add_gpu(run.result.ranks[i], own, node.gpus[own.slot]);
    if (!is_node_current) continue;

    if (own.place.is_gpu()) {
      slots[&node].insert(own.slot);
    } else if (!no_gpu.empty()) {
      node.why_no_gpu = no_gpu;
      slots.try_emplace(&node);
    }
    if (own.specs.has_health) count_ports(run.result.ranks[i].figures, node);
  }
  for (const auto& [node, used] : slots)
    count_gpus_in_run(used.size(), run.launch().seconds.value_or(0), *node);

  for (const Health& health : run.result.health) {
    const Id host = run.host(health.host);
    if (host == kNoId || !is_current(host)) continue;
    NodeEquipment& node = inventory.at(run.at(host).place.nodes().front());
    add_if_port(health, node);
    if (!health.before.contains("gpus_working")) continue;
    // MIG slices outnumber the GPUs on the bus.
    const double working = std::clamp(health.before.at("gpus_working"), 0.0, 1e6);
    lower_to(std::max(static_cast<int>(working), static_cast<int>(slots[&node].size())),
             node.gpus_on_bus);
  }
}

}  // namespace assay
