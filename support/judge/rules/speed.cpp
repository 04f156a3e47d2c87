// Turns slow figures into findings, whose action follows from how sure the evidence is.

#include "support/judge/rules/rules.h"
#include "support/judge/trials.h"

namespace assay {
namespace {

// A figure and what its reference expects, in the same counter.
struct Shortfall {
  double value;
  double expected;
  std::string_view counter;
};

Shortfall shortfall_of(const Trial& trial, const Test& test, const Fleet& fleet) {
  const Limit& limit = trial.observation->limit;
  if (test.basis == Basis::range)
    return {limit.measured, limit.required, fleet.ranges.all[limit.range].counter};
  const Cohort& cohort = *trial.cohort;
  return {cohort.figure(test.time_ns), cohort.figure(test.time_ns / std::exp(test.excess.value)),
          cohort.counter};
}

std::string evidence_of(const Culprit& culprit, const Shortfall& shortfall) {
  const auto [value, expected, counter] = shortfall;
  const Trial& trial = *culprit.trials.front();
  std::string whose = fmt::format("usual among {} siblings", culprit.test->siblings);
  if (culprit.test->basis == Basis::baseline) whose = "of the baseline";
  if (culprit.test->basis == Basis::range) whose = "that its range requires";
  if (culprit.test->basis == Basis::sustained) whose = "of its own fastest sample";
  std::string text =
      fmt::format("{}{}{}{}, {} {} the {} {}", culprit.summary, culprit.summary.empty() ? "" : ": ",
                  figure_text(value, counter, trial.cohort->is_on_integers),
                  trial.cohort->load == Load::sustained ? " sustained" : "",
                  percent(std::abs(value / expected - 1)), value < expected ? "below" : "above",
                  figure_text(expected, counter, trial.cohort->is_on_integers), whose);
  if (culprit.runs > 1)
    text += fmt::format(" (slow in {} of {} runs)", culprit.trials.size(), culprit.runs);
  return text;
}

// A locked clock explains a loss that is no larger than its own. So does a lowered power limit.
bool is_slowed_by_a_limit(const Trial& trial, const Test& test, const Specs& specs) {
  if (trial.cohort->power_limit_w > 0 && test.basis == Basis::range &&
      test.excess.value < -std::log(specs.power_share()) / 2) {
    return true;
  }
  const Conditions& conditions = trial.observation->conditions;
  const double share = conditions.sm_clock_mhz / std::max<double>(specs.max_sm_clock_mhz, 1);
  return conditions.shows({"clock_setting"}) && share > 0 && share < kPolicy.low_clock &&
         test.excess.value < -std::log(share) - std::log1p(-kPolicy.stall_loss);
}

// Another job on the node may use any of its ports.
bool has_other_jobs(const Participant& own) {
  return own.specs.has_part_of_host() || is_gpu_slice(own.place.model);
}

class SpeedRule {
 public:
  SpeedRule(const Fleet& fleet, Assessment& assessment)
      : fleet_(fleet), table_(fleet.table), assessment_(assessment) {}

  void run(const Criteria& criteria) {
    assessment_.judged_by =
        try_each_case(fleet_, criteria, [&](const auto& record, const auto& trials) {
          for (const Culprit& culprit : attribute(trials, table_)) accuse(culprit, record);
          for (const Trial& trial : trials) cover(trial, record);
          warn_of_ranges(trials, record);
        });
    confirm_by_other_cases();
    drop_recorded_twins();
    for (Finding& finding : findings_) assessment_.add(std::move(finding));
  }

 private:
  using Route = std::tuple<Id, Id, std::size_t>;  // both ends, and which of their ports

  static Route route_of(const Trial& trial, const CaseRecord& record) {
    return {trial.observation->participant, trial.observation->partner, record.port_use->nth};
  }

  Action action_for(const Culprit& culprit, bool has_setting) const {
    const Trial& trial = *culprit.trials.front();
    const Observation& own = *trial.observation;
    if (own.conditions.shows({"other_processes", "other_traffic_pct"})) return Action::retest;
    if (has_setting) return Action::reconfigure;
    const bool is_guess =
        culprit.test->basis == Basis::range && fleet_.ranges.all[own.limit.range].is_guess;
    if (trial.is_shared || culprit.is_uncertain || is_guess) return Action::retest;
    const bool has_record =
        own.conditions.shows({"hw_thermal", "sw_thermal", "hw_slowdown", "power_brake"});
    return culprit.is_confirmed || has_record ? Action::drain : Action::none;  // for now
  }

