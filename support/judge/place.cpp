#include "support/judge/place.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/results/inference.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"

namespace assay {

std::string Place::part() const {
  constexpr std::size_t kLongestList = 60;
  if (kind == Kind::link) return "ranks " + number_ranges(ranks);
  if (kind == Kind::network_switch) return "switch " + name;
  if (kind == Kind::spine && name != "spine") return "spine " + name;
  if (is_fabric()) return name;
  if (kind == Kind::port)
    return name.empty() ? fmt::format("port of GPU {}", number().value_or(0)) : "port " + name;
  if (spans_hosts()) {
    const std::string list = compress_host_list(hosts);
    return list.size() <= kLongestList
               ? "job on " + list
               : fmt::format("job on {} and {} more", hosts[0], hosts.size() - 1);
  }
  if (index) return fmt::format("GPU {} ({})", *index, bus_id);
  if (is_gpu()) return device ? fmt::format("GPU {}", *device) : "GPU " + bus_id;
  return kind == Kind::rank ? fmt::format("rank {}", rank.value_or(0)) : "";
}

std::string Place::label() const {
  if (spans_hosts() || is_fabric()) return part();
  return std::string(trim(fmt::format("{} {}", host.empty() ? file : host, part())));
}

std::string Place::gpu_key() const {
  if (!bus_id.empty()) return lower_case(bus_id);
  return uuid.empty() && device ? std::to_string(*device) : uuid;
}

bool Place::overlaps(const Place& other) const {
  return gpu_key().empty() || other.gpu_key().empty() || gpu_key() == other.gpu_key();
}

std::vector<std::string> Place::nodes() const {
  return spans_hosts() ? hosts : std::vector{host.empty() ? file : host};
}

void Place::set_hosts(std::vector<std::string> names) {
  names = distinct(names, std::identity{});
  host = names.size() == 1 ? names.front() : "";
  if (names.size() == 1) names.clear();
  std::ranges::replace(names, std::string(), file);
  hosts = std::move(names);
}

void Place::set_ranks(const std::map<int, std::string>& with_hosts) {
  ranks = transformed(with_hosts, [](const auto& own) { return own.first; });
  set_hosts(transformed(with_hosts, [](const auto& own) { return own.second; }));
}

Place place_of(const RankInfo& rank, const std::string& file) {
  return {.kind = rank.device ? Place::Kind::gpu : Place::Kind::rank,
          .host = rank.host,
          .device = rank.device,
          .rank = rank.rank,
          .model = fact_or(rank.facts, rank.device ? "device_name" : "cpu"),
          .uuid = fact_or(rank.facts, "uuid"),
          .bus_id = fact_or(rank.facts, "bus_id"),
          .file = file,
          .index = gpu_index(rank),
          .name = fact_or(rank.facts, "nic"),
          .other_ports = fact_or(rank.facts, "other_nics")};
}

std::string place_names(const std::vector<Place>& places) {
  std::map<std::string, std::set<int>> gpus;
  std::set<std::string> names;
  for (const Place& place : places) {
    if (place.device) gpus[place.host].insert(*place.number());
    if (!place.device) names.insert(place.names_a_host() ? place.label() : "an unnamed host");
  }
  for (const auto& [host, devices] : gpus) {
    names.emplace(
        trim(fmt::format("{} GPU {}", host, number_ranges({devices.begin(), devices.end()}))));
  }
  return first_few({names.begin(), names.end()});
}

// "NVIDIA H100 80GB HBM3 MIG 1g.10gb", "GRID A100-4C" or "NVIDIA L40S-12Q"
bool is_gpu_slice(const std::string& model) {
  const bool has_profile = model.size() > 2 && (model.ends_with('C') || model.ends_with('Q')) &&
                           is_digit(model[model.size() - 2]);
  return has_profile || contains(model, "MIG");
}

}  // namespace assay
