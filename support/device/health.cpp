#include "support/device/health.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "support/device/pcie.h"

namespace assay {
namespace {

using HealthKey = std::tuple<std::string, std::string, std::string, Attributes>;

// A device has one event for each kind of error.
HealthKey key_of(const Health& health) {
  return {health.host, health.kind, health.name,
          health.kind == "event" ? health.facts : Attributes{}};
}

void say_whose(const RankInfo& rank, Health& health) {
  health.host = rank.host;
  if (health.kind != "gpu") return;
  health.name = fact_or(rank.facts, "bus_id");
  health.rank = rank.rank;
}

// Slower ports beside the fastest usually serve storage or management, and carry no collective.
void count_port(const Metrics& port, const std::string& kind, Metrics& node) {
  constexpr double kActive = 4;
  if (!port.contains("state") || port.at("state") != kActive || !port.contains("rate_Gbps")) return;
  const double rate = port.at("rate_Gbps");
  double& fastest = node[kind + "_Gbps"];
  if (rate > fastest) node[kind + "_ports"] = 0;
  fastest = std::max(fastest, rate);
  if (rate == fastest) ++node[kind + "_ports"];
}

}  // namespace

std::vector<Health> read_health(Nvml* nvml, bool with_node) {
  std::vector<Health> health;
  if (with_node) health = read_node_health(sysfs::root(), nvml);
  if (nvml == nullptr) return health;
  Health& gpu = health.emplace_back(Health{.kind = "gpu", .before = nvml->health()});
  const PciTree tree(sysfs::root());
  gpu.before.merge(tree.links_above(tree.path_of(nvml->bus_id())));
  if (const auto xids = nvml->xids()) {
    gpu.before["xid_kinds"] = static_cast<double>(xids->size());
    if (!xids->empty()) gpu.facts["xids"] = fmt::format("{}", fmt::join(*xids, ", "));
  }
  return health;
}

void add_health_before(Result& result, std::vector<std::vector<Health>> readings) {
  std::set<HealthKey> seen;  // ranks may share a GPU
  std::map<std::string, Metrics> ports_by_host;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    RankInfo& rank = result.ranks.at(i);
    for (Health& health : readings[i]) {
      say_whose(rank, health);
      for (const char* key : {"nvlinks_active", "nvlink_GBps", "nvswitch"}) {
        if (health.before.contains(key)) rank.figures[key] = health.before.at(key);
      }
      if (!seen.insert(key_of(health)).second) continue;
      const std::string role = fact_or(health.facts, "role", "management");
      if (role != "management") count_port(health.before, "rdma", ports_by_host[rank.host]);
      if (role == "compute") count_port(health.before, role, ports_by_host[rank.host]);
      result.health.push_back(std::move(health));
    }
  }
  for (RankInfo& rank : result.ranks) {
    const Metrics& ports = ports_by_host[rank.host];
    rank.figures.insert(ports.begin(), ports.end());
  }
}

void add_health_after(Result& result, std::vector<std::vector<Health>> readings) {
  std::map<HealthKey, Health> later;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    for (Health& health : readings[i]) {
      say_whose(result.ranks.at(i), health);
      later.try_emplace(key_of(health), health);
    }
  }
  for (Health& health : result.health) {
    const auto found = later.find(key_of(health));
    if (found == later.end()) {
      if (health.kind != "event") health.after = {{"lost", 1}};
      continue;
    }
    health.after = std::move(found->second.before);
    found->second.facts.erase("role");  // which a port's going down may change
    for (auto& [key, fact] : found->second.facts) health.facts[key] = std::move(fact);
    later.erase(found);
  }
  for (auto& [key, health] : later) {
    if (health.kind != "event") continue;
    std::swap(health.before, health.after);  // it happened during the run
    result.health.push_back(std::move(health));
  }
}

}  // namespace assay