  // The settings of NCCL and of the node that can explain it, or "".
  std::string settings_of(const Culprit& culprit, const CaseRecord& record) const {
    const Cohort& cohort = *culprit.trials.front()->cohort;
    const Id launch = table_.at(*culprit.trials.front()->observation).launch;
    const Basis basis = culprit.test->basis;
    // NCCL's explain a whole job, and not one slow rank among fast ones.
    const bool is_of_a_job = record.description.scope == Scope::job &&
                             cohort.component != Component::cpu &&
                             (!cohort.is_of_groups || basis != Basis::siblings);
    return joined({is_of_a_job ? table_.launches[launch].tuning : "",
                   settings_behind(culprit.place, launch, cohort.component, basis, fleet_)});
  }

  void accuse(const Culprit& culprit, const CaseRecord& record) {
    const Trial& trial = *culprit.trials.front();
    const Cohort& cohort = *trial.cohort;
    const Test& test = *culprit.test;
    const Participant& own = table_.at(*trial.observation);
    const Shortfall shortfall = shortfall_of(trial, test, fleet_);
    const bool is_users = test.basis == Basis::range &&
                          !fleet_.ranges.all[trial.observation->limit.range].is_built_in();
    const std::string evidence = evidence_of(culprit, shortfall);
    Place place = port_place(culprit.place, record);
    if (cohort.component == Component::host_link && !is_users && own.specs.neighbour_slowdown > 1 &&
        test.excess.overshoot() < std::log(own.specs.neighbour_slowdown)) {
      const std::string text = evidence + "; another job may share its PCIe uplink";
      return assessment_.add(
          warning(culprit.place.label() + ": " + text, culprit.place, "shared uplink"));
    }
    if (!is_users && record.in_loopback() && has_other_jobs(own)) {
      const std::string text = evidence + "; another job may share the port";
      return assessment_.add(warning(place.label() + ": " + text, culprit.place, "shared port"));
    }
    const NodeComponent component = node_component(cohort.component);
    const bool among_groups = cohort.is_of_groups && test.basis == Basis::siblings;
    if (cohort.component == Component::network &&
        (place.is_gpu() || (place.rank && !place.name.empty())))
      place.kind = Place::Kind::port;
    const bool leaves_gpu =
        cohort.component == Component::host_link || cohort.component == Component::gpu_links;
    const std::string settings = settings_of(culprit, record);
    const Conditions& conditions = trial.observation->conditions;
    std::string cause = joined(
        {likely_cause(conditions, own.specs, test.usual_sm_clock_mhz, leaves_gpu), settings});
    if (place.kind == Place::Kind::spine && cause.empty())
      cause = "the spine's links, unless --expect lacks the fabric's oversubscription";
    findings_.push_back(
        {.place = place,
         .problem = fmt::format("slow {}", words_for(component)),
         .component = component,
         .action =
             action_for(culprit, !settings.empty() || is_slowed_by_a_limit(trial, test, own.specs)),
         .basis = among_groups ? Basis::groups : test.basis,
         .name = record.name,
         .evidence = evidence,
         .cause = cause,
         .value = shortfall.value,
         .expected = shortfall.expected,
         .unit = std::string(unit_of(shortfall.counter)),
         .is_symptom = !culprit.is_fabric,
         .is_shared = trial.is_shared});
    for (const Trial* slow : culprit.trials) assessment_.accused.insert(slow->observation);
    blame_path_to_gpu(culprit, record, findings_.back());
  }

  void blame_path_to_gpu(const Culprit& culprit, const CaseRecord& record, Finding& finding) const {
    if (!record.port_use || !record.port_use->from_gpu || !culprit.place.rank) return;
    for (const Trial* slow : culprit.trials) {
      if (!fast_from_host_.contains(route_of(*slow, record))) return;
    }
    finding.problem = "slow GPUDirect";
    const std::string path = "the PCIe path to " + culprit.place.part();
    finding.cause =
        joined({path + ", since the port is fast from host memory", finding.cause}, "; ");
  }

  // One slow reading is a reason to retest. Another case of the same component makes it two.
  void confirm_by_other_cases() {
    const auto part_of = [](const Finding* own) {
      return std::pair(own->place->nodes()[0], own->component);
    };
    const auto is_own = [](const Finding& own) {
      return own.action == Action::none || own.action == Action::drain;
    };
    auto on_part = grouped_by(pointers_to(findings_, is_own), part_of);
    for (Finding& finding : findings_) {
      if (finding.action != Action::none) continue;
      const bool agrees =
          std::ranges::any_of(on_part[part_of(&finding)], [&](const Finding* other) {
            return other->name != finding.name && finding.place->overlaps(*other->place);
          });
      finding.action = agrees ? Action::drain : Action::retest;
    }
  }

