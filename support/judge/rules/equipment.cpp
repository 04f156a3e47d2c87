// Rules on what the nodes have, against what was ordered, the baseline and each other.

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// How often each value occurs, by GPU model.
template <class Value>
using Census = std::map<std::string, std::map<Value, std::size_t>>;

// Equipment is lost more often than gained, so the highest value that a quarter have is the usual.
template <class Value>
std::optional<Value> usual_value(const Census<Value>& census, const std::string& model) {
  const auto counts = census.find(model);
  if (counts == census.end()) return std::nullopt;
  std::size_t all = 0;
  for (const auto& [value, count] : counts->second) all += count;
  std::size_t at_least = 0;
  for (auto entry = counts->second.rbegin();; ++entry) {
    at_least += entry->second;
    if (4 * at_least >= all) return entry->first;
  }
}

// A node without a GPU has no model, and is counted under "" with all others.
Census<int> gpu_counts(const Fleet* fleet) {
  Census<int> census;
  if (fleet == nullptr) return census;
  for (const auto& [name, node] : fleet->inventory) {
    if (!node.from_assay) continue;
    ++census[""][node.gpu_count()];
    if (!node.model().empty()) ++census[node.model()][node.gpu_count()];
  }
  return census;
}

// A node of four GPUs may stand beside nodes of eight, but no design has seven or none, so those
// are set against the best node, however many they are.
int usual_gpu_count(const Census<int>& census, const NodeEquipment& node) {
  const int most = census.at(node.model()).rbegin()->first;
  const bool lost_some = 2 * node.gpu_count() > most || !node.why_no_gpu.empty();
  return lost_some ? most : usual_value(census, node.model()).value_or(0);
}

using GpuSetting = std::optional<double> GpuEquipment::*;

Census<double> settings_in(const Fleet* fleet, GpuSetting setting) {
  Census<double> census;
  if (fleet == nullptr) return census;
  for (const auto& [name, node] : fleet->inventory) {
    for (const auto& [key, gpu] : node.gpus) {
      if (const auto value = gpu.*setting) ++census[gpu.place.model][*value];
    }
  }
  return census;
}

double usual_setting(const Census<double>& census, const std::string& model,
                     std::optional<double> by_default) {
  if (by_default && census.at(model).contains(*by_default)) return *by_default;
  return usual_value(census, model).value_or(0);
}

std::string gpus_text(int count) { return counted(static_cast<std::size_t>(count), "GPU"); }

void note_gpus_left_out(const std::string& name, const NodeEquipment& node, int ordered,
                        int in_baseline, Assessment& assessment) {
  const auto tested = static_cast<int>(node.gpus.size());
  const int present = node.gpu_count();
  const auto remark = [&](bool matters, const std::string& text) {
    const std::string whole =
        fmt::format("{} has results for {}, {}", name, gpus_text(tested), text);
    assessment.add(gap_if(matters, whole, node.place, "GPU count"));
  };
  if (present < in_baseline) {
    remark(true, fmt::format("and the baseline for {}", in_baseline));
  } else if (!node.gpus_on_bus && node.gpus_in_latest_run < node.most_gpus_in_a_run) {
    remark(std::cmp_less(node.gpus_in_latest_run, ordered),
           fmt::format("but its latest run had {}", node.gpus_in_latest_run));
  } else if (tested < present) {
    remark(tested < ordered || (tested == 0 && !node.why_no_gpu.empty()),
           fmt::format("but {} are on its PCI bus", present));
  }
}

using Ports = std::pair<double, int>;  // the rate, and how many have it

std::vector<std::string> port_shortfalls(const NodeEquipment& node, const Order& order,
                                         Ports usual) {
  std::vector<std::string> texts;
  for (const auto& [port, gbits] : order.ports) {
    const double own = node.ports.contains(port) ? node.ports.at(port).gbits : 0;
    if (own >= gbits) continue;
    texts.push_back(fmt::format("port {} is {}, where {} Gb/s is expected", port,
                                own > 0 ? fmt::format("at {} Gb/s", own) : "down or absent",
                                gbits));
  }
  int compute = 0;
  int active = 0;
  std::vector<std::string> lagging;
  for (const auto& [port, state] : node.ports) {
    compute += static_cast<int>(state.is_compute);
    active += static_cast<int>(state.is_compute && state.gbits >= node.rdma_gbps);
    if (state.gbits < usual.first) lagging.push_back(port);
  }
  // Ports for storage do not stand in for ordered compute ports that are down.
  const int count = order.rdma_ports.value_or(usual.second);
  if (!order.rdma_ports || compute < count) active = node.rdma_ports.value_or(0);
  if (node.rdma_gbps >= usual.first && active >= count) return texts;
  texts.push_back(fmt::format("{} ports are active at {} Gb/s, where {} at {} are {}{}{}", active,
                              node.rdma_gbps, count, usual.first,
                              order.rdma_ports ? "expected" : "usual",
                              lagging.empty() ? "" : "; down or slower: ", first_few(lagging)));
  return texts;
}

}  // namespace

