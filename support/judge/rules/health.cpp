// Applies the table of conditions to what GPUs, nodes, RDMA ports and the kernel's log say.

#include <span>

#include "support/judge/rules/health_table.h"
#include "support/judge/rules/rules.h"

namespace assay {
namespace {

namespace table = health_table;

bool is_storm(double growth, double seconds, const table::Rule& rule) {
  return rule.when == table::storms && growth >= std::get<double>(rule.limit) &&
         growth >= seconds * kPolicy.storm_errors_per_second;
}

std::string count_and_rate(double count, double seconds) {
  return fmt::format(fmt::runtime(seconds > 0 ? "{}, or {:.2f} a second" : "{}"), count,
                     count / std::max(seconds, 1e-3));
}

// One entry of a result's health, and where the findings about it go.
struct HealthReport {
  Health health;  // a copy, to which the rules add what they derive
  Id participant;
  RunReport& run;
  double seconds = 0;  // between its two readings, if that is known

  const Specs& specs() const { return run.at(participant).specs; }
  std::string fact(const char* key) const { return fact_or(health.facts, key); }
  void derive(const char* key, double value) { health.before[key] = value; }

  // NaN, which fails every comparison, if it was not read.
  double latest(std::string_view key) const {
    return figure_or(health.after, key, figure_or(health.before, key, NAN));
  }
  double growth(std::string_view key) const {
    return figure_or(health.after, key, NAN) - figure_or(health.before, key, NAN);
  }

  void add(Action action, std::string_view problem, std::string evidence,
           NodeComponent component = NodeComponent::health) const {
    if (health.kind == "port") evidence = fmt::format("port {}: {}", health.name, evidence);
    Place place = run.place(participant);
    if (action == Action::none)
      return run.report(participant,
                        warning(place.label() + ": " + evidence, {}, std::string(problem)));
    if (health.kind == "port") place.name = health.name;
    run.report(participant, {.place = place,
                             .problem = std::string(problem),
                             .component = component,
                             .action = action,
                             .basis = Basis::health,
                             .evidence = evidence});
  }

  // The value that fires a rule, and whether it does.
  std::pair<double, bool> test(const table::Rule& rule) const {
    const auto* other = std::get_if<std::string_view>(&rule.limit);
    const double limit = other != nullptr ? latest(*other) : std::get<double>(rule.limit);
    const double now = latest(rule.key);
    const double most = std::fmax(now, figure_or(health.before, rule.key, NAN));
    const double change = growth(rule.key);
    switch (rule.when) {  // clang-format off
      case table::is_set:   return {most, most >= limit};
      case table::equals:   return {now, now == limit};
      case table::is_under: return {now, now < limit};
      case table::grew:     return {change, change >= limit};
      case table::fell:     return {-change, -change >= limit};
      default:              return {change, is_storm(change, seconds, rule)};
    }  // clang-format on
  }

