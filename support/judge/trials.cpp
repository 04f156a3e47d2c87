#include "support/judge/trials.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/core/lists.h"
#include "support/core/statistics.h"

namespace assay {
namespace {

using Position = std::pair<Id, Id>;

struct Usual {
  double time = 0;
  double sm_clock_mhz = 0;
  std::size_t members = 0;
};

// Where wiring matters, only the same place on another host is alike.
Position position_of(const Observation& observation, const Cohort& cohort,
                     const Observations& table) {
  if (cohort.wiring == Wiring::uniform) return {kNoId, kNoId};
  const Id partner = observation.partner;
  return {table.at(observation).position,
          partner == kNoId ? kNoId : table.participants[partner].position};
}

// The GPUs of one host share its luck, so they agree more closely than those of different hosts.
Spread spread_inside_a_host(const Cohort& cohort) {
  const bool is_long_copy = cohort.component == Component::host_link &&
                            cohort.observations.front().time_ns >= kPolicy.shortest_steady_ns;
  return is_long_copy && cohort.spread == Spread::loose ? Spread::variable : cohort.spread;
}

bool runs_kernels(const Cohort& cohort) {
  return cohort.component == Component::memory || cohort.component == Component::compute;
}

bool crosses_hosts(const Cohort& cohort) {
  return cohort.kind == Place::Kind::link && cohort.medium != Medium::host;
}

void keep_closer(Test& kept, const Test& test) {
  if (kept.basis == Basis::none ||
      (!kept.is_slow() && test.excess.overshoot() > kept.excess.overshoot()))
    kept = test;
}

// A log may not name its GPU, and may give the best time where we give the mean.
const Cohort* like_cohort(const Cohort& cohort, const std::string& name,
                          const Observations& table) {
  const CaseRecord* record = table.find(name);
  if (record == nullptr) return nullptr;
  const Cohort* nearest = nullptr;
  for (const Id id : record->cohorts) {
    const Cohort& other = table.cohorts[id];
    Likeness wanted = static_cast<const Likeness&>(cohort);
    if (other == wanted) return &other;
    wanted.load = other.load;
    wanted.counter = other.counter;
    if (other.cpu == 0 || wanted.cpu == 0) wanted.cpu = other.cpu;
    if (other.power_limit_w == 0 || wanted.power_limit_w == 0)
      wanted.power_limit_w = other.power_limit_w;
    if (other.wiring == Wiring::uniform || wanted.kind != Place::Kind::gpu)
      wanted.wiring = other.wiring;
    if (other.model.empty() || cohort.model.empty()) {
      std::tie(wanted.model, wanted.kind, wanted.sharing, wanted.wiring) =
          std::tie(other.model, other.kind, other.sharing, other.wiring);
    }
    if (other == wanted) nearest = &other;
  }
  return nearest;
}

bool has_locked_clock(const Observation& own) { return own.conditions.shows({"clock_setting"}); }

std::vector<PathTime> path_times(const std::vector<Trial*>& trials, const Observations& table) {
  return transformed(trials, [&](const Trial* trial) {
    const Observation& own = *trial->observation;
    return PathTime{&table.at(own), &table.participants[own.partner], std::log(own.time_ns)};
  });
}

// If most of several nodes miss a reference that is not their siblings, none of them is to blame.
void mark_shared(std::vector<Trial>& trials, const Observations& table) {
  const auto is_slow = [](const Trial& trial) {
    return trial.alone.is_slow() || trial.with_others.is_slow();
  };
  const auto node_of = [&](const Trial* trial) { return table.at(*trial->observation).nodes[0]; };
  const std::vector<const Trial*> slow = pointers_to(trials, is_slow);
  if (2 * slow.size() <= trials.size() || distinct(slow, node_of).size() < 2) return;
  for (Trial& trial : trials)
    trial.is_shared = is_slow(trial) && trial.with_others.basis != Basis::siblings;
}

// One pair shows what a port can do. Its other pairs may share links of the fabric.
std::set<Id> ports_in_range(const Cohort& cohort, const Ranges& ranges) {
  std::set<Id> ports;
  if (!crosses_hosts(cohort) || !cohort.port.is_rated) return ports;
  for (const Observation& own : cohort.observations) {
    if (own.limit.required > 0 && ranges.excess_over(own.limit) <= 0)
      ports.insert({own.participant, own.partner});
  }
  return ports;
}

double floor_at(double threshold, Spread spread) {
  return -std::log1p(-threshold) * kPolicy.floor_multiple(spread);
}

// By cohort. However much siblings differ, one that is far beyond its floor is reported.
std::vector<double> noise_among_siblings(const Observations& table, double threshold) {
  std::map<std::pair<Spread, Component>, Noise> noises;
  std::vector<std::pair<const Noise*, std::size_t>> numbers;
  std::size_t figures = 0;
  for (const Cohort& cohort : table.cohorts) {
    std::map<Position, Logs> by_position;
    for (const Observation& own : cohort.observations) {
      if (!cohort.cached)
        by_position[position_of(own, cohort, table)].push_back(std::log(own.time_ns));
    }
    const Noise guess(kPolicy.noise_of(cohort.spread), true);
    Noise& noise = noises.try_emplace({cohort.spread, cohort.component}, guess).first->second;
    const auto groups = transformed(by_position, [](const auto& entry) { return entry.second; });
    numbers.emplace_back(&noise,
                         noise.add(groups, floor_at(threshold, spread_inside_a_host(cohort))));
    figures += cohort.observations.size();
  }
  for (auto& [kind, noise] : noises) noise.fit();
  return transformed(table.cohorts, [&](const Cohort& cohort) {
    const auto [noise, number] = numbers[&cohort - table.cohorts.data()];
    if (noise->freedom() < kPolicy.least_freedom) return 0.0;
    const auto siblings = static_cast<double>(cohort.observations.size());
    const double bound =
        std::sqrt(1 + 1.5 / siblings) * noise->bound(number, figures);  // of the median too
    const double most = kPolicy.most_noise * floor_at(threshold, cohort.spread);
    return cohort.spread == Spread::noisy ? bound : std::min(bound, most);
  });
}

// Each piece of hardware counts once, however many files it is in. So does each host's path.
std::map<Position, Usual> usual_by_position(const Cohort& cohort, const Cohort& like,
                                            const Observations& table, double margin,
                                            float Observation::* time) {
  const auto all = transformed(like.observations, [](const Observation& own) { return &own; });
  auto members = grouped_by(all, [&](const Observation* own) {
    const Participant& first = table.at(*own);
    const bool is_path = own->partner != kNoId;
    return std::tuple(position_of(*own, like, table), first.slot, first.hardware,
                      is_path ? first.local : 0,
                      is_path ? table.participants[own->partner].local : 0);
  });
  const double scale = cohort.work > 0 && like.work > 0 ? cohort.work / like.work : 1;
  std::map<Position, std::pair<Logs, Logs>> readings;  // their times and clocks
  for (auto& [member, own] : members) {
    std::ranges::sort(own, {}, time);
    const Observation& middle = *own[(own.size() - 1) / 2];
    auto& [times, clocks] = readings[std::get<0>(member)];
    times.push_back(std::log(middle.*time * scale));
    clocks.push_back(middle.conditions.sm_clock_mhz);
  }
  std::map<Position, Usual> usual;
  for (auto& [position, own] : readings)
    usual[position] = {usual_among(own.first, margin), median(own.second), own.first.size()};
  return usual;
}

// Sets one cohort against its references.
struct References {
  const Fleet& fleet;
  const Criteria& criteria;
  const Cohort& cohort;
  double noise;
  std::map<Basis, std::size_t>& figures_judged;
  std::deque<FabricFault>& fabric_faults;  // which the trials point to
  const Observations& table = fleet.table;
  const CaseRecord& record = table.cases[cohort.case_id];
  std::vector<Trial> trials = transformed(
      cohort.observations, [&](const Observation& own) { return Trial{&cohort, &own}; });

