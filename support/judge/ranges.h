#pragma once

// Limits that need no second node: the built-in ones of expected_ranges.json, and the user's.
// docs/verdicts.md describes the files, and order.cpp reads them.

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/core/results/case_name.h"
#include "support/judge/figures.h"
#include "support/judge/observations.h"

namespace assay {

struct Range {
  // `low` may be a percentage of a GPU's NVLinks through a switch, of its PCIe link, of its share
  // of the node's RDMA ports, or of the shares of all the node's ranks, which a ring adds up.
  // `port` is what one RDMA port should carry in a case of the rdma family.
  enum class Link { none, nvlinks, pcie, gpu_nics, node_nics, port };
  friend constexpr auto spellings(Link) {
    return std::array{"", "nvlinks", "pcie", "gpu_nics", "node_nics", "port"};
  }

  std::vector<std::string> devices;  // names or PCI ids; empty for any
  std::vector<std::string> cases;    // how their names start
  std::uint64_t min_size = 0;        // of bytes, or of each of m, n and k
  std::string counter;
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  std::string source;
  std::optional<double> low_when_shared{};
  std::uint64_t min_ranks = 0;
  std::optional<Component> component{};
  bool assay_only = false;  // other tools' kernels are slower
  bool is_guess = false;    // at one node's NICs, which the result does not name; drains no node
  Link percent_of = Link::none;
  std::string file{};       // empty for a built-in range
  bool is_ordered = false;  // a term of --expect, which no earlier range overrides

  bool is_built_in() const { return file.empty(); }
  // Of a time, where `high` is the limit.
  bool is_cap() const { return metric_named(counter).better == Better::lower; }
};

// What decides whether a range applies to a figure.
struct RangeQuery {
  const std::string& name;
  const CaseName& parts;
  const Participant& participant;
  const Specs& job;  // what most of the job's ranks have
  Component component;
  std::uint64_t ranks;  // that work together
  std::uint64_t hosts;
  bool shares_link;
  bool is_imported;
  double port_gbps = 0;
};

class Ranges {
 public:
  Limit limit_for(const RangeQuery& query, const Figures& figures);
  double excess_over(const Limit& limit) const;  // as a logarithm; positive if it is missed

  std::vector<Range> all;  // the user's come first
  double oversubscription = 1;
  std::set<Id> applied;

 private:
  const std::vector<Id>& for_case(const RangeQuery& query);
  double required_by(const Range& range, const RangeQuery& query, double bytes) const;

  std::unordered_map<std::string, std::vector<Id>> by_case_;
};

// The file of --expect: the hosts and equipment that were ordered.
struct Order {
  std::vector<std::string> hosts;
  std::optional<int> gpus;  // these three are for each host
  std::optional<int> rdma_ports;
  std::string model;
  double oversubscription = 1;  // of the fabric: 2 for 2:1
  std::vector<Range> ranges;
  std::map<std::string, double> ports{};  // Gb/s by name, on each host
};

// Each throws UsageError with the file, the key and the cause.
Order read_order(const std::filesystem::path& path);
std::vector<Range> read_ranges(const std::filesystem::path& path);
std::vector<Range> built_in_ranges(const std::filesystem::path& path);

}  // namespace assay
