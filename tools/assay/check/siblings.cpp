#include "tools/assay/check/siblings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/core/numeric/number.h"
#include "support/core/statistics.h"
#include "support/core/units.h"
#include "tools/assay/results/uncertainty.h"

namespace assay {
namespace {

constexpr std::size_t kEnoughForOneCase = 30;  // members
constexpr std::size_t kEnoughDifferences = 15;

// Differences in log time between two members in one case. A quarter of them lie within 0.45
// standard deviations, and slow GPUs, even half of all, add few small ones.
struct Differences {
  std::vector<double> sizes;
  double freedom = 0;
  std::size_t cases = 0;

  // From one pair's signed differences in many cases, without what is usual for that pair.
  void add_pair(const std::vector<double>& differences) {
    for (std::size_t i = 0; i < std::min(differences.size(), kEnoughForOneCase); ++i) {
      for (std::size_t k = 0; k < i; ++k)
        sizes.push_back(std::abs(differences[i] - differences[k]) / std::numbers::sqrt2);
    }
    freedom += static_cast<double>(differences.size() - 1);
    cases += differences.size();
  }

  double margin(std::size_t figures) const {
    constexpr double kQuartile = 0.4506;
    constexpr double kEfficiency = 0.8;
    constexpr double kOfMedianToo = 1.08;
    return quantile(sizes, 0.25) / kQuartile * kOfMedianToo *
           student_multiplier(kEfficiency * freedom, figures);
  }
};

using IdentityPair = std::pair<std::uint32_t, std::uint32_t>;

std::vector<std::pair<IdentityPair, double>> pair_differences(const std::vector<Reading>& members,
                                                              const Fleet& fleet) {
  std::vector<std::pair<IdentityPair, double>> differences;
  for (const Reading& a : members) {
    for (const Reading& b : members) {
      const IdentityPair pair{fleet.participants[a.participant].identity,
                              fleet.participants[b.participant].identity};
      if (pair.first < pair.second) differences.emplace_back(pair, std::log(a.time_ns / b.time_ns));
    }
  }
  return differences;
}

template <class Key>
std::map<Key, Cohort> split_by(Key Subject::* key, const Cohort& cohort,
                               const std::vector<Participant>& participants) {
  Cohort kind = cohort;
  kind.readings.clear();
  std::map<Key, Cohort> parts;
  for (const Reading& reading : cohort.readings) {
    parts.try_emplace(participants[reading.participant].subject.*key, kind)
        .first->second.readings.push_back(reading);
  }
  return parts;
}

}  // namespace

bool is_steady(const Cohort& cohort) {
  constexpr double kShortestSteadyNs = 50'000;
  const bool large_in_a_node = cohort.description.component == Component::gpu_links &&
                               !cohort.shares_gpus && cohort.parts &&
                               cohort.parts->bytes() >= 64 * kMiB;
  return (cohort.scope == Scope::device || large_in_a_node) &&
         cohort.description.steadiness != Steadiness::noisy &&
         std::ranges::any_of(cohort.readings, [](const Reading& reading) {
           return reading.time_ns >= kShortestSteadyNs;
         });
}

std::size_t hosts_in(const Cohort& cohort, const Fleet& fleet) {
  std::set<std::string_view> hosts;
  for (const Reading& reading : cohort.readings) {
    const Subject& subject = fleet.participants[reading.participant].subject;
    hosts.insert(subject.host.empty() ? subject.file : subject.host);
  }
  return hosts.size();
}

std::vector<std::vector<Reading>> by_identity(const Cohort& cohort,
                                              const std::vector<Participant>& participants) {
  const auto identity = [&](const Reading& reading) {
    return participants[reading.participant].identity;
  };
  std::vector<Reading> readings = cohort.readings;
  std::ranges::sort(readings, {}, [&](const Reading& reading) {
    return std::pair(identity(reading), reading.time_ns);
  });
  std::vector<std::vector<Reading>> members;
  for (const Reading& reading : readings) {
    if (members.empty() || identity(members.back()[0]) != identity(reading)) members.emplace_back();
    members.back().push_back(reading);
  }
  return members;
}

std::vector<Reading> members_of(const Cohort& cohort,
                                const std::vector<Participant>& participants) {
  std::vector<Reading> members;
  for (const auto& own : by_identity(cohort, participants))
    members.push_back(own[(own.size() - 1) / 2]);
  std::ranges::sort(members, {}, &Reading::time_ns);
  return members;
}

std::map<std::string, Cohort> by_host(const Cohort& cohort,
                                      const std::vector<Participant>& participants) {
  return split_by(&Subject::host, cohort, participants);
}

std::map<std::optional<int>, Cohort> by_link(const Cohort& cohort,
                                             const std::vector<Participant>& participants) {
  return split_by(&Subject::device, cohort, participants);
}

// Faults only ever slow a GPU down, so the middle of an even count is its faster candidate.
Usual usual_among(const std::vector<Reading>& members) {
  const Reading& middle = members[(members.size() - 1) / 2];
  return {middle, members.size() > 1 ? middle.conditions.sm_clock_mhz : 0.0};
}

Usual usual_among_fast(const std::vector<Reading>& members, double margin, double wide_margin) {
  constexpr double kVeryFew =
      1.5;  // one of up to four, or any two, must be this much further ahead
  const Usual usual = usual_among(members);
  const std::size_t last = members.size() - 1;
  const auto ahead = [&](std::size_t i) {
    return std::log(usual.reading.time_ns / members[i].time_ns);
  };
  const auto of = [&](std::size_t i) {
    return Usual{members[i], static_cast<double>(members[i].conditions.sm_clock_mhz)};
  };
  if (last >= 4 && ahead(last / 4) > margin) return of(last / 4);
  if (last >= 4 && ahead(last / 8) > wide_margin) return of(last / 8);
  const std::size_t fastest = last >= 4 ? 1 : 0;
  return ahead(fastest) > kVeryFew * wide_margin ? of(fastest) : usual;
}

SiblingNoise::SiblingNoise(const Fleet& fleet, std::size_t figures) : figures_(figures) {
  std::map<Key, Differences> pools;
  // Among two or three GPUs, one that is slow throughout would pass for noise. So each pair's usual
  // difference is taken out first.
  std::map<std::pair<Key, IdentityPair>, std::vector<double>> of_pairs;
  for (const Cohort& cohort : fleet.cohorts) {
    if (cohort.cached || cohort.scope == Scope::host) continue;
    const std::vector<Reading> members = members_of(cohort, fleet.participants);
    if (members.size() < 2 || members.size() >= kEnoughForOneCase) continue;
    const Key of_model{cohort.model, is_steady(cohort), std::nullopt};
    std::vector<double> sizes;
    for (const auto& [pair, difference] : pair_differences(members, fleet)) {
      members.size() < 4 ? of_pairs[{of_model, pair}].push_back(difference)
                         : sizes.push_back(std::abs(difference));
    }
    if (sizes.empty()) continue;
    for (const Key& key :
         {of_model, Key{cohort.model, is_steady(cohort), cohort.description.component}}) {
      Differences& pool = pools[key];
      pool.sizes.insert(pool.sizes.end(), sizes.begin(), sizes.end());
      pool.freedom += static_cast<double>(members.size() - 1);
      ++pool.cases;
    }
  }
  for (const auto& [key, differences] : of_pairs) pools[key.first].add_pair(differences);
  for (const auto& [key, pool] : pools) {
    if (pool.cases > 1 && pool.sizes.size() >= kEnoughDifferences)
      margins_[key] = pool.margin(figures);
  }
}

// A large cohort has its own spread, from a sample of its pairs.
double SiblingNoise::margin(const Cohort& cohort, const std::vector<Reading>& members) const {
  if (members.size() >= kEnoughForOneCase) {
    constexpr std::uint64_t kPairs = 2000;
    Differences own{.freedom = static_cast<double>(members.size() - 1)};
    for (std::uint64_t i = 0; i < kPairs; ++i) {
      const std::size_t a = hash_of(0, i) % members.size();
      const std::size_t b = hash_of(1, i) % members.size();
      if (a != b) own.sizes.push_back(std::abs(std::log(members[a].time_ns / members[b].time_ns)));
    }
    return own.margin(figures_);
  }
  for (const auto component :
       {std::optional(cohort.description.component), std::optional<Component>()}) {
    const auto found = margins_.find({cohort.model, is_steady(cohort), component});
    if (found != margins_.end()) return found->second;
  }
  return 0;
}

}  // namespace assay
