#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <set>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "support/judge/trials.h"

namespace assay {
namespace {

using Trials = std::vector<const Trial*>;

// Hosts come before GPUs, so that a host with one rank is named as a host.
enum class Element { host, gpu, sender, receiver };

// A bad port slows only the paths that leave the host, and a bad NVLink only those that stay. So an
// element is a candidate once for each medium. A slow GPU slows them all, which is Medium::none.
struct Candidate {
  Element element;
  Medium medium;
  Id launch;
  Id id;  // a participant or a node

  // Its pairs may all cross the same uplinks, so it takes a larger loss, and drains no node.
  bool is_one_way_port() const {
    return medium != Medium::host && (element == Element::sender || element == Element::receiver);
  }
  auto operator<=>(const Candidate&) const = default;
};

bool is_over_its_floor(const Trial* trial) {
  return trial->with_others.excess.value > trial->with_others.excess.floor;
}

Lag lag_of(const Trial* trial) {
  const Excess& excess = trial->with_others.excess;
  const double floor = std::max(excess.floor, Excess::kRounding);
  return {excess.value / floor, trial->detour / floor};
}

// Puts the median trial first.
Culprit culprit_of(Place place, Trials trials, Test Trial::* test) {
  const auto middle = trials.begin() + std::ssize(trials) / 2;
  std::ranges::nth_element(trials, middle, {},
                           [&](const Trial* trial) { return (trial->*test).excess.overshoot(); });
  std::iter_swap(trials.begin(), middle);
  Culprit culprit{std::move(place), std::move(trials)};
  culprit.test = &(culprit.trials.front()->*test);
  culprit.is_confirmed = culprit.trials.size() > 1 || culprit.trials[0]->observation->is_repeated;
  return culprit;
}

class Attribution {
 public:
  explicit Attribution(const Observations& table) : table_(table) {}

  std::vector<Culprit> run(const std::vector<Trial>& trials) {
    const auto is_suspicious = [](const Trial& trial) {
      return trial.alone.is_slow() || is_over_its_floor(&trial);
    };
    if (std::ranges::none_of(trials, is_suspicious)) return {};
    std::map<std::tuple<const Cohort*, Id, Id>, Trials> lone_figures;
    std::map<const FabricFault*, Trials> of_fabric;
    Trials paths;
    for (const Trial& trial : trials) {
      if (trial.fabric_fault != nullptr) of_fabric[trial.fabric_fault].push_back(&trial);
      const Participant& own = first_end(trial);
      if (trial.observation->partner != kNoId || own.nodes.size() > 1) {
        if (trial.alone.basis != Basis::none) paths.push_back(&trial);
      } else {
        lone_figures[{trial.cohort, own.slot, own.hardware}].push_back(&trial);
      }
    }
    for (const auto& [hardware, runs] : lone_figures) blame_lone_figure(runs);
    blame_elements(paths);
    for (const Trial& trial : trials) {
      auto slow = of_fabric.extract(trial.fabric_fault);
      if (slow.empty()) continue;
      explained_.insert(slow.mapped().begin(), slow.mapped().end());
      culprits_.push_back(culprit_of(slow.key()->place, slow.mapped(), &Trial::alone));
      culprits_.back().summary = slow.key()->summary;
      culprits_.back().is_uncertain = culprits_.back().is_fabric = true;
    }
    blame_the_rest(paths);
    return std::move(culprits_);
  }

 private:
  const Participant& first_end(const Trial& trial) const { return table_.at(*trial.observation); }

  std::vector<const Participant*> ends_of(const Trial& trial) const {
    const Id partner = trial.observation->partner;
    if (partner == kNoId) return {&first_end(trial)};
    return {&first_end(trial), &table_.participants[partner]};
  }

  std::set<Id> nodes_of(const Trial& trial) const {
    std::set<Id> nodes;
    for (const Participant* end : ends_of(trial))
      nodes.insert(end->nodes.begin(), end->nodes.end());
    return nodes;
  }

  // Its slowest launch counts, so that a fault that comes and goes is seen.
  void blame_lone_figure(const Trials& all) {
    Trials runs = filtered(all, [](const Trial* trial) { return trial->alone.is_slow(); });
    if (runs.empty()) return;
    std::ranges::sort(runs, std::greater{}, [](const Trial* own) { return own->alone.time_ns; });
    const Trial& worst = *runs.front();
    // Equal times are one file that was given twice, and not two readings.
    const bool is_confirmed =
        worst.observation->is_repeated || worst.alone.time_ns != runs.back()->alone.time_ns;
    culprits_.push_back({first_end(worst).place, runs, &worst.alone, "", all.size(), is_confirmed});
  }

