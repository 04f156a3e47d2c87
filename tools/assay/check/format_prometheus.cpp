// The verdicts and figures as Prometheus metrics. tools/monitoring has alerts and a dashboard.

#include <cmath>
#include <iomanip>
#include <sstream>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "tools/assay/check/check.h"

namespace assay {
namespace {

// clang-format off
constexpr auto kGauges = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"node_healthy", "1 if all that was tested on the node was judged and passed."},
    {"node_verdict", "Always 1. The labels give the verdict and what to do."},
    {"node_problems", "The number of distinct problems found on the node."},
    {"component_status", "Always 1. The status is passed, failed, not judged or not tested."},
    {"fabric_problems", "The number of slow switches and rails."},
    {"fault", "Always 1. The labels give the part, its problem, the likely cause and what to do."},
    {"result_timestamp_seconds", "When the node's least recently tested GPU was tested."},
    {"figure", "The component's figure that came closest to its limit, or went furthest past it."},
    {"figure_limit", "What that figure must reach or, for a time, stay under."},
    {"figure_margin_ratio", "How much better than its limit that figure is. Under 0, it is slow."},
    {"gpu_temperature_celsius", "The highest temperature in the GPU's latest test."},
    {"gpu_temperature_limit_celsius", "The temperature that is a fault."},
    {"gpu_remapped_rows", "The memory rows that the GPU has replaced in its life."},
    {"port_rate_bytes_per_second", "The rate of the RDMA port's link, or 0 if it is not active."},
});
// clang-format on

// ,key="value", or nothing for an empty value, which is the same to Prometheus.
std::string label(std::string_view key, std::string_view value) {
  if (value.empty()) return {};
  return (std::ostringstream() << ',' << key << '=' << std::quoted(printable(value))).str();
}

// Under per-task binding every GPU may have the number 0, and MIG slices share a bus id.
std::string part_labels(const Place& place) {
  if (place.kind == Place::Kind::port && !place.name.empty()) return label("port", place.name);
  if (!place.device) return {};
  return label("gpu", std::to_string(*place.number())) + label("bus_id", place.bus_id) +
         label("uuid", place.uuid);
}

struct Exporter {
  const Fleet& fleet;
  const Assessment& assessment;
  std::map<std::string_view, std::map<std::string, double>> samples{};  // by metric and labels

  // Prometheus refuses a series that comes twice, so the first stands.
  void add(std::string_view name, const std::string& labels, double value = 1) {
    if (!std::isnan(value)) samples[name].emplace(labels, value);
  }

  void add_figure(const std::string& part, const ClosestFigure& figure) {
    if (figure.cohort == nullptr) return;
    const bool is_integer = figure.cohort->is_on_integers && figure.counter.ends_with("TFLOPS");
    const std::string labels =
        part + label("component", name_of(node_component(figure.cohort->component))) +
        label("case", short_name(fleet.table.cases[figure.cohort->case_id].name)) +
        label("unit", is_integer ? "TOPS" : unit_of(figure.counter));
    add("figure", labels, figure.measured);
    add("figure_limit", labels, figure.required);
    add("figure_margin_ratio", labels, std::expm1(-figure.overshoot));
  }

  void add_figures(const std::string& part, Id slot) {
    if (!assessment.coverage.contains(slot)) return;
    for (const Coverage& own : assessment.coverage.at(slot)) {
      const Cohort* cohort = own.closest.cohort;  // a loopback's figure is its port's
      if (cohort != nullptr && !fleet.table.cases[cohort->case_id].in_loopback())
        add_figure(part, own.closest);
    }
  }

  // Each part has its gravest finding, and not the symptoms that the problem explains.
  void add_faults(const std::string& owner, const NodeProblem& problem) {
    std::set<std::string> parts;
    for (const std::size_t i : problem.findings) {
      const Finding& own = assessment.all[i];
      const std::string part = owner + part_labels(*own.place);
      if (own.problem != assessment.all[problem.findings[0]].problem || !parts.insert(part).second)
        continue;
      add("fault", part + label("problem", own.problem) + label("cause", own.cause) +
                       label("action", name_of(own.action)));
    }
  }

