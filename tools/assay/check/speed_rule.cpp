// Sets each figure against its siblings, the baseline and its expected range.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "tools/assay/check/assessment.h"
#include "tools/assay/check/rules.h"
#include "tools/assay/check/siblings.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// Multiples of the threshold, for cases that vary more on sound hardware.
constexpr double kJitteryCase = 2.5;
constexpr double kHostDependentCase = 5;
// However much steady GPUs differ, one at this many thresholds below the usual is a finding.
constexpr double kWidestMargin = 5;
// Two GPUs on one PCIe uplink get half of it each.
constexpr double kSharedUplink = 2.3;
constexpr std::size_t kEnoughToShowSpread = 4;

// A log may not name its GPU, and may give the best time where we give the mean.
const Cohort* counterpart(const Cohort& cohort, const Fleet& baseline) {
  const Cohort* found = nullptr;
  const auto [first, last] = baseline.cohorts_named.equal_range(cohort.name);
  for (auto entry = first; entry != last; ++entry) {
    const Cohort& other = baseline.cohorts[entry->second];
    const bool alike = other.model == cohort.model && other.sharing == cohort.sharing;
    if (other.cached || !(alike || other.model.empty() || cohort.model.empty()) ||
        other.shares_gpus != cohort.shares_gpus ||
        (other.load == Load::sustained) != (cohort.load == Load::sustained)) {
      continue;
    }
    if (alike && other.load == cohort.load) return &other;
    if (found == nullptr || alike) found = &other;
  }
  return found;
}

// Other hardware that a cohort is set against.
struct Reference {
  std::string_view basis;
  std::string whose;  // the words after the expected figure
  Usual usual;
  double margin = 0;  // in the logarithm of time

  double longest_ns() const { return usual.reading.time_ns * std::exp(margin); }
};

double weight_of(const Cohort& cohort) {
  if (cohort.counter.empty() || cohort.cached) return 0;
  const auto bytes = cohort.parts ? cohort.parts->number("bytes") : std::nullopt;
  return std::min(Coverage::kFullWeight,
                  bytes ? static_cast<double>(*bytes) : Coverage::kFullWeight);
}

// One rank's collective only copies, which says nothing of a node that other cases do not.
Component component_judged_by(const Cohort& cohort) {
  const Component component = cohort.description.component;
  const bool lone_collective =
      cohort.description.scope == Scope::job && component == Component::memory;
  return lone_collective ? Component::cpu : component;
}

class SpeedRule {
 public:
  SpeedRule(const Fleet& fleet, const Criteria& criteria, Assessment& assessment)
      : fleet_(fleet),
        baseline_(criteria.baseline),
        result_(assessment),
        floor_(-std::log1p(-criteria.threshold)),
        noise_(fleet, assessment.figures) {
    for (const Finding& finding : assessment.suspects) {
      if (finding.basis == "groups") localised_.emplace(finding.subject.file, finding.name);
    }
  }

  // On one node, a few slow links are a fault, and many are its design. Then each GPU's link is set
  // only against the same GPU's on other nodes.
  void judge(std::size_t index) {
    const Cohort& cohort = fleet_.cohorts[index];
    const bool shares_uplinks = cohort.description.component == Component::host_link &&
                                cohort.scope == Scope::device && cohort.sharing > 1;
    if (!shares_uplinks && !cohort.is_link_per_gpu()) return judge(cohort, index, false);
    const double fastest = std::ranges::min(cohort.readings, {}, &Reading::time_ns).time_ns;
    const auto slow = std::ranges::count_if(cohort.readings, [&](const Reading& reading) {
      return std::log(reading.time_ns / fastest) > floor_ * (shares_uplinks ? 1 : kJitteryCase) &&
             (!shares_uplinks || reading.time_ns < kSharedUplink * fastest);
    });
    const bool by_design = 4 * slow > std::ssize(cohort.readings) && (slow > 1 || !shares_uplinks);
    const bool alone = hosts_in(cohort, fleet_) == 1 && in_baseline(cohort) == nullptr;
    if (!by_design && (alone || shares_uplinks)) return judge(cohort, index, false);
    if (alone) {
      result_.warnings.push_back({fmt::format("the links of {} differ widely; it takes a second "
                                              "node or a baseline to set them against each other",
                                              short_name(cohort.name)),
                                  {},
                                  "unequal links"});
    }
    for (const auto& [device, link] : by_link(cohort, fleet_.participants))
      judge(link, index, true);
  }

 private:
  const Cohort* in_baseline(const Cohort& cohort) const {
    return baseline_ != nullptr ? counterpart(cohort, *baseline_) : nullptr;
  }

  // What waits for the host differs between sound hosts by up to 30%, and a few hosts cannot show
  // that they do not.
  double floor_of(const Cohort& cohort, std::size_t hosts) const {
    const Description& description = cohort.description;
    const bool depends_on_host = description.steadiness == Steadiness::noisy ||
                                 description.component == Component::host_link;
    if (cohort.scope == Scope::host ||
        (depends_on_host && hosts > 1 && hosts < kEnoughToShowSpread))
      return floor_ * kHostDependentCase;
    return floor_ * (is_steady(cohort) ? 1 : kJitteryCase);
  }