  void add_candidates(const Trial* trial, std::map<Candidate, Trials>& candidates) const {
    const Cohort& cohort = *trial->cohort;
    const Observation& path = *trial->observation;
    const Id launch = path.partner == kNoId ? 0 : first_end(*trial).launch;
    const auto add = [&](Element element, Medium medium, Id id) {
      candidates[{element, medium, launch, id}].push_back(trial);
    };
    for (const Id node : nodes_of(*trial)) add(Element::host, cohort.medium, node);
    if (path.partner == kNoId) return;
    for (const Id end : {path.participant, path.partner}) {
      add(Element::gpu, cohort.medium, end);
      add(Element::gpu, Medium::none, end);
    }
    if (!cohort.is_directed && !table_.cases[cohort.case_id].port_use) return;
    add(Element::sender, cohort.medium, path.participant);
    add(Element::receiver, cohort.medium, path.partner);
  }

  // Its slow paths are one figure, whose noise falls with their number.
  bool explains(const Candidate& candidate, const Trials& trials) const {
    if (trials.size() < 2) return false;
    Logs overshoots;
    for (const Trial* trial : trials) {
      Excess excess = trial->with_others.excess;
      if (trial->with_others.basis == Basis::none) return false;
      excess.noise /= std::sqrt(static_cast<double>(trials.size()));
      if (candidate.is_one_way_port()) excess.floor *= 2;
      overshoots.push_back(excess.overshoot());
    }
    if (lower_median(overshoots) <= 0) return false;
    if (candidate.element != Element::host || candidate.medium == Medium::host) return true;

    // Nothing tells a host from another that is in all of the same paths.
    std::set<Id> common = nodes_of(*trials.front());
    for (const Trial* trial : trials) {
      const std::set<Id> own = nodes_of(*trial);
      std::erase_if(common, [&](Id node) { return !own.contains(node); });
    }
    return common.size() == 1;
  }

  // Again and again takes the candidate that explains most.
  void blame_elements(const Trials& paths) {
    if (std::ranges::none_of(paths, is_over_its_floor)) return;
    std::map<Candidate, Trials> candidates;
    for (const Trial* trial : paths) add_candidates(trial, candidates);

    std::priority_queue<std::pair<std::size_t, std::ptrdiff_t>> queue;  // ties go to the first
    const auto all = filtered(candidates, [](const auto& entry) {
      return std::ranges::any_of(entry.second, is_over_its_floor);
    });
    for (std::ptrdiff_t i = 0; i < std::ssize(all); ++i) queue.emplace(all[i].second.size(), -i);
    while (!queue.empty()) {
      const auto [size, order] = queue.top();
      queue.pop();
      const auto& [candidate, own] = all[-order];
      const Trials open =
          filtered(own, [&](const Trial* any) { return !explained_.contains(any); });
      if (open.size() < size) {
        queue.emplace(open.size(), order);
      } else if (const Trials slow = slow_paths_among(open, lag_of); explains(candidate, slow)) {
        explained_.insert(slow.begin(), slow.end());
        blame(candidate, slow);
      }
    }
  }

  // A host of a job that spans several.
  Place host_of(const Participant& job, Id node) const {
    Place host{.kind = Place::Kind::host, .model = job.place.model, .file = job.place.file};
    for (const Participant& rank : table_.participants) {
      if (rank.launch != job.launch || !rank.place.rank || rank.nodes.front() != node) continue;
      host.host = rank.place.host;
      host.ranks.push_back(*rank.place.rank);
    }
    return host;
  }

  void blame(const Candidate& candidate, const Trials& trials) {
    const bool is_host = candidate.element == Element::host;
    const Place place = is_host ? host_of(first_end(*trials.front()), candidate.id)
                                : table_.participants[candidate.id].place;
    if (!(is_host ? named_hosts_ : named_gpus_).insert(candidate.id).second) return;
    Culprit& culprit = culprits_.emplace_back(culprit_of(place, trials, &Trial::with_others));
    culprit.is_uncertain = candidate.is_one_way_port();
    const char* when = candidate.element == Element::sender ? " that it starts" : "";
    if (candidate.element == Element::receiver) when = " that the other end starts";
    const bool is_port = !place.name.empty() && trials[0]->cohort->component == Component::network;
    const std::string port = port_place(place, table_.cases[trials[0]->cohort->case_id]).name;
    const std::string part =
        is_port ? "port " + port : fmt::format("rank {}", place.rank.value_or(0));
    culprit.summary = fmt::format(
        "{} is slow in all {}{}", is_host ? "host " + place.host : part + " on " + place.host,
        counted(trials.size(), trials.front()->observation->partner == kNoId ? "job" : "pair"),
        when);
  }

  // A job's hosts that were in a fast job are cleared.
  void blame_job(const Trial& trial, const std::set<Id>& cleared) {
    const Participant& job = first_end(trial);
    Place place = job.place;
    const auto open = filtered(job.nodes, [&](Id node) { return !cleared.contains(node); });
    if (!open.empty() && open.size() < job.nodes.size())
      place.set_hosts(transformed(open, [&](Id node) { return host_of(job, node).host; }));
    culprits_.emplace_back(culprit_of(place, {&trial}, &Trial::alone)).is_uncertain = true;
  }

