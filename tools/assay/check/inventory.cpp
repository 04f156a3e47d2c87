#include "tools/assay/check/inventory.h"

#include "tools/assay/check/rank_figures.h"

namespace assay {
namespace {

void add_gpu(const RankInfo& rank, const RunView& run, NodeEquipment& node) {
  const Subject subject = run.ranks.subject(rank, true);
  GpuEquipment& gpu = node.gpus[subject.uuid.empty() ? subject.gpu_key() : subject.uuid];
  gpu.subject = subject;
  if (rank.facts.contains("ecc")) gpu.ecc = fact_or(rank.facts, "ecc") == "on" ? 1 : 0;
  if (const double watts = figure_or_zero(rank.figures, "power_limit_w"); watts > 0)
    gpu.power_limit_w = watts;
  gpu.vbios = fact_or(rank.facts, "vbios", gpu.vbios);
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
  for (const RankInfo& rank : run.ranks.ranks()) {
    if (run.superseded.contains(rank.host)) continue;
    const Subject host{.host = rank.host, .file = run.file};
    NodeEquipment& node = inventory[host.nodes().front()];
    node.subject = host;
    node.driver = fact_or(run.result.environment, "driver", node.driver);
    if (run.is_imported() || run.result.ranks.empty()) continue;
    node.from_assay |= rank.device || !run.result.rows.empty();  // or it never got to look
    if (rank.device) add_gpu(rank, run, node);
    if (!rank.device) node.why_no_gpu = why_no_gpu(run.result);
    if (run.result.health.empty()) continue;
    node.rdma_ports = static_cast<int>(std::min(figure_or_zero(rank.figures, "rdma_ports"), 1e6));
    node.rdma_gbps = figure_or_zero(rank.figures, "rdma_Gbps");
  }
  for (const Health& health : run.result.health) {
    const auto node = inventory.find(health.host);
    if (node == inventory.end() || run.superseded.contains(health.host) ||
        !health.before.contains("gpus_working")) {
      continue;
    }
    node->second.gpus_on_bus = static_cast<int>(std::min(health.before.at("gpus_working"), 1e6));
  }
}

}  // namespace assay
