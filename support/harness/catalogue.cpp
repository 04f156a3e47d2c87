#include "support/harness/catalogue.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "support/core/errors.h"

namespace assay {
namespace {

template <class Item>
bool contains(const std::vector<Item>& items, Item item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

template <class Item>
std::vector<Catalogue::Offer<Item>> offers(const Choice<Item>& choice,
                                           const std::vector<Item>& known,
                                           const std::vector<Item>& usual) {
  std::vector<Catalogue::Offer<Item>> offers;
  for (const Item item : choice.listed.empty() ? known : choice.listed) {
    offers.push_back({item, choice.listed.empty() && !choice.all && !contains(usual, item)});
  }
  return offers;
}

std::vector<Round> rounds_for(const Selection& selection, const Job& job) {
  if (selection.groups == "pairs") return pair_rounds(job.hosts, selection.max_rounds);
  if (selection.groups == "node") return {node_groups(job.hosts)};
  if (selection.groups == "rail") return {rail_groups(job.hosts)};
  Group everyone(job.hosts.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  return {{everyone}};
}

std::string too_few_for(const std::string& groups) {
  if (groups == "node") return "--groups=node needs a node with 2 or more ranks";
  if (groups == "rail") return "--groups=rail needs ranks on 2 or more nodes";
  return "it needs 2 or more ranks: start it under mpirun or srun";
}

}  // namespace

Catalogue::Catalogue(const Options& options, const Job& job)
    : options_(options), job_(job), filter_(options.selection.filter) {
  const std::vector<Round> rounds = rounds_for(options.selection, job);
  const auto in_their_turns = [&](const std::vector<Round>& all) {
    return std::make_shared<std::vector<Round>>(in_turns(all, job.machines, job.machine_cores));
  };
  const bool grouped = !options.selection.groups.empty();
  if (grouped) group_rounds_ = in_their_turns(rounds);
  if (grouped || job.ranks != 2) pair_rounds_ = in_their_turns(paired_up(rounds));
}

std::vector<Catalogue::Offer<DataType>> Catalogue::types(const std::vector<DataType>& known,
                                                         const std::vector<DataType>& usual) const {
  return offers(options_.selection.types, known, usual);
}

std::vector<Catalogue::Offer<ReduceOp>> Catalogue::ops() const {
  return offers(options_.selection.ops, all_reduce_ops(), {ReduceOp::sum});
}

std::vector<Catalogue::Size> Catalogue::sizes(const std::vector<std::uint64_t>& all,
                                              const std::vector<std::uint64_t>& quick,
                                              const std::vector<std::uint64_t>& awkward) const {
  const auto& given = options_.selection.sizes;
  const bool whole_catalogue = given.empty() && !options_.sanitizer_mode;
  const auto& otherwise = options_.sanitizer_mode ? awkward : all;
  std::vector<Size> sizes;
  for (const std::uint64_t bytes : given.empty() ? otherwise : given) {
    sizes.push_back({bytes, !whole_catalogue || contains(quick, bytes)});
  }
  return sizes;
}

bool Catalogue::selects(const CaseName& name, const CaseTraits& listing) const {
  if (options_.selection.filter.empty()) {
    return listing.quick && listing.unavailable.empty() && !listing.rare_where &&
           !listing.rare_type && !listing.rare_op;
  }
  if (!filter_.matches(name.str())) return false;
  const auto singled_out = [&](const auto& blank) {
    CaseName other = name;
    blank(other);
    return !filter_.matches(other.str());
  };
  const auto blank_op = [](CaseName& other) {
    for (auto& [key, value] : other.keys) {
      if (key == "op") value = "?";
    }
  };
  return (!listing.rare_where || singled_out([](CaseName& other) { other.where = "?"; })) &&
         (!listing.rare_type || singled_out([](CaseName& other) { other.type = "?"; })) &&
         (!listing.rare_op || singled_out(blank_op));
}

bool Catalogue::may_select(CaseName name, const CaseTraits& listing) const {
  const Selection& selection = options_.selection;
  if (selection.filter.empty())
    return !listing.rare_where && !listing.rare_type && !listing.rare_op;
  return filter_.may_match_like(
      name.with("graph", 1).with("registered", 1).with("groups", selection.groups).str());
}

void Catalogue::add(CaseName name, CaseTraits listing, MakeFixture make) {
  const Selection& selection = options_.selection;
  if ((selection.soak_seconds > 0) != (listing.soak_seconds > 0)) return;
  if (!selection.groups.empty()) {
    if (!listing.among_ranks) return;
    name.with("groups", selection.groups);
  }
  if (!selects(name, listing)) return;
  const auto& rounds = listing.in_pairs ? pair_rounds_ : group_rounds_;
  if (rounds && rounds->empty()) listing.impossible = too_few_for(selection.groups);
  std::string text = name.str();
  if (!listing.impossible.empty()) {
    if (first_refusal_.empty())
      first_refusal_ = fmt::format("cannot run {}: {}", text, listing.impossible);
    if (selection.filter.empty()) return;
    listing.unavailable = listing.impossible;
  }
  if (!names_.insert(text).second) return;  // sizes may round to the same count
  cases_.push_back(
      {std::move(text), std::move(listing), std::move(make), rounds, std::ssize(cases_)});
}

std::vector<Case> Catalogue::take() {
  const auto possible = [](const Case& entry) { return entry.listing.impossible.empty(); };
  if (std::any_of(cases_.begin(), cases_.end(), possible)) return std::move(cases_);
  if (!first_refusal_.empty()) throw UsageError(first_refusal_);
  const std::string& filter = options_.selection.filter;
  if (filter.empty())
    throw UsageError("no case of the quick selection fits these flags: add --benchmark_filter");
  throw UsageError(
      fmt::format("no case matches '{}' with these flags: see --benchmark_list_tests "
                  "--benchmark_filter=all, and --sizes or --shapes for other sizes",
                  filter));
}

}  // namespace assay
