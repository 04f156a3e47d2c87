// Rules on how GPUs reach each other, whatever the speed.

#include "support/core/collectives/link_matrix.h"
#include "support/core/collectives/nccl_log.h"
#include "support/judge/rules/rules.h"

namespace assay {
namespace {

bool lists(const std::string& transports, std::string_view name) {
  return std::ranges::count(split(transports, ','), name, trim) > 0;
}

// Why the data should have gone another way, or "".
std::string detour(const std::string& transport, Component component, const RunView& run) {
  const auto all = [&](const auto& has) {
    return std::ranges::all_of(run.ranks(), [&](Id rank) { return has(run.at(rank).specs); });
  };
  const bool has_nvlink = all([](const Specs& specs) {
    return specs.has_nvswitch || (specs.has_nvlink && specs.is_fully_wired());
  });
  if (has_nvlink &&
      (lists(transport, "SHM") || (component == Component::gpu_links && uses_network(transport))))
    return fmt::format("NCCL used {} between GPUs that NVLink connects", transport);
  if (component == Component::network && lists(transport, "Socket") &&
      all([](const Specs& specs) { return specs.rdma_ports > 0; }))
    return "NCCL used sockets, although every host has an active RDMA port";
  return {};
}

// Through a switch every pair has access. In a symmetric host, every GPU has as many peers.
std::vector<std::pair<int, int>> pairs_without_access(const LinkMatrix& matrix,
                                                      const RunView& run) {
  const auto gpu = [&](std::size_t local) { return run.rank(matrix.ranks[local]->rank); };
  const Wiring wiring = run.wiring_of(gpu(0));
  const std::size_t size = matrix.ranks.size();
  std::vector<double> peers(size);
  for (std::size_t cell = 0; cell < size * size; ++cell)
    peers[cell / size] += matrix.cells[cell] != nullptr ? 1 : 0;
  const double usual = wiring == Wiring::uniform ? static_cast<double>(size) : median(peers);
  std::vector<std::pair<int, int>> pairs;
  for (std::size_t a = 0; wiring != Wiring::unknown && a < size; ++a) {
    for (std::size_t b = a + 1; b < size; ++b) {
      const bool is_absent = matrix.at(a, b) == nullptr && matrix.at(b, a) == nullptr &&
                             run.at(gpu(a)).slot != run.at(gpu(b)).slot;
      const bool is_cut_off = std::min(peers[a], peers[b]) == 0;
      if (is_absent && (is_cut_off || std::max(peers[a], peers[b]) < usual))
        pairs.emplace_back(matrix.ranks[a]->rank, matrix.ranks[b]->rank);
    }
  }
  return pairs;
}

// A domain is the rack's UUID, a dot, and the number of a partition of the rack.
std::string rack_of(const std::string& domain) { return domain.substr(0, domain.rfind('.')); }

// A job's only host in a rack is sound.
std::vector<Id> ranks_outside_their_domain(const RunView& run) {
  std::map<std::string, std::set<Id>> nodes_in;
  for (const Id rank : run.ranks())
    nodes_in[run.domain_of(rank)].insert(run.at(rank).nodes.front());
  nodes_in.erase("");
  std::erase_if(nodes_in, [](const auto& domain) { return domain.second.size() < 2; });
  std::set<Id> members;
  std::set<std::string> racks;
  for (const auto& [domain, nodes] : nodes_in) {
    members.insert(nodes.begin(), nodes.end());
    racks.insert(rack_of(domain));
  }
  return filtered(run.ranks(), [&](Id rank) {
    const std::string& domain = run.domain_of(rank);
    return 2 * members.size() >= run.host_count() &&
           (domain.empty() || (!nodes_in.contains(domain) && racks.contains(rack_of(domain))));
  });
}

}  // namespace

void check_transport(RunReport& run) {
  if (run.launch().shares_gpus) return;
  if (fact_or(run.result.environment, "nccl_gpudirect") == "off" &&
      !lists(fact_or(run.result.environment, "nccl_transport"), "Socket"))
    run.report(run.launch().job, warning(run.file + ": GPUDirect is off", {}, "GPUDirect"));
  std::vector<std::string> settings;
  for (const char* key :
       {"NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL", "NCCL_MNNVL_ENABLE", "NCCL_IB_DISABLE", "NCCL_NET"}) {
    if (run.result.environment.contains(key))
      settings.push_back(fmt::format("{}={}", key, run.result.environment.at(key)));
  }
  for (const CaseRows& rows : run.cases) {
    const Row& row = *rows.rows.front();
    if (!row.details.contains("nccl_transport")) continue;
    const Component component = component_of(row, run);
    if (component != Component::gpu_links && component != Component::network) continue;
    const std::string evidence = detour(row.details.at("nccl_transport"), component, run);
    if (evidence.empty()) continue;
    run.report(run.launch().job, {.problem = "slow transport",
                                  .component = node_component(component),
                                  .action = Action::reconfigure,
                                  .basis = Basis::transport,
                                  .name = row.run_name,
                                  .evidence = evidence,
                                  .cause = join(settings, ", ")});
  }
}

// A pair without peer access has no time that could be slow.
void check_peer_access(RunReport& run) {
  for (const CaseRows& rows : run.cases) {
    const Row& row = *rows.rows.front();
    if (!is_link_matrix(row) || row.description->component != Component::gpu_links) continue;
    for (const LinkMatrix& matrix : link_matrices(row, run.result.ranks)) {
      const std::vector<std::pair<int, int>> pairs = pairs_without_access(matrix, run);
      if (pairs.empty()) continue;
      const auto [a, b] = pairs.front();
      const std::optional<int> rank = common_rank(pairs);
      const std::string who = rank ? fmt::format("rank {} on {} has", *rank, matrix.host)
                                   : fmt::format("ranks {} and {} on {} have", a, b, matrix.host);
      Finding finding{.problem = "no peer access",
                      .component = NodeComponent::gpu_links,
                      .basis = Basis::groups,
                      .name = row.run_name,
                      .evidence = who + " no peer access, though the others have"};
      if (!rank) finding.place = run.table.place_of({run.rank(a), run.rank(b)});
      run.report(run.rank(rank.value_or(a)), finding);
    }
  }
}

// Times do not show this: such a GPU reaches the others over the network, as fast as a sound one of
// another rack does.
void check_nvlink_domains(RunReport& run) {
  const auto between_hosts = std::ranges::find_if(run.cases, [](const CaseRows& rows) {
    return rows.rows.front()->description->component == Component::network;
  });
  if (between_hosts == run.cases.end()) return;
  const auto host_of = [&](Id rank) { return run.place(rank).host; };
  for (const auto& [host, ranks] : grouped_by(ranks_outside_their_domain(run), host_of)) {
    const bool is_whole_host = std::ssize(ranks) == run.at(ranks.front()).specs.ranks_on_host;
    for (const Id outside : is_whole_host ? std::vector{run.host(host)} : ranks) {
      run.report(
          outside,
          {.problem = "outside its NVLink domain",
           .component = NodeComponent::gpu_links,
           .action = Action::reconfigure,
           .basis = Basis::groups,
           .name = between_hosts->rows.front()->run_name,
           .evidence = run.place(outside).label() +
                       " is outside the NVLink domain that other hosts share, so its traffic "
                       "takes the network: check Fabric in nvidia-smi -q, and the IMEX service"});
    }
  }
}

// The run timed these again before it recorded them, and may have kept only aggregates.
void keep_recorded_suspects(RunReport& run) {
  for (const Suspect& suspect : run.result.suspects) {
    Id where = suspect.ranks.size() == 1 ? run.rank(suspect.ranks[0]) : run.group(suspect.ranks);
    if (suspect.kind == Suspect::Kind::host || where == kNoId) where = run.host(suspect.host);
    if (where == kNoId) where = run.launch().job;
    Place place = run.place(where);
    if (suspect.kind == Suspect::Kind::link && suspect.ranks.size() == 2)
      place.kind = Place::Kind::link;

    const auto is_twin = [&](const Finding& other) {
      return other.basis == Basis::groups && other.name == suspect.name &&
             other.place->file == run.file && other.place->label() == place.label();
    };
    if (std::ranges::any_of(run.fleet.findings.all, is_twin)) continue;
    const auto row = std::ranges::find(run.result.rows, suspect.name, &Row::run_name);
    NodeComponent component =
        place.spans_hosts() ? NodeComponent::network : NodeComponent::gpu_links;
    if (row != run.result.rows.end()) component = node_component(component_of(*row, run));
    run.report(where, {.place = place,
                       .problem = fmt::format("slow {}", words_for(component)),
                       .component = component,
                       .action = place.spans_hosts() ? Action::retest : Action::drain,
                       .basis = Basis::groups,
                       .name = suspect.name,
                       .evidence = suspect.reason,
                       .is_symptom = true,
                       .is_recorded = true});
  }
}

}  // namespace assay