  double floor_of(Spread spread) const { return floor_at(criteria.threshold, spread); }

  // The trials of each launch, or of each of its hosts.
  auto by_launch(bool by_host) {
    return grouped_by(transformed(trials, [](Trial& trial) { return &trial; }), [&](Trial* trial) {
      const Participant& own = table.at(*trial->observation);
      return std::pair(own.launch, by_host ? own.nodes.front() : 0);
    });
  }

  void offer(Trial& trial, Basis basis, const Usual& usual, Spread spread, double chance,
             float Observation::* time = &Observation::time_ns) const {
    const double time_ns = trial.observation->*time;
    const Excess excess{std::log(time_ns) - usual.time, floor_of(spread), chance};
    Test test{basis, excess, time_ns, usual.sm_clock_mhz, usual.members};
    keep_closer(trial.with_others, test);
    if (cohort.kind == Place::Kind::link)
      test.excess.floor = floor_of(spread == Spread::steady ? Spread::loose : Spread::noisy);
    keep_closer(trial.alone, test);
  }

  void inside_each_host(const std::map<Position, Usual>& across) {
    const bool of_host_links = cohort.component == Component::host_link;
    const Spread spread = spread_inside_a_host(cohort);
    const double chance =
        spread == cohort.spread ? noise : std::min(noise, kPolicy.most_noise * floor_of(spread));
    for (const auto& [host, own] : by_launch(true)) {
      if (own.size() < 2 || (cohort.shares_gpus && cohort.kind != Place::Kind::link)) continue;
      Logs usual;
      if (cohort.kind == Place::Kind::link) {
        usual = usual_inside_a_host(path_times(own, table), cohort.wiring, cohort.is_directed);
      } else {
        for (const Trial* trial : own) usual.push_back(std::log(trial->observation->time_ns));
        const double most = std::ranges::min(usual) + std::log(kPolicy.shared_uplink_slowdown);
        double time = cohort.wiring == Wiring::uniform ? usual_among(usual, floor_of(spread))
                                                       : usual_unless_many_are_slow(usual);
        if (of_host_links) time = std::min(time, most);
        std::ranges::fill(usual, time);
      }
      for (std::size_t i = 0; i < own.size(); ++i) {
        // If the same place is as slow on other hosts, that is how they are built.
        const Usual& elsewhere = across.at(position_of(*own[i]->observation, cohort, table));
        if (cohort.wiring != Wiring::uniform && elsewhere.members > 1)
          usual[i] = std::max(usual[i], elsewhere.time);
        offer(*own[i], Basis::siblings, {usual[i], 0, own.size()}, spread, chance);
        own[i]->is_vouched_for |= cohort.wiring != Wiring::unknown || of_host_links;
      }
    }
  }