  double margin(const Cohort& cohort, double noise, double floor) const {
    return std::max(floor, is_steady(cohort) ? std::min(noise, kWidestMargin * floor_) : noise);
  }

  std::optional<Reference> among_siblings(const Cohort& cohort) const {
    const std::size_t hosts = hosts_in(cohort, fleet_);
    // The ranks of one host share its cores and memory, so they differ by the scheduler's whim.
    if (cohort.scope == Scope::host && hosts == 1) return std::nullopt;
    const std::vector<Reading> members = members_of(cohort, fleet_.participants);
    if (members.size() < 2) return std::nullopt;
    // Cloud machines often have one name, so GPUs that never ran together may be in different ones.
    std::set<std::uint32_t> files;
    for (const Reading& member : members)
      files.insert(fleet_.participants[member.participant].file);
    const double floor =
        floor_of(cohort, hosts == 1 && files.size() == members.size() ? files.size() : hosts);
    const double allowed = margin(cohort, noise_.margin(cohort, members), floor);
    const bool steady = is_steady(cohort);
    const double wide = std::max(allowed, floor_ * (steady ? kJitteryCase : kHostDependentCase));
    const Usual usual = cohort.scope == Scope::host
                            ? usual_among(members)
                            : usual_among_fast(members, steady ? allowed : wide, wide);
    return Reference{"siblings", fmt::format("usual among {} siblings", members.size()), usual,
                     allowed};
  }

  std::optional<Reference> from_baseline(const Cohort& cohort, bool per_link) const {
    const Cohort* other = in_baseline(cohort);
    if (other == nullptr) return std::nullopt;
    std::map<std::optional<int>, Cohort> links;
    if (per_link) {
      links = by_link(*other, baseline_->participants);
      const auto same =
          links.find(fleet_.participants[cohort.readings[0].participant].subject.device);
      if (same == links.end()) return std::nullopt;
      other = &same->second;
    }
    double floor = floor_of(cohort, hosts_in(*other, *baseline_) + 1);
    if (other->load != cohort.load && cohort.description.component == Component::compute)
      floor = std::max(floor, floor_ * kJitteryCase);  // a mean is up to a tenth under the burst
    const std::vector<Reading> members = members_of(*other, baseline_->participants);
    return Reference{"baseline", "of the baseline", usual_among(members),
                     margin(cohort, noise_.margin(cohort, members), floor)};
  }

  void judge(const Cohort& cohort, std::size_t index, bool per_link) {
    std::vector<Reference> references;
    const auto take = [&](const std::optional<Reference>& reference, std::size_t& count) {
      if (!reference) return;
      references.push_back(*reference);
      count += cohort.readings.size();
    };
    if (cohort.cached) {
      result_.cached += cohort.readings.size();
    } else {
      take(among_siblings(cohort), result_.by_siblings);
      take(from_baseline(cohort, per_link), result_.by_baseline);
    }
    // A few hosts get a wide floor, which must not blunt the comparison inside each of them.
    std::map<std::string, std::vector<Reference>> on_host;
    const std::size_t hosts = hosts_in(cohort, fleet_);
    if (!cohort.cached && floor_of(cohort, hosts) > floor_of(cohort, 1)) {
      for (const auto& [host, part] : by_host(cohort, fleet_.participants)) {
        const auto own = among_siblings(part);
        if (own) on_host.emplace(host, references).first->second.push_back(*own);
      }
    }
    const auto references_for = [&](const Reading& reading) -> const std::vector<Reference>& {
      const auto own = on_host.find(fleet_.participants[reading.participant].subject.host);
      return own == on_host.end() ? references : own->second;
    };
    for (const Reading& reading : cohort.readings) cover(index, reading, references_for(reading));
    warn_if_too_fast(cohort);
    // Each GPU is judged by its slowest launch, so that a fault that comes and goes is seen.
    for (const std::vector<Reading>& own : by_identity(cohort, fleet_.participants))
      judge_member(cohort, index, own, references_for(own.back()));
  }

  void judge_member(const Cohort& cohort, std::size_t index, const std::vector<Reading>& own,
                    const std::vector<Reference>& references) {
    const Participant& slowest = fleet_.participants[own.back().participant];
    if (localised_.contains({slowest.subject.file, cohort.name})) return;
    const auto broken = std::ranges::find_if(references, [&](const Reference& reference) {
      return own.back().time_ns > reference.longest_ns();
    });
    const auto missed = std::find_if(own.rbegin(), own.rend(), misses_limit);
    if (broken == references.end() && missed == own.rend()) return;
    if (slowest.is_outdated) {
      return result_.incomplete.push_back(
          {fmt::format("the job of {} was slow, and only some of its nodes have run since",
                       slowest.subject.file),
           slowest.subject.nodes(), "outdated job"});
    }
    const Reading& reading = broken != references.end() ? own.back() : *missed;
    if (result_.add(
            describe(cohort, own, reading, broken != references.end() ? &*broken : nullptr)))
      result_.flagged.emplace(index, reading.participant);
  }

