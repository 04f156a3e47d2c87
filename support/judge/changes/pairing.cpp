// Which launches of two sides may be set against each other: the same hardware, where there is any.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "support/core/lists.h"
#include "support/judge/changes/differences.h"

namespace assay {
namespace {

// How much two places have in common, the most first.
enum Match { kSame, kHardware, kSlot, kModel, kAny };
using Keys = std::array<std::size_t, kAny + 1>;

struct KeyedTimes : PlaceTimes {
  Keys keys{};
  Id last_launch = kNoId;
};

Keys keys_of(const Observation& observation, const Observations& table) {
  constexpr std::size_t kOrder = 31;  // keeps the two directions of a link apart
  Keys keys{};
  for (const Id end : {observation.participant, observation.partner}) {
    if (end == kNoId) continue;
    const Participant& own = table.participants[end];
    // Results that name no host are taken to be of one.
    const bool is_named = own.place.names_a_host();
    const bool is_job = own.place.kind == Place::Kind::job;
    keys[kHardware] = keys[kHardware] * kOrder + table.fingerprint(own.hardware);
    keys[kSlot] = keys[kSlot] * kOrder + (is_named ? table.fingerprint(own.slot) : own.position);
    keys[kModel] =
        std::hash<std::string>()(is_job ? table.launches[own.launch].hardware : own.place.model);
  }
  keys[kSame] = keys[kHardware] * kOrder + keys[kSlot];
  return keys;
}

struct SideTimes {
  std::vector<KeyedTimes> places;
  std::map<Id, std::size_t> places_in;  // by launch
};

SideTimes side_times(const Observations& table, const CaseRecord& record, Level level,
                     bool bursts) {
  SideTimes side;
  std::map<std::size_t, std::size_t> index;
  // Of ranks that share a place, the slowest counts.
  const auto add = [&](const Observation& where, double mean_ns, double best_ns) {
    const Keys keys = keys_of(where, table);
    const auto [known, is_new] = index.try_emplace(keys[kSame], side.places.size());
    if (is_new) side.places.push_back({{table.place_of(where)}, keys});
    KeyedTimes& own = side.places[known->second];
    const Id launch = table.at(where).launch;
    const double time = std::log(bursts && best_ns > 0 ? best_ns : mean_ns);
    if (std::exchange(own.last_launch, launch) == launch) {
      own.times.back() = std::max(own.times.back(), time);
      return;
    }
    ++side.places_in[launch];
    own.times.push_back(time);
    if (best_ns > 0) own.bests.push_back(std::log(best_ns));
  };
  if (level == Level::jobs) {
    for (const LaunchTime* time : times_of(&record, table))
      add({table.launches[time->launch].job}, time->mean_ns, time->best_ns);
    return side;
  }
  for (const Id id : record.cohorts) {
    const Cohort& cohort = table.cohorts[id];
    if (cohort.kind == Place::Kind::job && cohort.group_size == 0) continue;
    // A case without a size was scaled to the first launch's work, which the sides do not share.
    const double scale = cohort.work > 0 && record.work > 0 ? record.work / cohort.work : 1;
    for (const Observation& own : cohort.observations)
      add(own, own.mean_ns * scale, own.best_ns * scale);
  }
  return side;
}

using Places = std::vector<const KeyedTimes*>;

Places all_of(const SideTimes& side) {
  return transformed(side.places, [](const KeyedTimes& place) { return &place; });
}

// The base's `free` places that the new side lacks. Failing those, the places that a new launch
// lacks, if it had fewer than any launch of the base.
std::vector<Place> lost_places(const SideTimes& base, const SideTimes& next, const Places& free) {
  std::set<std::size_t> present;
  for (const KeyedTimes& own : next.places) present.insert({own.keys[kHardware], own.keys[kSlot]});
  std::vector<Place> lost;
  for (const KeyedTimes* own : free) {
    if (!present.contains(own->keys[kHardware]) && !present.contains(own->keys[kSlot]))
      lost.push_back(own->place);
  }
  if (!lost.empty()) return lost;
  const auto [fewest, most] = std::ranges::minmax(next.places_in | std::views::values);
  if (fewest >= std::min(most, std::ranges::min(base.places_in | std::views::values))) return {};
  const auto launches = [](const KeyedTimes& own) { return own.times.size(); };
  const std::size_t usual = launches(std::ranges::max(next.places, {}, launches));
  const auto is_short = [&](const KeyedTimes& own) { return launches(own) < usual; };
  return transformed(pointers_to(next.places, is_short), &KeyedTimes::place);
}

}  // namespace

Pairings pair_up(const Observations& base, const CaseRecord& before, const Observations& next,
                 const CaseRecord& after, Level level, bool bursts) {
  const SideTimes old_side = side_times(base, before, level, bursts);
  const SideTimes new_side = side_times(next, after, level, bursts);
  if (old_side.places.empty() || new_side.places.empty()) return {};
  // Links differ by design, so none stands for another. Which of them are timed may depend on the
  // order of the hosts, so none counts as lost.
  const bool of_groups = level == Level::parts &&
                         next.cohorts[after.cohorts.front()].is_of_groups &&
                         !new_side.places.front().place.is_gpu();
  Pairings found;
  Places free = all_of(old_side);
  Places wanted = all_of(new_side);
  for (const Match match : {kSame, kHardware, kSlot, kModel, kAny}) {
    if (wanted.empty() || (of_groups && match > kHardware)) break;
    const auto key_of = [&](const KeyedTimes* place) { return place->keys[match]; };
    auto unused = grouped_by(std::exchange(free, {}), key_of);
    auto all = grouped_by(all_of(old_side), key_of);
    for (const auto& [key, own] : grouped_by(std::exchange(wanted, {}), key_of)) {
      Places partners = std::exchange(unused[key], {});
      if (partners.empty()) partners = all[key];
      if (partners.empty()) {
        append(wanted, own);
        continue;
      }
      Pairing& pairing = found.pairings.emplace_back();
      pairing.is_other_hardware = match > kHardware;
      for (const PlaceTimes* partner : partners) pairing.base.add(*partner);
      for (const PlaceTimes* place : own) pairing.next.push_back(*place);
    }
    for (const auto& [key, own] : unused) append(free, own);
  }
  if (!of_groups) found.lost = lost_places(old_side, new_side, free);
  return found;
}

}  // namespace assay