  void across_hosts() {
    const double floor = floor_of(cohort.spread);
    const bool is_nvlink = cohort.medium == Medium::nvlink_domain;
    const FabricLimits limits{
        .margin = std::max(floor, std::min(noise, 2 * floor)),
        .against_others = std::max(floor, floor_of(Spread::loose)),
        .against_direct = floor_of(cohort.spread == Spread::steady ? Spread::loose : Spread::noisy),
        .oversubscription = is_nvlink ? 0 : std::log(criteria.order.oversubscription)};
    const FabricTopology none;
    for (const auto& [launch, own] : by_launch(false)) {
      if (own.size() < 2) continue;
      const std::vector<PathTime> paths = path_times(own, table);
      Fabric fabric = judge_fabric(paths, is_nvlink ? none : criteria.topology, limits);
      for (std::size_t i = 0; i < own.size(); ++i) {
        const Excess excess{paths[i].time - fabric.usual[i], floor, noise};
        const Test test{Basis::siblings, excess, own[i]->observation->time_ns, 0, own.size()};
        own[i]->with_others = own[i]->alone = test;
        const double allowed =
            limits.against_direct + (fabric.crosses[i] ? limits.oversubscription : 0);
        own[i]->alone.excess = {paths[i].time - fabric.direct, allowed, noise};
        own[i]->detour = static_cast<float>(fabric.usual[i] - fabric.direct);
        own[i]->is_vouched_for = cohort.component != Component::network;
      }
      for (FabricFault& fault : fabric.faults) {
        const FabricFault& kept = fabric_faults.emplace_back(std::move(fault));
        for (const std::size_t i : kept.paths) {
          own[i]->fabric_fault = &kept;
          own[i]->alone.excess.floor = own[i]->alone.excess.noise = 0;  // they were tested together
        }
      }
    }
  }

