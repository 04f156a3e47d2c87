#include "tools/assay/check/inventory.h"

#include "tools/assay/check/expected_ranges.h"
#include "tools/assay/check/rank_figures.h"
#include "tools/assay/results/dates.h"

namespace assay {
namespace {

template <class Value>
void lower_to(Value value, std::optional<Value>& least) {
  least = std::min(value, least.value_or(value));
}

// A GPU that was replaced has a new UUID in the same slot.
std::string slot_of(const Subject& gpu) {
  if (!gpu.bus_id.empty() && !is_gpu_slice(gpu.model)) return gpu.bus_id;
  return gpu.uuid.empty() ? gpu.gpu_key() : gpu.uuid;
}

void add_gpu(const RankInfo& rank, const Subject& subject, NodeEquipment& node) {
  GpuEquipment& gpu = node.gpus[slot_of(subject)];
  gpu.subject = subject;
  if (rank.facts.contains("ecc")) lower_to(fact_or(rank.facts, "ecc") == "on" ? 1.0 : 0.0, gpu.ecc);
  if (const double watts = figure_or_zero(rank.figures, "power_limit_w"); watts > 0)
    lower_to(watts, gpu.power_limit_w);
  gpu.vbios = fact_or(rank.facts, "vbios", gpu.vbios);
}

int count_in(const Metrics& figures, std::string_view key) {
  return static_cast<int>(std::clamp(figure_or_zero(figures, key), 0.0, 1e6));
}

std::string why_no_gpu(const Result& result) {
  if (result.configuration.contains("benchmark_filter")) return {};
  for (const Skipped& skipped : result.unavailable) {
    if (skipped.name == "cuda" || skipped.name == "rocm") return skipped.reason;
  }
  return {};
}

}  // namespace

void add_to_inventory(const RunView& run, Inventory& inventory) {
  std::map<std::string, std::set<std::string>> slots;  // of this run, by node
  for (const RankInfo& rank : run.ranks.ranks()) {
    if (run.superseded.contains(rank.host)) continue;
    const Subject host{.host = rank.host, .file = run.file};
    NodeEquipment& node = inventory[host.nodes().front()];
    node.subject = host;
    node.driver = fact_or(run.result.environment, "driver", node.driver);
    if (run.is_imported() || run.result.ranks.empty()) continue;
    node.from_assay |= rank.device || !run.result.rows.empty();  // or it never got to look
    if (rank.device) {
      const Subject gpu = run.ranks.subject(rank, true);
      add_gpu(rank, gpu, node);
      slots[host.nodes().front()].insert(slot_of(gpu));
    } else if (const std::string why = why_no_gpu(run.result); !why.empty()) {
      node.why_no_gpu = why;
      slots.try_emplace(host.nodes().front());
    }
    if (run.result.health.empty()) continue;
    const double gbps = figure_or_zero(rank.figures, "rdma_Gbps");
    node.rdma_gbps = node.rdma_ports ? std::min(node.rdma_gbps, gbps) : gbps;
    lower_to(count_in(rank.figures, "rdma_ports"), node.rdma_ports);
  }
  const std::int64_t date = date_of(run.result).value_or(0);
  for (const auto& [name, used] : slots) {
    NodeEquipment& node = inventory.at(name);
    node.most_gpus_in_a_run = std::max(node.most_gpus_in_a_run, used.size());
    if (date < node.latest_date) continue;
    node.gpus_in_latest_run =
        date == node.latest_date ? std::max(node.gpus_in_latest_run, used.size()) : used.size();
    node.latest_date = date;
  }
  for (const Health& health : run.result.health) {
    const auto node = inventory.find(health.host);
    if (node == inventory.end() || run.superseded.contains(health.host) ||
        !health.before.contains("gpus_working")) {
      continue;
    }
    // MIG slices outnumber the GPUs on the bus.
    const auto used = static_cast<int>(slots[health.host].size());
    lower_to(std::max(count_in(health.before, "gpus_working"), used), node->second.gpus_on_bus);
  }
}

}  // namespace assay
