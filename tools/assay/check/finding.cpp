#include "tools/assay/check/finding.h"

#include <array>

#include <fmt/core.h>

#include "support/core/text.h"

namespace assay {

std::string_view name_of(NodeComponent component) {
  return component == NodeComponent::health ? "health" : name_of(static_cast<Component>(component));
}

std::string_view words_for(NodeComponent component) {
  constexpr std::array<std::string_view, kNodeComponents> kWords{
      "memory", "compute", "host link", "GPU links", "network", "CPU", "health"};
  return kWords.at(static_cast<std::size_t>(component));
}

std::string_view name_of(Remedy remedy) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"none", "retest", "reconfigure", "reset", "drain", "return to vendor"});
  return kNames.at(static_cast<std::size_t>(remedy));
}

std::string Subject::label() const {
  const std::string place = host.empty() ? file : host;
  if (!scope.empty()) return host.empty() ? scope : fmt::format("{} {}", host, scope);
  if (device) return fmt::format("{} GPU {}", place, *device);
  if (!bus_id.empty()) return fmt::format("{} GPU {}", place, bus_id);
  return rank ? fmt::format("{} rank {}", place, *rank) : place;
}

std::string Subject::gpu_key() const {
  if (!bus_id.empty()) return lower_case(bus_id);
  return uuid.empty() && device ? std::to_string(*device) : uuid;
}

std::vector<std::string> Subject::nodes() const {
  return hosts.empty() ? std::vector{host.empty() ? file : host} : hosts;
}

bool FindingList::add(Finding finding) {
  if (ignored_hosts.contains(finding.subject.host)) return false;
  const bool first =
      problems_.emplace(finding.subject.label(), finding.subject.uuid, finding.problem).second;
  if (!first && suspects.size() >= kMostFindings) {
    ++findings_left_out;
    return false;
  }
  suspects.push_back(std::move(finding));
  return true;
}

void FindingList::mark_judged(const Subject& subject, NodeComponent component) {
  for (const std::string& node : subject.nodes()) judged_components.emplace(node, component);
}

}  // namespace assay