  void add_node(const NodeVerdict& node) {
    const std::string host = label("host", node.host);
    add("node_healthy", host, node.verdict == NodeState::healthy ? 1 : 0);
    add("node_verdict",
        host + label("verdict", name_of(node.verdict)) + label("action", name_of(node.action)));
    add("node_problems", host, static_cast<double>(node.problems.size()));
    for (std::size_t k = 0; k < kNodeComponents; ++k) {
      add("component_status", host + label("component", name_of(static_cast<NodeComponent>(k))) +
                                  label("status", name_of(node.components[k])));
    }
    for (const NodeProblem& problem : node.problems) add_faults(host, problem);
    const auto equipment = fleet.inventory.find(node.host);
    if (equipment == fleet.inventory.end()) return;
    add_figures(host, equipment->second.slot);  // of the links between GPUs or nodes
    for (const auto& [name, port] : equipment->second.ports)
      add("port_rate_bytes_per_second", host + label("port", name), port.gbits * 1e9 / 8);
  }

  // Each GPU's latest readings, and the date that they give their node.
  void add_gpus() {
    const auto date = [&](const Participant* own) {
      return fleet.table.launches[own->launch].seconds;
    };
    std::map<std::string, std::map<Id, const Participant*>> latest;  // by host and slot
    for (const Participant& own : fleet.table.participants) {
      if (!own.place.is_gpu() && own.place.kind != Place::Kind::rank) continue;
      auto& kept =
          latest[label("host", own.place.nodes()[0])][own.place.is_gpu() ? own.slot : kNoId];
      if (kept == nullptr || date(kept) <= date(&own)) kept = &own;
    }
    // A reading of health, or a run of host cases, does not renew a GPU's old pass.
    std::map<Id, std::optional<std::int64_t>> measured;  // by slot
    for (const Cohort& cohort : fleet.table.cohorts) {
      for (const Observation& any : cohort.observations) {
        const Participant& own = fleet.table.at(any);
        measured[own.slot] = std::max(measured[own.slot], date(&own));
      }
    }
    for (auto& [host, slots] : latest) {
      if (slots.size() > 1) slots.erase(kNoId);  // a run without a GPU says nothing of any
      const auto dates = transformed(slots, [&](const auto& slot) {
        return measured.emplace(slot.first, date(slot.second)).first->second;
      });
      if (const auto oldest = std::ranges::min(dates))
        add("result_timestamp_seconds", host, static_cast<double>(*oldest));
      for (const auto& [slot, gpu] : slots) {
        const std::string part = host + part_labels(gpu->place);
        add("gpu_temperature_celsius", part, gpu->health.hottest_c);
        add("gpu_remapped_rows", part, gpu->health.remapped_rows);
        add_figures(part, slot);
      }
    }
  }
};

}  // namespace

std::string to_prometheus(const Fleet& fleet, const Assessment& assessment) {
  Exporter exporter{fleet, assessment};
  for (const NodeVerdict& node : assessment.nodes) exporter.add_node(node);
  exporter.add_gpus();
  exporter.add("gpu_temperature_limit_celsius", "", kPolicy.overheated_celsius);
  for (const auto& [port, figure] : assessment.loopbacks)
    exporter.add_figure(label("host", port.first) + label("port", port.second), figure);
  exporter.add("fabric_problems", "", static_cast<double>(assessment.fabric.size()));
  for (const NodeProblem& problem : assessment.fabric)
    exporter.add_faults(label("fabric", problem.where), problem);
  std::string text;
  for (const auto& [name, help] : kGauges) {
    text += fmt::format("# HELP assay_{0} {1}\n# TYPE assay_{0} gauge\n", name, help);
    for (const auto& [labels, value] : exporter.samples[name])
      text += fmt::format("assay_{}{} {}\n", name,
                          labels.empty() ? "" : '{' + labels.substr(1) + '}', value);
  }
  return text;
}

}  // namespace assay