  void blame_link(const Trials& trials) {
    const Place link = table_.place_of(*trials.front()->observation);
    Culprit& culprit = culprits_.emplace_back(culprit_of(link, trials, &Trial::alone));
    culprit.is_uncertain = link.spans_hosts();
    culprit.summary = fmt::format("the link between ranks {} and {} on {} is slow", link.ranks[0],
                                  link.ranks[1], join(link.nodes(), " and "));
    if (trials.size() == 1 && trials.front()->cohort->is_directed) {
      culprit.summary += fmt::format(" when rank {} starts the copy",
                                     first_end(*trials[0]).place.rank.value_or(0));
    }
  }

  // Of each path, the host that is in more of them. For one slow switch, those are its own hosts.
  std::set<std::string> hosts_that_cover(const Trials& trials) const {
    std::map<std::string, std::ptrdiff_t> paths_of;
    for (const Trial* trial : trials) {
      for (const Participant* end : ends_of(*trial)) ++paths_of[end->place.host];
    }
    std::set<std::string> cover;
    for (const Trial* trial : trials) {
      const std::string& a = ends_of(*trial).front()->place.host;
      const std::string& b = ends_of(*trial).back()->place.host;
      cover.insert(paths_of[a] >= paths_of[b] ? a : b);
    }
    return cover;
  }

  void blame_fabric(const Trials& trials) {
    const std::set<std::string> cover = hosts_that_cover(trials);
    std::set<int> rails;
    std::map<int, std::string> hosts;  // by rank
    std::set<std::string> far_ends;
    for (const Trial* trial : trials) {
      for (const Participant* end : ends_of(*trial)) {
        rails.insert(end->local);
        if (!cover.contains(end->place.host) && cover.size() > 1) {
          far_ends.insert(end->place.host);
        } else {
          hosts.emplace(end->place.rank.value_or(0), end->place.host);
        }
      }
    }
    const Participant& first = first_end(*trials.front());
    Place place{.kind = Place::Kind::job, .model = first.place.model, .file = first.place.file};
    place.set_ranks(hosts);
    Culprit& culprit = culprits_.emplace_back(culprit_of(place, trials, &Trial::alone));
    culprit.is_fabric = culprit.is_uncertain = place.spans_hosts();
    if (!culprit.is_fabric) {
      culprit.summary =
          fmt::format("host {} is slow in {}", place.host, counted(trials.size(), "pair"));
      return;
    }
    std::string where = compress_host_list(place.hosts);
    if (!far_ends.empty())
      where += " and " + (far_ends.size() > cover.size()
                              ? counted(far_ends.size(), "other host")
                              : compress_host_list({far_ends.begin(), far_ends.end()}));
    if (std::ssize(rails) < first.specs.ranks_on_host)
      where += ", for local rank " + number_ranges({rails.begin(), rails.end()}) + " only";
    culprit.summary =
        fmt::format("no one host explains {} between {}, so look at the switches and cables",
                    counted(trials.size(), "slow pair"), where);
  }

  // A few slow links are named one by one. Many inside a host, or that share hosts, are one
  // finding.
  void blame_links(const Trials& trials) {
    const auto links = grouped_by(trials, [](const Trial* trial) -> std::pair<Id, Id> {
      return std::minmax(trial->observation->participant, trial->observation->partner);
    });
    std::map<Id, int> links_of;  // by node
    const bool is_inside = trials.front()->cohort->medium == Medium::host;
    bool are_apart = true;
    for (const auto& [ends, own] : links) {
      for (const Id node : nodes_of(*own.front())) are_apart &= is_inside || ++links_of[node] == 1;
    }
    if (!are_apart || links.size() > kPolicy.most_links_named) return blame_fabric(trials);
    for (const auto& [ends, own] : links) blame_link(own);
  }

  void blame_the_rest(const Trials& paths) {
    std::set<Id> cleared;
    Trials slow_jobs;
    std::map<std::pair<Id, Id>, Trials> slow_links;  // by launch, and by host if inside one
    for (const Trial* trial : paths) {
      const Observation& path = *trial->observation;
      const Participant& own = first_end(*trial);
      const bool is_job = path.partner == kNoId;
      if (is_job && !trial->alone.is_slow()) cleared.insert(own.nodes.begin(), own.nodes.end());
      if (!trial->alone.is_slow() || explained_.contains(trial)) continue;
      if (named_gpus_.contains(path.participant) || named_gpus_.contains(path.partner)) continue;
      const Id host = trial->cohort->medium == Medium::host ? own.nodes[0] : kNoId;
      (is_job ? slow_jobs : slow_links[{own.launch, host}]).push_back(trial);
    }
    for (const auto& [where, trials] : slow_links) blame_links(trials);
    for (const Trial* trial : slow_jobs) blame_job(*trial, cleared);
  }

  const Observations& table_;
  std::set<const Trial*> explained_;
  std::set<Id> named_hosts_;
  std::set<Id> named_gpus_;
  std::vector<Culprit> culprits_;
};

}  // namespace

std::vector<Culprit> attribute(const std::vector<Trial>& trials, const Observations& table) {
  return Attribution(table).run(trials);
}

}  // namespace assay
