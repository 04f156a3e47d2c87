#include "support/judge/ranges.h"

#include <algorithm>
#include <cmath>

#include "support/core/text.h"

namespace assay {
namespace {

// A case without a size, such as the test of all memory, is as large as it can be.
bool is_at_least(const CaseName& name, std::uint64_t size) {
  const auto is_long = [&](const char* side) { return name.number(side).value_or(size) >= size; };
  return name.number("bytes") ? is_long("bytes") : is_long("m") && is_long("n") && is_long("k");
}

// Drivers call some GPUs "NVIDIA Graphics Device", so the id counts where both sides have one.
bool is_for_device(const Range& range, const Participant& own) {
  const auto is_id = [](const std::string& device) {
    return device.size() == std::string_view("10de:2330").size() && device[4] == ':';
  };
  const bool by_id = !own.specs.pci_id.empty() && !is_gpu_slice(own.place.model) &&
                     std::ranges::any_of(range.devices, is_id);
  if (by_id) return std::ranges::count(range.devices, own.specs.pci_id, lower_case) > 0;
  return range.devices.empty() || contains(range.devices, own.place.model);
}

bool applies(const Range& range, const RangeQuery& query) {
  return query.ranks >= range.min_ranks &&
         range.component.value_or(query.component) == query.component &&
         (!query.shares_link || range.low_when_shared) &&
         !(range.assay_only && query.is_imported) &&
         !(range.is_built_in() && is_gpu_slice(query.participant.place.model)) &&
         is_for_device(range, query.participant);
}

// One GPU's share of its node's RDMA ports, as far as its PCIe link can carry it. Ports that do not
// divide among the GPUs are for storage.
double nic_gbps_of_one_gpu(const Specs& specs) {
  const double gpus = std::max(specs.gpus_on_bus, specs.ranks_on_host);
  const double ports = specs.rdma_ports / gpus;
  const double port_gbps = specs.rdma_gbits / 8.0;
  const double most = specs.pcie_gbps() > 0 ? kPolicy.pcie_payload * specs.pcie_gbps() : port_gbps;
  return std::min(most, (ports > 1 ? std::floor(ports) : ports) * port_gbps);
}

// In GB/s, or 0 if the result does not say.
double rate_of(Range::Link link, const RangeQuery& query) {
  const Specs& specs = query.job;
  if (link == Range::Link::port) return query.port_gbps;
  if (link == Range::Link::nvlinks) return specs.has_nvswitch ? specs.nvlink_gbps : 0;
  if (link == Range::Link::pcie) return specs.has_health ? specs.pcie_gbps() : 0;
  const bool adds_up = link == Range::Link::node_nics && query.hosts > 1;
  return nic_gbps_of_one_gpu(specs) *
         (adds_up ? static_cast<double>(query.ranks) / static_cast<double>(query.hosts) : 1);
}

}  // namespace

const std::vector<Id>& Ranges::for_case(const RangeQuery& query) {
  const auto [known, is_new] = by_case_.try_emplace(query.name);
  const auto starts_name = [&](const std::string& start) { return query.name.starts_with(start); };
  for (Id id = 0; is_new && id < all.size(); ++id) {
    if (std::ranges::any_of(all[id].cases, starts_name) &&
        is_at_least(query.parts, all[id].min_size))
      known->second.push_back(id);
  }
  return known->second;
}

double Ranges::required_by(const Range& range, const RangeQuery& query, double bytes) const {
  if (range.is_cap()) return range.high;
  const Specs& specs = query.participant.specs;
  double low = query.shares_link ? range.low_when_shared.value_or(0) : range.low;
  // A lower power limit may cost a lasting rate as much, but a burst ends before its full effect.
  if (range.is_built_in() && query.component == Component::compute)
    low *= std::pow(specs.power_share(), range.counter.starts_with("best_") ? 0.5 : 1);
  // The ranges for GPUs that copy at once allow for three on an uplink.
  const float crowding =
      query.shares_link && specs.gpus_on_uplink > 3 ? 3 / specs.gpus_on_uplink : 1;
  if (range.is_built_in() && query.component == Component::host_link)
    low *= specs.share_of_peak * crowding;
  if (range.percent_of == Range::Link::none) return low;

  low *= rate_of(range.percent_of, query) / 100;
  if (query.component == Component::network && query.hosts > 1) low /= oversubscription;
  const bool is_collective = range.counter == "busbw_GBps";
  const double latency_ns =
      is_collective ? kPolicy.latency_ns_for_each_rank * static_cast<double>(query.ranks) : 0;
  return low > 0 ? bytes / (bytes / low + latency_ns) : 0;
}

// Every range of an order counts, and the user's first for each counter. Unless one of those is for
// a rate, so do the first built-in range and the first that follows from the links.
Limit Ranges::limit_for(const RangeQuery& query, const Figures& figures) {
  Limit tightest;
  std::set<std::string_view> counters;
  bool has_users_rate = false;
  bool has_fixed = false;
  bool has_link = false;
  for (const Id id : for_case(query)) {
    const Range& range = all[id];
    bool& has_such = range.percent_of == Range::Link::none ? has_fixed : has_link;
    const bool is_replaced =
        has_users_rate || has_such || (range.is_guess && (has_link || query.hosts > 1));
    if ((range.is_built_in() && is_replaced) || !applies(range, query)) continue;
    const std::optional<double> value = figures.counter(range.counter);
    if (!value) continue;
    const Limit limit{static_cast<float>(*value),
                      static_cast<float>(required_by(range, query, *value * figures.mean_ns)), id};
    if (!(limit.required > 0)) continue;
    const bool is_users = !range.is_built_in();
    if (is_users && !counters.insert(range.counter).second && !range.is_ordered) continue;
    has_such |= !is_users;
    has_users_rate |= is_users && !range.is_cap();
    applied.insert(id);
    if (range.is_built_in() && excess_over(tightest) > 0) continue;  // an earlier one was missed
    if (excess_over(limit) > excess_over(tightest)) tightest = limit;
  }
  return tightest;
}

double Ranges::excess_over(const Limit& limit) const {
  if (limit.required == 0) return -HUGE_VAL;
  const double measured = std::max<double>(limit.measured, 1e-30);
  return std::log(all[limit.range].is_cap() ? measured / limit.required
                                            : limit.required / measured);
}

}  // namespace assay