void check_order(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  const Order& order = criteria.order;
  const std::set<std::string> ordered(order.hosts.begin(), order.hosts.end());
  // Slurm knows a node by its short name, and either side may have the full one.
  std::map<std::string, std::string> full_names;
  for (const std::string& host : ordered) full_names.emplace(before(host, "."), host);
  std::set<std::string> seen;
  for (const auto& [name, node] : fleet.inventory) {
    std::string listed(ordered.contains(name) ? name : before(name, "."));
    if (!ordered.contains(listed) && full_names.contains(name)) listed = full_names.at(name);
    seen.insert(listed);
    if (ordered.contains(listed)) assessment.ordered_names[name] = listed;
    if (!ordered.empty() && !ordered.contains(listed))
      assessment.add(warning(name + " is not among the expected hosts", {}, "unexpected"));
    for (const auto& [key, gpu] : node.gpus) {
      if (order.model.empty() || gpu.place.model == order.model) continue;
      assessment.add({.place = gpu.place,
                      .problem = "wrong model",
                      .basis = Basis::equipment,
                      .evidence = fmt::format("it is '{}', where '{}' is expected", gpu.place.model,
                                              order.model)});
    }
  }
  for (const std::string& host : ordered) {
    if (!seen.contains(host))
      assessment.add(gap(host + " has no result", Place{.host = host}, "no result"));
  }
}

// A run may leave GPUs out on purpose, so those that work on the bus count too.
void check_gpu_counts(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  const Census<int> siblings = gpu_counts(&fleet);
  const Census<int> golden = gpu_counts(criteria.baseline);
  const std::optional<int> ordered = criteria.order.gpus;
  for (const auto& [name, node] : fleet.inventory) {
    const int present = node.gpu_count();
    if (!node.from_assay) {
      if (ordered) assessment.add(gap("nothing counts the GPUs of " + name, node.place));
      continue;
    }
    const int usual = ordered.value_or(usual_gpu_count(siblings, node));
    const int in_baseline = ordered ? 0 : usual_value(golden, node.model()).value_or(0);
    if (present < usual || (node.gpus_on_bus && present < in_baseline)) {
      assessment.add(
          {.place = node.place,
           .problem = "missing GPU",
           .basis = Basis::equipment,
           .evidence = fmt::format("it has {}, where {} is {}", gpus_text(present),
                                   std::max(usual, in_baseline), ordered ? "expected" : "usual"),
           .cause = node.why_no_gpu});
    } else {
      note_gpus_left_out(name, node, ordered.value_or(0), in_baseline, assessment);
    }
  }
}

// The GPU that left the baseline's setting or the default is named, however many others did too. A
// setting that all GPUs share, with no baseline, is the site's choice.
void check_gpu_settings(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  const auto check = [&](GpuSetting setting, GpuSetting by_default, const char* what,
                         const auto& text) {
    const Census<double> siblings = settings_in(&fleet, setting);
    const Census<double> golden = settings_in(criteria.baseline, setting);
    for (const auto& [name, node] : fleet.inventory) {
      for (const auto& [slot, gpu] : node.gpus) {
        const std::optional<double> own = gpu.*setting;
        if (!own) continue;
        const std::string& model = gpu.place.model;
        std::optional<double> expected = usual_value(golden, model);
        const char* whose = expected ? "in the baseline" : "on its siblings";
        expected = expected.value_or(usual_setting(siblings, model, gpu.*by_default));
        if (own == expected) continue;
        assessment.add({.place = gpu.place,
                        .problem = fmt::format("different {}", what),
                        .action = Action::reconfigure,
                        .basis = Basis::equipment,
                        .evidence = fmt::format("its {} is {}, but {} {}", what, text(*own),
                                                text(*expected), whose),
                        .value = own,
                        .expected = expected,
                        .slows_gpu = setting == &GpuEquipment::power_limit_w && own < expected});
      }
    }
  };
  check(&GpuEquipment::ecc, &GpuEquipment::default_ecc, "ECC mode",
        [](double on) { return on > 0 ? "on" : "off"; });
  check(&GpuEquipment::power_limit_w, &GpuEquipment::default_power_limit_w, "power limit",
        [](double watts) { return fmt::format("{:g} W", watts); });
}

void check_rdma_ports(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  Census<Ports> census;
  for (const Fleet* each : {&fleet, criteria.baseline}) {
    if (each == nullptr) continue;
    for (const auto& [name, node] : each->inventory) {
      if (node.rdma_ports) ++census[node.model()][{node.rdma_gbps, *node.rdma_ports}];
    }
  }
  for (const auto& [name, node] : fleet.inventory) {
    if (!node.rdma_ports) {
      if (criteria.order.rdma_ports || !criteria.order.ports.empty())
        assessment.add(gap("nothing counts the ports of " + name, node.place));
      continue;
    }
    const Ports usual = usual_value(census, node.model()).value_or(Ports{});
    for (const std::string& evidence : port_shortfalls(node, criteria.order, usual)) {
      assessment.add({.place = node.place,
                      .problem = "RDMA port down or slow",
                      .component = NodeComponent::network,
                      .basis = Basis::equipment,
                      .evidence = evidence});
    }
  }
}

void check_versions(const Fleet& fleet, Assessment& assessment) {
  // By what it is the version of, then by version: a host's name for each that it has.
  std::map<std::string, std::map<std::string, std::multiset<std::string>>> hosts_with;
  for (const auto& [name, node] : fleet.inventory) {
    if (!node.driver.empty()) hosts_with["driver"][node.driver].insert(name);
    for (const auto& [key, gpu] : node.gpus) {
      if (!gpu.vbios.empty()) hosts_with[gpu.place.model + " VBIOS"][gpu.vbios].insert(name);
    }
  }
  for (const auto& [what, versions] : hosts_with) {
    const auto usual = std::ranges::max_element(
        versions, {}, [](const auto& version) { return version.second.size(); });
    for (const auto& [version, hosts] : versions) {
      if (version == usual->first) continue;
      for (const std::string& host : std::set(hosts.begin(), hosts.end())) {
        const auto text =
            fmt::format("{} has {} {}, where {} is usual", host, what, version, usual->first);
        assessment.add(warning(text, fleet.inventory.at(host).place, what + version));
      }
    }
  }
}

}  // namespace assay
