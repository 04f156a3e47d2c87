#include "tools/assay/check/siblings.h"

#include <algorithm>
#include <cmath>

#include "support/core/statistics.h"

namespace assay {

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

// Faults only ever slow a GPU down. So the middle of an even count is its faster candidate, and the
// spread comes from the faster half, which no number of slow GPUs up to half can widen.
Usual usual_in(const Cohort& cohort, const std::vector<Participant>& participants,
               double majority_margin) {
  constexpr double kQuartileInDeviations = 0.6745;
  std::vector<Reading> members;
  for (const auto& own : by_identity(cohort, participants))
    members.push_back(own[(own.size() - 1) / 2]);
  std::ranges::sort(members, {}, &Reading::time_ns);
  const std::size_t middle = (members.size() - 1) / 2;
  const std::size_t quarter = (members.size() - 1) / 4;
  std::vector<double> logs;
  logs.reserve(members.size());
  for (const Reading& member : members) logs.push_back(std::log(member.time_ns));

  Usual usual{members.size(), members[middle],
              std::max(logs[middle] - quantile(logs, 0.25), 0.0) / kQuartileInDeviations};
  if (quarter > 0 && logs[middle] - logs[quarter] > majority_margin) {
    usual = {members.size(), members[quarter]};
  }
  if (members.size() > 1) usual.sm_clock_mhz = usual.reading.conditions.sm_clock_mhz;
  return usual;
}

std::map<std::optional<int>, Cohort> by_link(const Cohort& cohort,
                                             const std::vector<Participant>& participants) {
  Cohort kind = cohort;
  kind.readings.clear();
  std::map<std::optional<int>, Cohort> links;
  for (const Reading& reading : cohort.readings) {
    const std::optional<int> device = participants[reading.participant].subject.device;
    links.try_emplace(device, kind).first->second.readings.push_back(reading);
  }
  return links;
}

}  // namespace assay
