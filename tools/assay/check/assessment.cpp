#include "tools/assay/check/assessment.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/check/siblings.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/results/uncertainty.h"

namespace assay {
namespace {

// Multiples of the threshold, for cases that vary more on sound hardware.
constexpr double kJitteryCase = 2.5;
constexpr double kRanksSharingCpus = 5;
// However much steady GPUs differ, one at this many thresholds below the usual is a finding.
constexpr double kWidestMargin = 5;
constexpr double kShortestSteadyNs = 50'000;
constexpr double kNever = std::numeric_limits<double>::infinity();

bool is_steady(const Cohort& cohort) {
  return cohort.scope == Scope::device && cohort.description.steadiness != Steadiness::noisy &&
         std::ranges::max(cohort.readings, {}, &Reading::time_ns).time_ns >= kShortestSteadyNs;
}

// A log may not name its GPU, and may give the best time where we give the mean.
const Cohort* counterpart(const Cohort& cohort, const Fleet& baseline) {
  const Cohort* found = nullptr;
  const auto [first, last] = baseline.cohorts_named.equal_range(cohort.name);
  for (auto entry = first; entry != last; ++entry) {
    const Cohort& other = baseline.cohorts[entry->second];
    const bool alike = other.model == cohort.model && other.sharing == cohort.sharing;
    if (other.cached || !(alike || other.model.empty() || cohort.model.empty())) continue;
    if (alike && other.best_time == cohort.best_time) return &other;
    if (found == nullptr || alike) found = &other;
  }
  return found;
}

// One thing that a cohort is set against.
struct Reference {
  std::string basis;
  std::string whose;  // the words before the expected figure
  Usual usual;
  double margin = 0;  // in the logarithm of time
  const ExpectedRange* range = nullptr;

  bool faults(const Reading& reading) const {
    return range != nullptr ? reading.rate < range->low
                            : std::log(reading.time_ns / usual.reading.time_ns) > margin;
  }
};

class Assessor {
 public:
  Assessor(const Fleet& fleet, const Criteria& criteria)
      : fleet_(fleet), criteria_(criteria), floor_(-std::log1p(-criteria.threshold)) {
    for (const Cohort& cohort : fleet.cohorts) result_.figures += cohort.readings.size();
    deviations_ = normal_multiplier(result_.figures);
  }

  Assessment run() {
    for (const Finding& finding : fleet_.findings) {
      keep(finding);
      if (finding.basis == "groups") localised_.emplace(finding.subject.file, finding.name);
    }
    for (std::size_t i = 0; i < fleet_.cohorts.size(); ++i) {
      const Cohort& cohort = fleet_.cohorts[i];
      cohort.is_link_per_gpu() ? judge_links(cohort, i) : judge(cohort, i);
    }
    count_hardware();
    remark_on_lost_cases();
    copy_remarks(fleet_, "");
    if (criteria_.baseline != nullptr) remark_on(*criteria_.baseline);
    if (criteria_.require_reference && !result_.without_reference.empty()) {
      result_.incomplete.push_back("there is no reference for " + result_.without_reference[0]);
    }
    return std::move(result_);
  }

 private:
  // The ranks of one host share its cores and memory, so they differ by the scheduler's whim.
  bool spans_hosts(const Cohort& cohort) const {
    const auto place = [&](const Reading& reading) {
      const Participant& participant = fleet_.participants[reading.participant];
      return std::pair(participant.subject.host,
                       participant.subject.host.empty() ? participant.file : 0);
    };
    return std::ranges::any_of(cohort.readings, [&](const Reading& reading) {
      return place(reading) != place(cohort.readings.front());
    });
  }

  const Cohort* in_baseline(const Cohort& cohort) const {
    return criteria_.baseline != nullptr ? counterpart(cohort, *criteria_.baseline) : nullptr;
  }

  std::optional<Usual> usual_in_baseline(const Cohort& cohort) const {
    const Fleet* baseline = criteria_.baseline;
    const Cohort* other = in_baseline(cohort);
    if (other == nullptr) return std::nullopt;
    if (!cohort.is_link_per_gpu()) return usual_in(*other, baseline->participants, kNever);
    const auto links = by_link(*other, baseline->participants);
    const auto same =
        links.find(fleet_.participants[cohort.readings.front().participant].subject.device);
    if (same == links.end()) return std::nullopt;
    return usual_in(same->second, baseline->participants, kNever);
  }