  void among_siblings() {
    if (crosses_hosts(cohort)) return across_hosts();
    const std::map<Position, Usual> across = usual_by_position(
        cohort, cohort, table, std::max(floor_of(cohort.spread), noise), &Observation::time_ns);
    for (Trial& trial : trials) {
      const Usual& usual = across.at(position_of(*trial.observation, cohort, table));
      if (usual.members < 2) continue;
      offer(trial, Basis::siblings, usual, cohort.spread, noise);
      trial.is_vouched_for = true;
    }
    // Without a switch, a GPU's total over its links says more of the wiring than of the GPU.
    const bool of_gpus = cohort.kind == Place::Kind::link ||
                         (cohort.kind == Place::Kind::gpu && !cohort.is_directed);
    if (of_gpus && (cohort.wiring != Wiring::uniform || cohort.component == Component::host_link))
      inside_each_host(across);

    // A network that is slow throughout agrees with itself. Only a faster part shows what it can
    // do. And ranks on one GPU cross no link at all.
    const auto is_slow = [](const Trial& trial) { return trial.alone.is_slow(); };
    if ((cohort.component == Component::network && std::ranges::none_of(trials, is_slow)) ||
        (cohort.component == Component::gpu_links && cohort.shares_gpus)) {
      for (Trial& trial : trials) trial.is_vouched_for = false;
    }
  }

  void offer_range(Trial& trial, const Test& test, bool are_ends_cleared) {
    if (!test.is_slow() || !are_ends_cleared) keep_closer(trial.alone, test);
    keep_closer(trial.with_others, test);
    trial.is_vouched_for = true;
    ++figures_judged[Basis::range];
  }

  void against_baseline_and_range() {
    const Fleet* baseline = criteria.baseline;
    const Cohort* like =
        baseline != nullptr ? like_cohort(cohort, record.name, baseline->table) : nullptr;
    std::map<Position, Usual> usual;
    Spread spread = cohort.spread;
    float Observation::* time = &Observation::time_ns;
    if (like != nullptr) {
      spread = std::max(spread, like->spread);
      const float least_best =
          std::min(cohort.observations.front().best_ns, like->observations.front().best_ns);
      if (like->load != cohort.load && least_best > 0) {
        time = &Observation::best_ns;
      } else if (like->load != cohort.load && cohort.component == Component::compute) {
        spread = std::max(spread, Spread::loose);  // a mean is up to an eighth under the burst
      }
      // The paths of a fabric differ by the switches that they cross, and the baseline is sound.
      usual = usual_by_position(cohort, *like, baseline->table, INFINITY, time);
    }
    const bool waives_chip =
        like != nullptr && std::ranges::any_of(like->observations, has_locked_clock);
    const std::set<Id> fast_ports = ports_in_range(cohort, fleet.ranges);

    for (Trial& trial : trials) {
      const Observation& own = *trial.observation;
      const Test among_siblings = trial.with_others;
      const auto found = like != nullptr ? usual.find(position_of(own, *like, table)) : usual.end();
      if (found != usual.end()) {
        offer(trial, Basis::baseline, found->second, spread, noise, time);
        trial.is_vouched_for = true;
        ++figures_judged[Basis::baseline];
      }
      if (own.limit.required > 0) {
        const Range& range = fleet.ranges.all[own.limit.range];
        const Test test{Basis::range, {fleet.ranges.excess_over(own.limit)}, own.time_ns};
        // A model's kernels are as fast in any machine. The other built-in ranges are generic.
        const bool is_of_the_chip = !range.devices.empty() && runs_kernels(cohort);
        if (found != usual.end() && range.is_built_in() && (waives_chip || !is_of_the_chip)) {
          trial.misses_waived_range = test.is_slow();
        } else {
          offer_range(trial, test,
                      range.is_built_in() && fast_ports.contains(own.participant) &&
                          fast_ports.contains(own.partner));
        }
      }
      // Only its siblings tell a slow end of a path from a slow fabric.
      if (crosses_hosts(cohort)) trial.with_others = among_siblings;
    }
  }

