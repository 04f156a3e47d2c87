#include "support/core/results/description.h"

#include <array>

#include "support/core/lists.h"

namespace assay {
namespace {

constexpr auto kScopes = std::to_array<std::string_view>({"device", "host", "link", "job"});
constexpr auto kComponents = std::to_array<std::string_view>(
    {"memory", "compute", "host_link", "gpu_links", "network", "cpu"});
constexpr auto kSteadiness = std::to_array<std::string_view>({"steady", "variable", "noisy"});

}  // namespace

std::string_view name_of(Scope scope) { return kScopes.at(static_cast<std::size_t>(scope)); }

std::string_view name_of(Component component) {
  return kComponents.at(static_cast<std::size_t>(component));
}

std::string_view name_of(Steadiness steadiness) {
  return kSteadiness.at(static_cast<std::size_t>(steadiness));
}

std::optional<Scope> scope_named(std::string_view name) { return enum_named<Scope>(kScopes, name); }

std::optional<Component> component_named(std::string_view name) {
  return enum_named<Component>(kComponents, name);
}

std::optional<Steadiness> steadiness_named(std::string_view name) {
  return enum_named<Steadiness>(kSteadiness, name);
}

Component component_between(std::string_view where, std::size_t ranks, std::size_t hosts) {
  if (hosts > 1) return Component::network;
  if (where == "host") return Component::cpu;
  if (where == "staged" || where == "mixed") return Component::host_link;
  return ranks == 1 ? Component::memory : Component::gpu_links;  // one rank only copies
}

}  // namespace assay
