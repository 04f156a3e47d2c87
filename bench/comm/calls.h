#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "support/core/collectives/exchange.h"
#include "support/harness/catalogue.h"
#include "support/harness/workload.h"

// What the NCCL and the MPI collectives share.
namespace assay {

struct CallRange {
  Axis where;
  std::vector<DataType> types;
  std::vector<DataType> usual_types;
  SizeRange sizes;
};

// Root 0 goes without saying.
inline AxisValues roots_of(const Catalogue& catalogue) {
  const Choice<int>& choice = catalogue.options().selection.roots;
  std::vector<int> all(choice.all ? static_cast<std::size_t>(catalogue.job().ranks) : 1);
  std::iota(all.begin(), all.end(), 0);
  AxisValues roots;
  for (const int root : choice.listed.empty() ? all : choice.listed)
    roots.emplace_back(root == 0 ? "" : std::to_string(root));
  return roots;
}

// As the collective rounds them. A size that leaves nothing to send is named only if it was typed.
inline AxisValues message_sizes(const Catalogue& catalogue, const Collective& collective,
                                SizeRange range, const CaseName& outer) {
  const Selection& selection = catalogue.options().selection;
  const DataType type = outer.data_type();
  if (type == DataType::tf32) return {};
  const int ranks = catalogue.job().ranks;
  if (collective.library == Library::mpi && has_blocks(collective.flow)) range.buffers *= ranks;
  AxisValues values;
  for (const auto [bytes, usual] : catalogue.sizes(range, outer)) {
    const Extent extent = extent_of(collective, bytes, type, ranks);
    if (extent.count == 0 && selection.sizes.empty()) continue;
    // Groups differ in size, so their blocks are rounded differently.
    values.emplace_back(extent.count == 0 || !selection.groups.empty() ? bytes : extent.named_bytes,
                        usual);
  }
  if (!selection.nccl_tests_extras || !selection.groups.empty()) return values;
  // As a last resort, an empty call: some health checks only see whether NCCL runs.
  const auto is_empty = [&](std::uint64_t bytes) {
    return extent_of(collective, bytes, type, ranks).count == 0;
  };
  return std::ranges::all_of(selection.sizes, is_empty) ? AxisValues{"0"} : values;
}

// Every call of the collective over its types, reductions, places, roots and sizes.
inline FamilySpec collective_family(const Catalogue& catalogue, const Collective& collective,
                                    const CallRange& range) {
  const bool is_nccl = collective.library == Library::nccl;
  const int ranks = catalogue.job().ranks;
  FamilySpec family{.name = {is_nccl ? "nccl" : "mpi", std::string(collective.name)},
                    .description = {Scope::job, Component::network,
                                    is_nccl ? Steadiness::variable : Steadiness::noisy},
                    .axes = {range.where, catalogue.type_axis(range.types, range.usual_types)},
                    .traits = {.among_ranks = true}};
  std::vector<Axis>& axes = family.axes;
  if (reduces(collective.flow)) axes.push_back(catalogue.op_axis());
  const bool extras = catalogue.options().selection.nccl_tests_extras;
  if (collective.out_of_place)
    axes.emplace_back("place",
                      collective.in_place || extras ? AxisValues{"out", "in"} : AxisValues{"out"});
  if (has_root(collective.flow)) axes.emplace_back("root", roots_of(catalogue));
  axes.emplace_back("bytes", [&, sizes = range.sizes](const CaseName& outer) {
    return message_sizes(catalogue, collective, sizes, outer);
  });
  axes.emplace_back("ranks", AxisValues{std::to_string(ranks)});
  family.adjust = [&collective, ranks, extras](const CaseName& name, CaseTraits& traits) {
    if (extras && name.bytes() == 0) return;
    if (extent_of(collective, name.bytes(), name.data_type(), ranks).count == 0)
      traits.impossible = "the size leaves a rank less than one element, or for NCCL 16 bytes";
  };
  return family;
}

// The call that a case of that family makes.
inline Call call_of(const Collective& collective, const CaseName& name) {
  return {&collective,
          enum_named<DataType>(name.type).value_or(DataType::i8),  // a barrier has none
          enum_named<ReduceOp>(name.value("op").value_or("")).value_or(ReduceOp::sum),
          !collective.out_of_place || name.value("place") == "in",
          static_cast<int>(name.number("root").value_or(0)),
          name.bytes()};
}

// No rate where nothing moves, and no bus where there is one rank.
inline Amount amount_of(const Call& call, const Exchange& exchange, int ranks) {
  const bool moves = ranks > 1 || !call.in_place;
  return {.bytes = moves ? static_cast<double>(exchange.extent.moved_bytes) : 0,
          .is_collective = true,
          .bus_factor = ranks > 1 ? bus_factor(call.flow(), ranks) : 0};
}

// What is sent, and what is received.
inline std::pair<Region, Region> regions_in(Device& device, const std::vector<void*>& buffers,
                                            const Call& call, const Exchange& exchange) {
  const auto region = [&](const Exchange::Side& side, void* own) {
    return Region{&device,
                  call.in_place ? advanced(buffers[0], side.offset * size_of(call.type)) : own,
                  side.count, side.pattern};
  };
  return {region(exchange.sent, buffers[0]), region(exchange.received, buffers[1])};
}

}  // namespace assay