  // This sees what a burst hides: stalls, and a rate that collapses under load.
  void against_fastest_sample(Trial& trial) const {
    const Observation& own = *trial.observation;
    // What differs between launches of Assay's own kernels is still even within one.
    const bool is_even =
        record.spread == Spread::steady || (record.is_assays && runs_kernels(cohort));
    const bool is_lone_copy = cohort.component == Component::host_link && cohort.sharing == 1;
    if (cohort.kind != Place::Kind::gpu || !(is_even || is_lone_copy) || cohort.shares_gpus ||
        cohort.counter.empty() || own.best_ns < kPolicy.shortest_steady_ns) {
      return;
    }
    double loss = is_even ? kPolicy.stall_loss : kPolicy.host_link_stall_loss;
    // A soak of random data takes an H200 to its power limit too, and then loses up to 15%.
    const bool is_capped = cohort.load == Load::sustained && own.conditions.shows({"power_cap"});
    if (cohort.component == Component::compute || (is_even && is_capped)) {
      const bool is_long =
          cohort.load == Load::sustained || cohort.timed_seconds >= kPolicy.burst_seconds;
      if (is_long) loss = kPolicy.sustained_loss;
      if (cohort.power_limit_w > 0 && cohort.power_limit_w < kPolicy.low_power_watts)
        loss = kPolicy.low_power_sustained_loss;
    }
    if (cohort.power_limit_w > 0) loss = 1 - (1 - loss) * table.at(own).specs.power_share();
    const double time_ns = std::max(own.mean_ns, own.time_ns);
    const Test test{
        Basis::sustained, {std::log(time_ns / own.best_ns), -std::log1p(-loss)}, time_ns};
    if (test.is_slow() && !trial.alone.is_slow()) trial.alone = trial.with_others = test;
  }

  void run() {
    const bool is_small = record.bytes.value_or(kMiB) < kPolicy.smallest_link_bytes;
    if (record.is_plain || cohort.cached || (cohort.is_directed && is_small)) return;
    among_siblings();
    figures_judged[cohort.is_of_groups ? Basis::groups : Basis::siblings] +=
        static_cast<std::size_t>(std::ranges::count(trials, true, &Trial::is_vouched_for));
    against_baseline_and_range();
    for (Trial& trial : trials) against_fastest_sample(trial);
    mark_shared(trials, table);
  }
};

}  // namespace

std::map<Basis, std::size_t> try_each_case(const Fleet& fleet, const Criteria& criteria,
                                           const UseTrials& use) {
  const std::vector<double> noises = noise_among_siblings(fleet.table, criteria.threshold);
  std::map<Basis, std::size_t> judged;
  for (const CaseRecord& record : fleet.table.cases) {
    std::vector<Trial> trials;
    std::deque<FabricFault> faults;
    for (const Id id : record.cohorts) {
      References references{fleet, criteria, fleet.table.cohorts[id], noises[id], judged, faults};
      references.run();
      append(trials, references.trials);
    }
    use(record, trials);
  }
  return judged;
}

}  // namespace assay