  std::vector<Reference> references_for(const Cohort& cohort) {
    const bool steady = is_steady(cohort);
    const double floor = floor_ * (steady ? 1 : kJitteryCase);
    const auto margin = [&](const Usual& usual, double least) {
      const double noise = deviations_ * usual.spread;
      return std::max(least, steady ? std::min(noise, kWidestMargin * floor_) : noise);
    };
    const std::size_t count = cohort.readings.size();
    std::vector<Reference> references;
    const Usual usual = usual_in(cohort, fleet_.participants, steady ? floor : kNever);
    if (usual.members > 1 && (cohort.scope != Scope::host || spans_hosts(cohort))) {
      const double least = cohort.scope == Scope::host ? floor_ * kRanksSharingCpus : floor;
      references.push_back({"siblings", fmt::format("usual among {} siblings", usual.members),
                            usual, margin(usual, least)});
      result_.by_siblings += count;
    }
    if (const auto before = usual_in_baseline(cohort)) {
      references.push_back({"baseline", "of the baseline", *before, margin(*before, floor)});
      result_.by_baseline += count;
    }
    if (const ExpectedRange* range = range_for(cohort, criteria_.ranges)) {
      references.push_back({"range", "at the low end of the expected range", {}, 0, range});
      result_.by_range += count;
      result_.sources.insert(range->source);
      const double fastest = std::ranges::max(cohort.readings, {}, &Reading::rate).rate;
      if (fastest > range->high) {
        result_.warnings.push_back(
            fmt::format("{} reaches {}, above the {} expected at most; check how it was measured",
                        short_name(cohort.name), cohort.text(fastest), cohort.text(range->high)));
      }
    }
    return references;
  }

  // With no other node to go by, a few slow links are a fault, and many are the topology.
  void judge_links(const Cohort& cohort, std::size_t index) {
    if (!spans_hosts(cohort) && in_baseline(cohort) == nullptr) {
      const double fastest = std::ranges::min(cohort.readings, {}, &Reading::time_ns).time_ns;
      const auto slow = std::ranges::count_if(cohort.readings, [&](const Reading& reading) {
        return std::log(reading.time_ns / fastest) > floor_ * kJitteryCase;
      });
      if (4 * slow <= std::ssize(cohort.readings)) return judge(cohort, index);
      result_.warnings.push_back(fmt::format(
          "the links of {} differ widely; it takes a second node or a baseline to judge them",
          short_name(cohort.name)));
    }
    for (const auto& [device, link] : by_link(cohort, fleet_.participants)) judge(link, index);
  }

  void judge(const Cohort& cohort, std::size_t index) {
    if (cohort.cached) {
      result_.cached += cohort.readings.size();
      return;
    }
    const std::vector<Reference> references = references_for(cohort);
    const bool grouped = cohort.parts && cohort.parts->value("groups");
    for (const Reading& reading : cohort.readings) {
      const bool by_groups =
          grouped && fleet_.files[fleet_.participants[reading.participant].file].groups_judged;
      result_.by_groups += by_groups ? 1 : 0;
      if (references.empty() && !by_groups) continue;
      ++result_.judged;
      judged_participants_[reading.participant] = true;
    }
    // Each GPU is judged by its slowest launch, so that a fault that comes and goes is seen.
    for (const std::vector<Reading>& own : by_identity(cohort, fleet_.participants)) {
      const Reading& slowest = own.back();
      const auto broken = std::ranges::find_if(
          references, [&](const Reference& reference) { return reference.faults(slowest); });
      if (broken == references.end()) continue;
      if (grouped && localised_.contains(
                         {fleet_.participants[slowest.participant].subject.file, cohort.name})) {
        continue;
      }
      if (keep(describe(cohort, own, *broken))) result_.flagged.emplace(index, slowest.participant);
    }
  }

  Finding describe(const Cohort& cohort, const std::vector<Reading>& own,
                   const Reference& reference) const {
    const Reading& slowest = own.back();
    const Participant& participant = fleet_.participants[slowest.participant];
    const double value = cohort.figure(slowest);
    const double usual_ns = reference.usual.reading.time_ns;
    double expected = cohort.counter.empty() ? usual_ns : value * slowest.time_ns / usual_ns;
    if (reference.range != nullptr) expected = reference.range->low;
    std::string evidence = fmt::format(
        "{}, {} {} the {} {}", cohort.text(value), percent(std::abs(value / expected - 1)),
        value < expected ? "below" : "above", cohort.text(expected), reference.whose);
    if (own.size() > 1) {
      const auto slow = [&](const Reading& reading) { return reference.faults(reading); };
      evidence +=
          fmt::format(" (slow in {} of {} runs)", std::ranges::count_if(own, slow), own.size());
    }
    const Norms norms{&participant.limits, reference.usual.sm_clock_mhz, cohort.leaves_gpu()};
    return {participant.subject,
            cohort.name,
            reference.basis,
            evidence,
            likely_cause(slowest.conditions, norms),
            value,
            expected,
            std::string(cohort.unit())};
  }

  bool keep(const Finding& finding) {
    const bool first = named_.insert(finding.subject.label() + finding.subject.uuid).second;
    if (!first && result_.suspects.size() >= Assessment::kMostFindings) {
      ++result_.findings_left_out;
      return false;
    }
    result_.suspects.push_back(finding);
    return true;
  }