  static bool misses_limit(const Reading& reading) {
    return reading.limit.required > 0 && reading.limit.headroom() < 1;
  }

  void cover(std::size_t index, const Reading& reading, const std::vector<Reference>& references) {
    const Cohort& cohort = fleet_.cohorts[index];
    Coverage& coverage = result_.coverage[reading.participant].at(
        static_cast<std::size_t>(component_judged_by(cohort)));
    const auto offer = [&](const ClosestFigure& figure) {
      if (figure.headroom < coverage.closest.headroom) coverage.closest = figure;
    };
    for (const Reference& reference : references) {
      const double headroom = reference.longest_ns() / reading.time_ns;
      const double value = cohort.figure(reading);
      offer({headroom, index, value, cohort.counter.empty() ? value * headroom : value / headroom,
             cohort.counter, reference.basis});
    }
    const Limit& limit = reading.limit;
    if (limit.required > 0) {
      ++result_.by_range;
      offer({limit.headroom(), index, limit.measured, limit.required,
             limit.range != nullptr ? limit.range->counter : cohort.counter, "range"});
    }
    result_.by_groups += cohort.has_like_groups ? 1 : 0;
    coverage.exercised = std::max(coverage.exercised, weight_of(cohort));
    if (references.empty() && limit.required == 0 && !cohort.has_like_groups) return;
    ++result_.judged;
    coverage.judged = std::max(coverage.judged, weight_of(cohort));
  }

  void warn_if_too_fast(const Cohort& cohort) {
    for (const Reading& reading : cohort.readings) {
      const ExpectedRange* range = reading.limit.range;
      if (range == nullptr || range->is_cap() || reading.limit.measured <= range->high) continue;
      return result_.warnings.push_back(
          {fmt::format("{} reaches {}, above the {} expected at most; check how it was measured",
                       short_name(cohort.name), figure_text(reading.limit.measured, range->counter),
                       figure_text(range->high, range->counter))});
    }
  }

  // Against its limit, if there is no reference.
  Finding describe(const Cohort& cohort, const std::vector<Reading>& own, const Reading& reading,
                   const Reference* reference) const {
    const Participant& participant = fleet_.participants[reading.participant];
    const ExpectedRange* range = reference == nullptr ? reading.limit.range : nullptr;
    const std::string& counter = range != nullptr ? range->counter : cohort.counter;
    double value = reading.limit.measured;
    double expected = reading.limit.required;
    std::string whose =
        range != nullptr ? "that its range requires" : "that its links should give at least";
    if (reference != nullptr) {
      const double usual_ns = reference->usual.reading.time_ns;
      value = cohort.figure(reading);
      expected = counter.empty() ? usual_ns : value * reading.time_ns / usual_ns;
      whose = reference->whose;
    }
    std::string evidence = fmt::format(
        "{}{}, {} {} the {} {}", figure_text(value, counter),
        cohort.load == Load::sustained ? " sustained" : "", percent(std::abs(value / expected - 1)),
        value < expected ? "below" : "above", figure_text(expected, counter), whose);
    if (own.size() > 1) {
      const auto slow = std::ranges::count_if(own, [&](const Reading& run) {
        return reference != nullptr ? run.time_ns > reference->longest_ns() : misses_limit(run);
      });
      evidence += fmt::format(" (slow in {} of {} runs)", slow, own.size());
    }
    const Norms norms{&participant.limits, reference != nullptr ? reference->usual.sm_clock_mhz : 0,
                      cohort.leaves_gpu()};
    const std::string cause = likely_cause(reading.conditions, norms);
    const NodeComponent component = node_component(cohort.description.component);
    const bool in_doubt = !participant.subject.hosts.empty() ||
                          (reading.conditions.events & events_named({"other_processes"})) != 0;
    return {.subject = participant.subject,
            .problem = fmt::format("slow {}", words_for(component)),
            .component = component,
            .remedy = in_doubt ? Remedy::retest : Remedy::drain,
            .basis = std::string(reference != nullptr ? reference->basis : "range"),
            .name = cohort.name,
            .evidence = evidence,
            .cause = cause.empty() && cohort.description.component != Component::cpu
                         ? participant.tuning
                         : cause,
            .value = value,
            .expected = expected,
            .unit = std::string(counter.empty() ? "ns" : metric_named(counter).unit),
            .source = range != nullptr ? range->source : "",
            .is_symptom = true};
  }

  const Fleet& fleet_;
  const Fleet* baseline_;
  Assessment& result_;
  double floor_;
  SiblingNoise noise_;
  std::set<std::pair<std::string, std::string>> localised_;  // file and case
};

}  // namespace

void check_speed(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  for (const Cohort& cohort : fleet.cohorts) assessment.figures += cohort.readings.size();
  assessment.coverage.resize(fleet.participants.size());
  SpeedRule rule(fleet, criteria, assessment);
  for (std::size_t i = 0; i < fleet.cohorts.size(); ++i) rule.judge(i);
}

}  // namespace assay