  // A suspect that the run recorded stays, unless it has just been found again, or put down to a
  // switch that the run did not know.
  void drop_recorded_twins() {
    std::set<std::tuple<std::string, std::string, std::vector<std::string>>> found;
    for (const Finding& finding : findings_) {
      const Place& place = *finding.place;
      found.emplace(place.file, finding.name, place.nodes());
      if (!place.is_fabric()) continue;
      for (const auto& host : place.hosts) found.insert({place.file, finding.name, {host}});
      found.insert({place.file, finding.name, {}});
    }
    std::erase_if(assessment_.all, [&](const Finding& finding) {
      if (!finding.is_recorded) return false;
      const Place& place = *finding.place;
      return found.contains({place.file, finding.name, place.nodes()}) ||
             (place.spans_hosts() && found.contains({place.file, finding.name, {}}));
    });
  }

  void cover(const Trial& trial, const CaseRecord& record) {
    const Cohort& cohort = *trial.cohort;
    const Observation& own = *trial.observation;
    ++assessment_.figures;
    assessment_.cached += cohort.cached ? 1 : 0;
    assessment_.judged += trial.is_vouched_for ? 1 : 0;
    const std::uint64_t large = kPolicy.large_transfer_bytes;
    const auto size = static_cast<double>(std::min(large, record.bytes.value_or(large)));
    const double weight = cohort.counter.empty() || cohort.cached ? 0 : size;
    // One rank's collective only copies, which says nothing of a node that other cases do not.
    const bool is_lone_collective = cohort.kind == Place::Kind::job &&
                                    record.description.scope == Scope::job &&
                                    cohort.component == Component::memory;
    const auto index =
        static_cast<std::size_t>(is_lone_collective ? Component::cpu : cohort.component);
    const bool passes = trial.is_vouched_for && !assessment_.accused.contains(&own);
    if (record.port_use && !record.port_use->from_gpu && passes && !cohort.counter.empty())
      fast_from_host_.insert(route_of(trial, record));
    // A loopback that nothing judges says no more of a network than no test does.
    if (record.in_loopback() && !trial.is_vouched_for) return;
    if (record.in_loopback()) {
      const Place port = port_place(table_.at(own).place, record);
      keep_closer(trial, assessment_.loopbacks[{port.nodes().front(), port.name}]);
    }
    const auto add_to = [&](Id slot) {
      Coverage& coverage = assessment_.coverage[slot].at(index);
      coverage.tested = std::max(coverage.tested, weight);
      if (passes) coverage.judged = std::max(coverage.judged, weight);
      if (trial.is_vouched_for) keep_closer(trial, coverage.closest);
    };
    const bool is_of_one_gpu =
        cohort.kind == Place::Kind::gpu && cohort.component != Component::gpu_links;
    if (is_of_one_gpu) return add_to(table_.at(own).slot);
    for (const Id node : table_.at(own).nodes) add_to(node);
    if (own.partner != kNoId) add_to(table_.participants[own.partner].nodes.front());
  }

  void keep_closer(const Trial& trial, ClosestFigure& closest) const {
    const Test& test = trial.alone;
    const double overshoot = test.excess.overshoot();
    if (test.basis == Basis::none || overshoot <= closest.overshoot) return;
    const auto [value, expected, counter] = shortfall_of(trial, test, fleet_);
    const double slack = std::exp(counter.empty() ? test.excess.margin() : -test.excess.margin());
    closest = {overshoot, trial.cohort, value, expected * slack, counter, test.basis};
  }

  void warn_of_ranges(const std::vector<Trial>& trials, const CaseRecord& record) {
    for (const Trial& trial : trials) {
      const Limit& limit = trial.observation->limit;
      if (limit.required == 0) continue;
      const Range& range = fleet_.ranges.all[limit.range];
      const auto text = [&](double value) { return figure_text(value, range.counter); };
      if (trial.misses_waived_range && !trial.alone.is_slow()) {
        return assessment_.add(warning(
            fmt::format("{} gives {}, as the baseline does, where most machines give {} or more",
                        short_name(record.name), text(limit.measured), text(limit.required)),
            {}, "waived range"));
      }
      if (range.is_cap() || limit.measured <= range.high) continue;
      return assessment_.add(warning(
          fmt::format("{} reaches {}, above the {} expected at most; check how it was measured",
                      short_name(record.name), text(limit.measured), text(range.high))));
    }
  }

  const Fleet& fleet_;
  const Observations& table_;
  Assessment& assessment_;
  std::vector<Finding> findings_;
  std::set<Route> fast_from_host_;  // those cases come before the GPU's
};

}  // namespace

void check_speed(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  SpeedRule(fleet, assessment).run(criteria);
}

}  // namespace assay