  void count_hardware() {
    std::vector<bool> file_judged(fleet_.files.size());
    std::set<std::uint32_t> judged;
    for (std::size_t i = 0; i < fleet_.participants.size(); ++i) {
      if (!judged_participants_[i]) continue;
      file_judged[fleet_.participants[i].file] = true;
      judged.insert(fleet_.participants[i].identity);
    }
    std::set<std::uint32_t> gpus;
    std::map<std::string, std::size_t> gpus_on;
    for (const std::string& host : fleet_.hosts) gpus_on[host] = 0;
    for (const Participant& participant : fleet_.participants) {
      if (participant.scope != Scope::device) continue;
      const std::string events = alarming_events(participant.events);
      if (!events.empty() &&
          !named_.contains(participant.subject.label() + participant.subject.uuid)) {
        result_.warnings.push_back(
            fmt::format("{} showed {}", participant.subject.label(), events));
      }
      if (!gpus.insert(participant.identity).second) continue;
      if (!participant.subject.host.empty()) ++gpus_on[participant.subject.host];
      if (file_judged[participant.file] && !judged.contains(participant.identity)) {
        result_.without_reference.push_back(participant.subject.label());
      }
    }
    for (std::size_t i = 0; i < fleet_.files.size(); ++i) {
      if (file_judged[i] || fleet_.files[i].groups_judged) continue;
      result_.without_reference.push_back(fleet_.files[i].path);
    }
    result_.files = fleet_.files.size();
    result_.hosts = fleet_.hosts.size();
    result_.gpus = gpus.size();
    warn_of_absent_gpus(gpus_on);
  }

  // A GPU that fell off the bus has no slow figure to be found by.
  void warn_of_absent_gpus(const std::map<std::string, std::size_t>& gpus_on) {
    std::vector<std::size_t> counts;
    counts.reserve(gpus_on.size());
    for (const auto& [host, count] : gpus_on) counts.push_back(count);
    std::ranges::sort(counts);
    for (const auto& [host, count] : gpus_on) {
      if (count >= counts[counts.size() / 2]) continue;
      result_.warnings.push_back(fmt::format("{} has results for {}, where {} is usual", host,
                                             counted(count, "GPU"), counts[counts.size() / 2]));
    }
  }

  void remark_on_lost_cases() {
    const Fleet* baseline = criteria_.baseline;
    auto remarks = fleet_.lost_cases.remarks(baseline != nullptr ? &baseline->lost_cases : nullptr);
    std::ranges::move(remarks.incomplete, std::back_inserter(result_.incomplete));
    std::ranges::move(remarks.warnings, std::back_inserter(result_.warnings));
  }

  void remark_on(const Fleet& baseline) {
    copy_remarks(baseline, "the baseline ");
    std::set<std::string> absent;
    for (const auto& [name, index] : baseline.cohorts_named) {
      if (!fleet_.cohorts_named.contains(name)) absent.insert(name);
    }
    if (result_.by_baseline == 0) {
      result_.warnings.emplace_back("the baseline has no case on like hardware to judge by");
    } else if (!absent.empty()) {
      result_.warnings.push_back(fmt::format("the results lack {} of the baseline, such as {}",
                                             counted(absent.size(), "case"),
                                             short_name(*absent.begin())));
    }
  }

  void copy_remarks(const Fleet& fleet, const std::string& whose) {
    for (const std::string& line : fleet.incomplete) result_.incomplete.push_back(whose + line);
    for (const std::string& line : fleet.drills) result_.drills.push_back(whose + line);
    for (const auto& [what, files] : fleet.files_noted) {
      const std::string others =
          files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "";
      result_.warnings.push_back(fmt::format("{}{}{}: {}", whose, files.front(), others, what));
    }
  }

  const Fleet& fleet_;
  const Criteria& criteria_;
  double floor_;
  double deviations_ = 0;
  std::vector<bool> judged_participants_ = std::vector<bool>(fleet_.participants.size());
  std::set<std::string> named_;
  std::set<std::pair<std::string, std::string>> localised_;  // file and case
  Assessment result_;
};

}  // namespace

ExitCode Assessment::exit_code() const {
  if (!suspects.empty()) return ExitCode::bad_verdict;
  return incomplete.empty() ? ExitCode::passed : ExitCode::incomplete;
}

std::string_view Assessment::verdict() const {
  if (!suspects.empty()) return "suspect";
  if (!incomplete.empty()) return "incomplete";
  return without_reference.empty() ? "healthy" : "no reference";
}

Assessment assess(const Fleet& fleet, const Criteria& criteria) {
  return Assessor(fleet, criteria).run();
}

}  // namespace assay
