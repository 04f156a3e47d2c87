#include "tools/assay/compare/places.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

enum class Likeness { same, identity, position, model, any };

std::string match_key(const Place& place, Likeness likeness) {
  if (likeness == Likeness::same) return place.identity + '\n' + place.position;
  if (likeness == Likeness::identity) return place.identity;
  if (likeness == Likeness::position) return place.position;
  return likeness == Likeness::model ? place.model : "";
}

using PlacesByKey = std::map<std::string, std::vector<PlaceId>>;

PlacesByKey by_key(const std::vector<Place>& places, const std::vector<PlaceId>& ids,
                   Likeness likeness) {
  PlacesByKey groups;
  for (const PlaceId id : ids) groups[match_key(places[id], likeness)].push_back(id);
  return groups;
}

std::string joined(const std::set<std::string>& words) {
  return join({words.begin(), words.end()}, ", ");
}

}  // namespace

Place host_place(const RankInfo& rank) {
  return {rank.host, rank.host, fact_or(rank.facts, "cpu"), rank.host, rank.host};
}

Place gpu_place(const RankInfo& rank) {
  if (!rank.device) return host_place(rank);
  // Slurm and containers renumber GPUs, so the bus id says better than the ordinal where one sits.
  const std::string position =
      rank.host + ' ' + fact_or(rank.facts, "bus_id", std::to_string(*rank.device));
  return {fact_or(rank.facts, "uuid", position),
          position,
          fact_or(rank.facts, "device_name"),
          std::string(trim(fmt::format("{} GPU {}", rank.host, *rank.device))),
          rank.host,
          rank.device};
}

Place link_place(const std::vector<const RankInfo*>& ranks) {
  Place link{.host = ranks.front()->host};
  std::vector<std::string> labels;
  for (const RankInfo* rank : ranks) {
    const Place end = gpu_place(*rank);
    link.identity += end.identity + '\n';
    link.position += end.position + '\n';
    labels.push_back(end.label);
    if (rank->host != link.host) link.host.clear();
  }
  link.label = labels.size() == 2 ? join(labels, " to ") : "group of " + first_few(labels, 1);
  return link;
}

Place job_place(const Result& result) {
  if (result.ranks.empty()) {
    Place host = host_place({.host = fact_or(result.context.facts, "host_name")});
    if (result.context.num_cpus > 0) host.model = counted(result.context.num_cpus, "CPU");
    return host;
  }
  std::set<std::string> identities;
  std::set<std::string> hosts;
  std::set<std::string> models;
  for (const RankInfo& rank : result.ranks) {
    const Place place = gpu_place(rank);
    identities.insert(place.identity);
    hosts.insert(place.host);
    models.insert(place.model);
  }
  Place job = gpu_place(result.ranks.front());
  job.position = joined(hosts);
  if (identities.size() == 1) return job;
  return {joined(identities), job.position,
          fmt::format("{} x {}", identities.size(), joined(models)),
          hosts.size() == 1 ? job.host : "job on " + first_few({hosts.begin(), hosts.end()}, 1),
          hosts.size() == 1 ? job.host : ""};
}

std::string place_names(const std::vector<const Place*>& places) {
  std::map<std::string, std::set<int>> gpus;
  std::set<std::string> names;
  for (const Place* place : places) {
    if (place->device) {
      gpus[place->host].insert(*place->device);
    } else {
      names.insert(place->label.empty() ? "an unnamed host" : place->label);
    }
  }
  for (const auto& [host, devices] : gpus) {
    names.emplace(
        trim(fmt::format("{} GPU {}", host, number_ranges({devices.begin(), devices.end()}))));
  }
  return first_few({names.begin(), names.end()});
}

PlaceMatches match_places(const std::vector<Place>& base_places, std::vector<PlaceId> base,
                          const std::vector<Place>& next_places, std::vector<PlaceId> next) {
  using enum Likeness;
  const std::vector<PlaceId> whole_base = base;
  const PlacesByKey identities = by_key(next_places, next, identity);
  const PlacesByKey positions = by_key(next_places, next, position);
  PlaceMatches found;
  for (const Likeness likeness : {same, identity, position, model, any}) {
    PlacesByKey free = by_key(base_places, base, likeness);
    PlacesByKey all = by_key(base_places, whole_base, likeness);
    const PlacesByKey wanted = by_key(next_places, next, likeness);
    base.clear();
    next.clear();
    for (const auto& [key, ids] : wanted) {
      std::vector<PlaceId> partners = std::exchange(free[key], {});
      if (partners.empty()) partners = all[key];
      if (partners.empty()) {
        next.insert(next.end(), ids.begin(), ids.end());
      } else {
        found.matches.push_back({partners, ids, likeness > identity});
      }
    }
    for (const auto& [key, ids] : free) base.insert(base.end(), ids.begin(), ids.end());
  }
  std::ranges::copy_if(base, std::back_inserter(found.lost), [&](PlaceId id) {
    return !identities.contains(base_places[id].identity) &&
           !positions.contains(base_places[id].position);
  });
  return found;
}

}  // namespace assay