  // Returns the rules that fired.
  std::vector<const table::Rule*> apply(std::span<const table::Rule> rules,
                                        NodeComponent component = NodeComponent::health) const {
    std::vector<const table::Rule*> fired;
    for (const table::Rule& rule : rules) {
      const auto [value, fires] = test(rule);
      if (!fires || (!fired.empty() && fired.back()->key == rule.key)) continue;
      fired.push_back(&rule);
      std::string text(rule.evidence);
      for (std::size_t at = 0; (at = text.find('{')) != std::string::npos;) {
        const std::string key = text.substr(at + 1, text.find('}') - at - 1);
        const double shown = std::round(10 * (key.empty() ? value : latest(key))) / 10;
        text.replace(at, key.size() + 2,
                     count_and_rate(shown, rule.when == table::storms ? seconds : 0));
      }
      add(rule.action, rule.problem, text, component);
    }
    return fired;
  }
};

using HealthReports = std::vector<HealthReport>;

// Bridges, virtual machines, MIG and some products leave links inactive by design, so an inactive
// link is a finding only with more evidence.
void check_nvlinks(const HealthReport& gpu, const HealthReports& all_gpus) {
  double most = 0;  // on a GPU of this model
  bool to_switch = false;
  std::size_t gpus = 0;
  for (const HealthReport& other : all_gpus) {
    if (gpu.run.place(other.participant).model != gpu.run.place(gpu.participant).model) continue;
    most = std::max(most, figure_or_zero(other.health.before, "nvlinks_active"));
    to_switch |= figure_or_zero(other.health.before, "nvswitch") > 0;
    ++gpus;
  }
  const double active = gpu.latest("nvlinks_active");
  if (std::isnan(active) || gpu.latest("mig_mode") == 1) return;
  const double all = active + std::fmax(0, gpu.latest("nvlinks_inactive"));
  const auto add = [&](bool is_fault, const std::string& more) {
    gpu.add(is_fault ? Action::drain : Action::none, "NVLink down",
            fmt::format("{} of {} NVLinks are active{}", active, all, more),
            NodeComponent::gpu_links);
  };
  // NVLink 5 trains no link without the fabric manager. One GPU that is passed through needs none.
  const bool awaits_fabric = active == 0 && gpu.latest("fabric_state") < (gpus > 1 ? 3 : 0);
  if (active > 0 || awaits_fabric) gpu.apply(table::kNvlinks, NodeComponent::gpu_links);
  if (awaits_fabric) return;
  if (const double lost = -gpu.growth("nvlinks_active"); lost > 0) {
    add(true, fmt::format(": {} went down during the run", lost));
  } else if (active < most) {
    add(active > 0 || to_switch, fmt::format(", and {} on another GPU of the node", most));
  } else if (active < all && to_switch) {
    add(gpu.specs().is_fully_wired(), "");
  } else if (active == 0 && all > 0 && gpu.specs().is_fully_wired() && gpus > 1) {
    add(gpus >= kPolicy.whole_board, "");
  }
}

void check_gpu(HealthReport& gpu, const HealthReports& all) {
  if (!gpu.health.before.empty()) gpu.run.fleet.health_read.push_back(gpu.participant);
  gpu.apply(table::kGpu);
  gpu.derive("wired_width", gpu.specs().pcie_width);
  gpu.derive("best_width", gpu.specs().unsure_pcie_width);
  gpu.apply(table::kC2c, NodeComponent::host_link);
  if (!gpu.specs().over_c2c && gpu.latest("pcie_width") > 0)
    gpu.apply(table::kPcie, NodeComponent::host_link);
  check_nvlinks(gpu, all);
}

// `may_be_spare` if the node is whole without it.
void explain_inactive_port(HealthReport& port, bool has_active_like, bool may_be_spare) {
  const bool has_link = port.latest("state") > 1;
  // An Ethernet port that is switched off at the start counts a loss of its link too.
  const bool lost_link = port.latest("link_downed") > 0 && port.fact("link_layer") != "Ethernet";
  const bool was_up =
      (lost_link || port.latest("port_rcv_packets") > 0) && (!has_link || has_active_like);
  port.derive("was_up", was_up);
  port.derive("awaits_manager", !was_up && has_link);
  port.derive("is_odd_one_out", !was_up && !has_link && !may_be_spare);
}

// A port's like have its role, its kind of network and its model of adapter.
void check_port(HealthReport& port, const HealthReports& all) {
  std::multiset<double> rates;  // of those that are active
  double like_width = 0;
  double like_speed = 0;
  for (const HealthReport& other : all) {
    const auto agrees = [&](const char* key) { return port.fact(key) == other.fact(key); };
    if (other.latest("state") >= kActivePortState && other.latest("rate_Gbps") > 0 &&
        std::ranges::all_of(std::array{"role", "link_layer", "board_id"}, agrees)) {
      rates.insert(other.latest("rate_Gbps"));
      like_width = std::fmax(like_width, other.latest("pcie_width"));
      like_speed = std::fmax(like_speed, other.latest("pcie_GTps"));
    }
  }
  // Each GPU of a node has the same share of its compute ports.
  const auto is_full_set = [&](std::size_t ports) {
    const std::size_t gpus = std::max(port.specs().gpus_on_bus, port.specs().ranks_on_host);
    return ports == 0 || ports % gpus == 0 || gpus % ports == 0;
  };
  const bool is_storage = port.fact("role") == "storage";
  const bool is_ethernet = port.fact("link_layer") == "Ethernet";
  const double state = port.latest("state");
  for (Metrics* reading : {&port.health.before, &port.health.after}) {
    if (reading->contains("state")) (*reading)["active"] = reading->at("state") >= kActivePortState;
  }
  if (state < kActivePortState && port.growth("active") != -1)
    explain_inactive_port(port, !rates.empty(), is_storage || is_full_set(rates.size()));
  port.apply(table::kPort, NodeComponent::network);
  if (!(state >= kActivePortState) || rates.empty()) return;

  // Beside a full set of fast ports, a slower one may serve storage. Release 1.1 gave no roles.
  const bool has_fast_set = is_full_set(rates.count(*rates.rbegin()));
  const bool is_sure = !has_fast_set || (is_full_set(rates.size()) && !port.fact("role").empty());
  const bool may_differ = is_storage || (is_ethernet && rates.count(*rates.rbegin()) == 1);
  if (const double best = port.latest("max_pcie_GTps"); best > 0)
    port.derive("wired_GTps", std::min(best, like_speed));
  port.derive(is_sure && !may_differ ? "like_Gbps" : "fastest_Gbps", *rates.rbegin());
  port.apply(table::kActivePort, NodeComponent::network);
  // An adapter that is split over two sockets has half of its lanes on each, as its like have.
  const double slot = port.latest("port_pcie_width");
  port.derive("best_width", std::fmin(port.latest("max_pcie_width"), slot));
  if (slot > 0) port.derive("wired_width", std::fmin(port.latest("best_width"), like_width));
  port.apply(table::kPcie, NodeComponent::network);
}

void check_node(HealthReport& node) {
  RunReport& run = node.run;
  node.derive("awaits_fabric", run.result.stopped.find("SystemNotReady") != std::string::npos);
  const double on_bus = node.latest("gpus_on_bus");
  if (const double working = node.latest("gpus_working"); working < on_bus) {
    // With none working, the driver is the likelier cause.
    node.add(working == 0 && on_bus > 1 ? Action::reconfigure : Action::drain, "broken GPU",
             fmt::format("{} of the {} GPUs on the PCI bus work: {}", working, on_bus,
                         fact_or(node.health.facts, "broken_gpus", "see nvidia-smi")));
  }
  if (!run.launch().has_gpu && !(on_bus > 0) && !reads_only_health(run.result)) return;
  node.apply(table::kNode);

  const auto note = [&](std::span<const table::Rule> settings, Component slowed, bool explains) {
    for (const table::Rule* rule : node.apply(settings)) {
      if (explains)
        run.fleet.slow_settings[{run.launch_id, slowed}][rule->evidence].insert(node.health.host);
    }
  };
  const Specs& specs = node.specs();
  const bool has_rdma = specs.rdma_ports > 0;
  const bool has_pcie_peers = on_bus > 1 && !specs.has_nvswitch && !specs.over_c2c;
  // A virtual machine needs ACS and the IOMMU, and so does a Grace CPU.
  const bool may_choose = node.latest("virtual") == 0 && !specs.over_c2c;
  if (has_rdma) note(table::kRdmaSettings, Component::network, true);
  if (has_rdma && may_choose) note(table::kPeerSettings, Component::network, true);
  if (has_pcie_peers && may_choose) note(table::kPeerSettings, Component::gpu_links, true);
  if (on_bus > 1) note(table::kSharedMemorySettings, Component::gpu_links, has_pcie_peers);
  if (!specs.nvlink_domain.empty())
    note(table::kDomainSettings, Component::gpu_links, run.host_count() > 1);
}

const table::Rule* rule_for_event(const std::string& key) {
  const auto* rule = std::ranges::find(table::kEvents, key, &table::Rule::key);
  return rule == table::kEvents.end() ? nullptr : rule;
}

void check_xids_in_run(const HealthReport& gpu) {
  const std::string xids = gpu.fact("xids");
  for (const std::string_view number : split(xids, ',')) {
    const std::string xid = fmt::format("Xid {}", trim(number));
    if (const table::Rule* rule = rule_for_event(xid)) {
      gpu.add(rule->action, xid, fmt::format("{} during the run: {}", xid, rule->evidence));
    } else if (!trim(number).empty()) {
      gpu.add(Action::none, "Xid", xid + " during the run");
    }
  }
}

// A reset need not leave a line in the log, so an event is a fault only while it is recent. A GPU
// has had its reset if it asked for one, with Xid 154, and asks no longer.
void check_event(const HealthReport& event, const HealthReports& all, const HealthReports& gpus) {
  const std::string source = event.fact("source");
  const table::Rule* rule =
      rule_for_event(source + " " + fact_or(event.health.facts, "severity", event.fact("code")));
  if (rule == nullptr) return;
  const auto is_same = [&](const auto& any) { return any.health.name == event.health.name; };
  const auto asked = [&](const HealthReport& any) {
    constexpr double kSecondsApart = 2;  // ages are rounded
    return source == "Xid" && is_same(any) && any.fact("code") == "154" &&
           any.latest("age_s") <= event.latest("age_s") + kSecondsApart;
  };
  const auto gpu = std::ranges::find_if(gpus, is_same);
  const bool was_reset =
      gpu != gpus.end() && gpu->latest("recovery_action") == 0 && std::ranges::any_of(all, asked);
  // A GPU that fell off the bus is no job's.
  const bool is_of_another_job =
      source == "Xid" && event.fact("code") != "79" && gpu == gpus.end() && !gpus.empty();
  const double age = event.latest("age_s");
  const bool is_over = age > kPolicy.recent_event_seconds || was_reset || is_of_another_job;
  (gpu == gpus.end() ? event : *gpu)
      .add(is_over ? Action::none : rule->action, rule->problem,
           fmt::format("the kernel log has {} {} on {}{}: {}", source, event.fact("code"),
                       event.health.name, age >= 0 ? fmt::format(", {:.0f} min ago", age / 60) : "",
                       rule->evidence));
}

void keep_error_counts(const HealthReport& entry) {
  RunReport& run = entry.run;
  if (!run.launch().seconds || entry.fact("run") == "earlier") return;
  auto& runs = run.fleet.error_counts[{run.at(entry.participant).hardware, entry.health.name}];
  const auto ends_of = [&](const table::Rule& rule) {
    return std::pair(figure_or(entry.health.before, rule.key, NAN), entry.latest(rule.key));
  };
  runs[*run.launch().seconds] = {entry.participant, transformed(table::kBetweenRuns, ends_of)};
  if (runs.size() > 2) runs.erase(runs.begin());
}

void check_host(std::map<std::string, HealthReports>& of_kind) {
  const double seconds = of_kind["node"].empty() ? 0 : of_kind["node"][0].growth("uptime_s");
  for (HealthReport& node : of_kind["node"]) check_node(node);
  for (const auto& [kind, check] : {std::pair{"gpu", &check_gpu}, {"port", &check_port}}) {
    for (HealthReport& device : of_kind[kind]) {
      device.seconds = std::fmax(seconds, 0);
      check(device, of_kind[kind]);
      check_xids_in_run(device);
      keep_error_counts(device);
    }
  }
  for (const HealthReport& event : of_kind["event"])
    check_event(event, of_kind["event"], of_kind["gpu"]);
}

}  // namespace

void check_health(RunReport& run) {
  // By host and part of a resumed run, and then by kind.
  std::map<std::string, std::map<std::string, HealthReports>> hosts;
  std::set<Id> read;  // GPUs, by slot
  for (const Health& health : run.result.health) {
    const bool is_gpu = health.kind == "gpu";
    Id own = is_gpu ? run.rank(health.rank.value_or(-1)) : run.host(health.host);
    if (own == kNoId && !is_gpu) own = run.launch().job;
    // The ports that manage NVSwitches are judged through the fabric's state on each GPU.
    if (own == kNoId || fact_or(health.facts, "role") == "management") continue;
    hosts[health.host + fact_or(health.facts, "run")][health.kind].push_back({health, own, run});
    if (is_gpu) read.insert(run.at(own).slot);
  }
  for (const Id gpu : run.ranks()) {
    const Place& place = run.place(gpu);
    const bool has_siblings = !hosts[place.host]["gpu"].empty();
    const bool is_expected = place.is_gpu() && (has_siblings || reads_only_health(run.result));
    if (!is_expected || read.contains(run.at(gpu).slot)) continue;
    const std::string text = fmt::format("the health of {} could not be read", place.label());
    run.report(gpu, gap(has_siblings ? text + ", unlike its siblings'" : text, {}, "health"));
  }
  for (auto& [host, of_kind] : hosts) check_host(of_kind);
}

void check_counts_between_runs(const Fleet& fleet, Assessment& assessment) {
  for (const auto& [device, runs] : fleet.error_counts) {
    const auto& [then, earlier] = *runs.begin();
    const auto& [now, later] = *runs.rbegin();
    const Place& place = fleet.table.participants[later.participant].place;
    for (std::size_t i = 0; now > then && i < table::kBetweenRuns.size(); ++i) {
      const table::Rule& rule = table::kBetweenRuns.at(i);
      const double growth = later.ends[i].first - earlier.ends[i].second;
      if (!(growth > 0)) continue;
      const auto seconds = static_cast<double>(now - then);
      const bool storms = is_storm(growth, seconds, rule);
      assessment.add(
          {.severity = storms ? Severity::fault : Severity::warning,
           .place = place,
           .problem = std::string(rule.problem),
           .action = storms ? rule.action : Action::none,
           .basis = storms ? Basis::health : Basis::none,
           .evidence = fmt::format("{}{}: {} since the previous result: {}", place.label(),
                                   place.is_gpu() ? "" : ": port " + device.second, rule.evidence,
                                   count_and_rate(growth, storms ? seconds : 0))});
    }
  }
}

// Among siblings, a setting explains only a whole host, and only if not every host has it.
std::string settings_behind(const Place& place, Id launch, Component component, Basis basis,
                            const Fleet& fleet) {
  const auto found = fleet.slow_settings.find({launch, component});
  const bool is_one_part =
      place.is_gpu() || place.kind == Place::Kind::link || place.kind == Place::Kind::port;
  if (found == fleet.slow_settings.end() || (basis == Basis::siblings && is_one_part)) return {};
  const std::vector<std::string> slow = place.nodes();
  std::vector<std::string> texts;
  for (const auto& [text, hosts] : found->second) {
    const bool is_everywhere = basis == Basis::siblings && hosts.size() == fleet.inventory.size();
    if (!is_everywhere && std::ranges::find_first_of(slow, hosts) != slow.end())
      texts.emplace_back(text);
  }
  return join(texts, ", ");
}

}  // namespace assay
