#include "support/judge/run_view.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/judge/changes/environment.h"
#include "support/judge/latest.h"

namespace assay {
namespace {

std::string commit_of(const Result& result) {
  for (const char* key : {"project_commit", "commit"}) {
    std::string commit = fact_or(result.environment, key, fact_or(result.context.facts, key));
    if (!commit.empty() && commit != "unknown") return commit;
  }
  return {};
}

std::string tuning_of(const Result& result) {
  std::vector<std::string> settings;
  for (const char* key : {"NCCL_ALGO", "NCCL_PROTO", "NCCL_P2P_LEVEL", "NCCL_MAX_CTAS",
                          "NCCL_MAX_NCHANNELS", "NCCL_NET_GDR_LEVEL"}) {
    const std::string value = fact_or(result.environment, key);
    if (!value.empty()) settings.push_back(fmt::format("{}={}", key, value));
  }
  if (fact_or(result.environment, "nccl_gpudirect") == "off")
    settings.emplace_back("GPUDirect is off (load nvidia_peermem, and check NCCL_NET_GDR_LEVEL)");
  return join(settings, ", ");
}

// A stock Google Benchmark program does not name its CPU, but the caches tell models apart.
std::string hardware_of(const Result& result) {
  if (result.rows.empty()) return {};
  if (result.ranks.empty()) {
    const std::string caches = caches_of(result.context);
    return counted(static_cast<std::size_t>(result.context.num_cpus), "CPU") +
           (caches.empty() ? "" : " with " + caches);
  }
  const auto models = distinct(result.ranks, [](const RankInfo& rank) {
    return fact_or(rank.facts, "device_name", fact_or(rank.facts, "cpu", "no GPU"));
  });
  return fmt::format("{} on {}", counted(result.ranks.size(), "rank"), join(models, " and "));
}

Launch launch_of(const std::string& file, const Result& result) {
  Launch launch{.file = file,
                .date = fact_or(result.context.facts, "date"),
                .seconds = date_of(result),
                .commit = commit_of(result),
                .hardware = hardware_of(result),
                .drill = result.drill,
                .tuning = tuning_of(result),
                .warnings = result.warnings,
                .absent_back_ends = filtered(result.unavailable, &Skipped::is_back_end),
                .has_gpu = std::ranges::any_of(
                    result.ranks, [](const RankInfo& rank) { return rank.device.has_value(); }),
                .is_checked = result.checked,
                .is_imported = result.context.facts.contains("imported_from"),
                .is_timed = !result.timings_meaningless};
  launch.is_unvalidated = !result.checked && !launch.is_imported && !result.ranks.empty();
  if (!result.complete) {
    launch.unfinished =
        "is incomplete: " + (result.stopped.empty() ? "the run did not finish" : result.stopped);
  } else if (result.rows.empty() && result.failures.empty() && !reads_only_health(result)) {
    launch.unfinished = "holds no measurement";
  }
  return launch;
}

// What most ranks have, so that one bad node lowers nobody's floor. 0 if any does not say.
Specs usual_specs(const std::vector<Id>& ranks, const Observations& table) {
  Specs usual = table.participants[ranks.front()].specs;
  for (float Specs::* field : {&Specs::pcie_generation, &Specs::pcie_width, &Specs::nvlink_gbps,
                               &Specs::rdma_ports, &Specs::rdma_gbits}) {
    auto values = transformed(ranks, [&](Id id) { return table.participants[id].specs.*field; });
    std::ranges::sort(values);
    usual.*field = values.front() > 0 ? values[values.size() / 2] : 0;
  }
  return usual;
}

// Every baseboard gives its GPUs all their lanes. A card's slot may have fewer.
bool is_on_baseboard(const Participant& gpu) {
  const std::string& model = gpu.place.model;
  return gpu.specs.has_nvswitch || gpu.specs.is_fully_wired() || model.ends_with("H200") ||
         contains_any(model, {"SXM", "HBM3"});
}

// How many GPUs may copy over this one's uplink without the run knowing.
double uplink_users(const Participant& gpu) {
  const Specs& specs = gpu.specs;
  if (is_gpu_slice(gpu.place.model)) return kPolicy.shared_uplink_slowdown;
  if (!specs.has_part_of_host()) return 1;
  return specs.gpus_on_uplink > 0 ? specs.gpus_on_uplink : kPolicy.shared_uplink_slowdown;
}

}  // namespace

std::optional<std::int64_t> date_of(const Result& result) {
  const std::string date = fact_or(result.context.facts, "date");
  for (const char* format : {"%FT%T%z", "%FT%T", "%F %T", "%F"}) {
    std::tm parts{};
    if (strptime(date.c_str(), format, &parts) == nullptr) continue;
    const std::int64_t offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
  }
  return std::nullopt;
}

RunView::RunView(const std::string& path, const Result& whole, Observations& into, Latest* later)
    : file(path),
      result(whole),
      table(into),
      latest(later),
      launch_id(static_cast<Id>(into.launches.size())),
      cases(rows_by_case(whole)) {
  table.launches.push_back(launch_of(file, result));
  const std::vector<RankInfo> lone{{0, fact_or(result.context.facts, "host_name")}};
  for (const RankInfo& rank : result.ranks.empty() ? lone : result.ranks) {
    const Id id = in_order_.emplace_back(add_rank(rank));
    by_number_.emplace(rank.rank, id);
    table.participants[id].local = static_cast<int>(hosts_[rank.host].size());
    hosts_[rank.host].push_back(id);
  }
  count_neighbours();
  expect_from_wiring();
  table.launches.back().job = add_together(Place::Kind::job, in_order_);
}

Id RunView::add_rank(const RankInfo& rank) {
  Place place = place_of(rank, file);
  std::string own = is_gpu_slice(place.model) && !place.uuid.empty() ? place.uuid : place.gpu_key();
  if (!rank.device) own = fmt::format("rank {}", hosts_[rank.host].size());
  const Id hardware = table.number_for(
      place.uuid.empty() ? fmt::format("in\n{}\n{}\n{}", rank.host, own, place.model) : place.uuid);
  const Id slot = table.number_for(fmt::format("slot\n{}\n{}", place.nodes().front(), own));
  const std::string ordinal = rank.device ? std::to_string(*rank.device) : own;
  const auto position =
      static_cast<Id>(std::hash<std::string>()(place.bus_id.empty() ? ordinal : place.gpu_key()));
  const std::string cpu = fact_or(rank.facts, "cpu");
  const Id node = table.number_for("node\n" + place.nodes().front());
  table.participants.push_back({std::move(place), launch_id, hardware, slot, position,
                                std::vector{node}, 0, specs_of(rank),
                                cpu.empty() ? 0 : std::hash<std::string>()(cpu)});
  return static_cast<Id>(table.participants.size() - 1);
}

void RunView::count_neighbours() {
  std::map<std::pair<Id, Id>, int> on_gpu;
  std::map<std::pair<Id, std::string>, int> on_nic;
  for (const Id id : in_order_) ++on_gpu[{at(id).slot, at(id).hardware}];
  for (const Id id : in_order_) ++on_nic[{at(id).nodes.front(), at(id).place.name}];
  for (const Id id : in_order_) {
    Participant& own = table.participants[id];
    own.specs.ranks_on_host = static_cast<int>(hosts_[own.place.host].size());
    own.specs.ranks_on_gpu = on_gpu[{own.slot, own.hardware}];
    if (!own.place.name.empty()) own.specs.ranks_on_nic = on_nic[{own.nodes[0], own.place.name}];
    own.specs.has_health = !result.health.empty();
    table.launches.back().shares_gpus |= own.specs.ranks_on_gpu > 1;
  }
  for (const Health& health : result.health) {
    const auto figure = [&](std::string_view key) {
      return std::clamp(figure_or_zero(health.before, key), 0.0, 1e6);
    };
    if (health.kind == "node" && hosts_.contains(health.host)) {
      for (const Id id : hosts_[health.host])
        table.participants[id].specs.gpus_on_bus = static_cast<int>(figure("gpus_on_bus"));
    } else if (const Id id = rank(health.rank.value_or(-1)); id != kNoId) {
      const auto last = [&](std::string_view key) {
        return static_cast<float>(figure_or(health.after, key, figure_or(health.before, key, NAN)));
      };
      Participant& gpu = table.participants[id];
      gpu.specs.default_power_limit_w = static_cast<float>(figure("default_power_limit_w"));
      gpu.health.hottest_c = std::fmax(gpu.health.hottest_c, last("temperature_c"));
      const float rows = last("remapped_rows_corrected") + last("remapped_rows_uncorrected");
      gpu.health.remapped_rows = std::fmax(gpu.health.remapped_rows, rows);
    }
  }
}

Id RunView::add_together(Place::Kind kind, const std::vector<Id>& ranks) {
  Participant whole{.place = {.kind = kind, .model = at(ranks.front()).place.model, .file = file},
                    .launch = launch_id,
                    .specs = usual_specs(ranks, table),
                    .cpu = at(ranks.front()).cpu};
  whole.place.set_hosts(transformed(ranks, [&](Id id) { return place(id).host; }));
  whole.place.ranks = transformed(ranks, [&](Id id) { return place(id).rank.value_or(0); });
  whole.nodes = distinct(ranks, [&](Id id) { return at(id).nodes.front(); });
  const auto number_for = [&](const std::string& what, const std::vector<Id>& ids) {
    std::size_t sum = 0;
    for (const Id id : ids) sum += table.fingerprint(id);
    return table.number_for(fmt::format("{} {}", what, sum));
  };
  const std::vector<Id> parts = distinct(ranks, [&](Id id) { return at(id).hardware; });
  whole.slot = whole.nodes.size() == 1 ? whole.nodes.front() : number_for("nodes", whole.nodes);
  whole.hardware = number_for(result.ranks.empty() ? launch().hardware : "ranks", parts);
  if (kind == Place::Kind::host) {
    const auto first = std::ranges::find(result.ranks, whole.place.host, &RankInfo::host);
    whole.place.model = first == result.ranks.end() ? "" : fact_or(first->facts, "cpu");
    whole.hardware = table.number_for("host\n" + whole.place.host + '\n' + whole.place.model);
  }
  table.participants.push_back(std::move(whole));
  return static_cast<Id>(table.participants.size() - 1);
}

Id RunView::rank(int number) const {
  return by_number_.contains(number) ? by_number_.at(number) : kNoId;
}

std::vector<Id> RunView::ranks(const std::vector<int>& numbers) const {
  const std::vector<Id> ids = transformed(numbers, [&](int number) { return rank(number); });
  return contains(ids, kNoId) ? std::vector<Id>{} : ids;
}

Id RunView::host(const std::string& name) {
  if (!hosts_.contains(name)) return kNoId;
  return remembered(host_ids_, name, [&] { return add_together(Place::Kind::host, hosts_[name]); });
}

Id RunView::group(const std::vector<int>& numbers) {
  const std::vector<Id> ids = ranks(numbers);
  if (ids.empty()) return kNoId;
  return remembered(groups_, numbers, [&] { return add_together(Place::Kind::job, ids); });
}

// A log's row names its GPU by the ordinal alone.
Id RunView::imported_gpu(const Row& row) {
  const std::string host = fact_or(row.details, "host");
  for (const Id id : in_order_) {
    if (place(id).device == row.device && (host.empty() || place(id).host == host)) return id;
  }
  const Place& first = place(in_order_.front());
  const Attributes facts{{"device_name", first.is_gpu() ? first.model : ""}};
  return remembered(imported_, std::pair(host, row.device.value()), [&] {
    return add_rank({first.rank.value_or(0), host.empty() ? first.host : host, row.device, facts});
  });
}

// A case that ranks run together is read again as a job.
bool RunView::is_outdated(Id case_id, Id participant) const {
  return latest != nullptr && (latest->is_outdated(case_id, at(participant)) ||
                               (case_id != Latest::kHealth && latest->is_outdated(case_id, job())));
}

Medium RunView::medium_between(const std::vector<Id>& ranks) const {
  const Id first = ranks.front();
  const auto all = [&](const auto& same) { return std::ranges::all_of(ranks, same); };
  if (all([&](Id id) { return at(id).nodes == at(first).nodes; })) return Medium::host;
  if (!domain_of(first).empty() && all([&](Id id) { return domain_of(id) == domain_of(first); }))
    return Medium::nvlink_domain;
  return all([&](Id id) { return at(id).local == at(first).local; }) ? Medium::rail
                                                                     : Medium::across_rails;
}

Component RunView::component_between(const std::vector<Id>& ranks, Component described,
                                     Component in_a_host) const {
  if (described != Component::network && described != Component::gpu_links) return described;
  const Medium medium = medium_between(ranks);
  const bool over_nvlink = medium == Medium::nvlink_domain && in_a_host == Component::gpu_links;
  return medium == Medium::host || over_nvlink ? in_a_host : Component::network;
}

// A job with part of a node may have one GPU alone on its socket, or without its bridge.
Wiring RunView::wiring_of(Id rank) const {
  const Participant& own = at(rank);
  const Specs& specs = own.specs;
  const auto switched = [&](Id id) { return at(id).specs.has_nvswitch; };
  if (specs.ranks_on_gpu == specs.ranks_on_host && own.place.is_gpu()) return Wiring::uniform;
  if (std::ranges::any_of(hosts_.at(own.place.host), switched)) return Wiring::uniform;
  const int gpus = specs.ranks_on_host / specs.ranks_on_gpu;
  const bool is_whole = std::cmp_greater_equal(gpus, kPolicy.whole_board) && gpus % 2 == 0 &&
                        gpus >= specs.gpus_on_bus;
  return is_whole ? Wiring::symmetric : Wiring::unknown;
}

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
