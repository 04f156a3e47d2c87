#include "bench/comm/calls.h"

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

std::vector<int> roots_of(const Catalogue& catalogue, Flow flow) {
  const Choice<int>& choice = catalogue.options().selection.roots;
  if (!has_root(flow) || (choice.listed.empty() && !choice.all)) return {0};
  std::vector<int> all(static_cast<std::size_t>(catalogue.job().ranks));
  std::iota(all.begin(), all.end(), 0);
  return choice.all ? all : choice.listed;
}

void for_each_size(const Catalogue& catalogue, Call call, CaseTraits listing,
                   const CallRange& range,
                   const std::function<void(const Call&, CaseName, CaseTraits)>& add) {
  const Selection& selection = catalogue.options().selection;
  const int ranks = catalogue.job().ranks;
  CollectiveName parts{range.where,
                       std::string(name_of(call.type)),
                       std::string(name_of(call.op)),
                       call.in_place ? "in" : "out",
                       std::to_string(call.root),
                       0,
                       std::to_string(ranks)};
  if (!catalogue.may_select(name_of(*call.collective, parts), listing)) return;
  for (const auto [bytes, quick] : range.sizes) {
    call.bytes = bytes;
    const Extent extent = extent_of(*call.collective, bytes, call.type, ranks);
    const bool empty = extent.count == 0 && call.flow() != Flow::barrier;
    if (empty && selection.sizes.empty()) continue;
    listing.quick = quick;
    listing.impossible =
        empty ? "the size leaves a rank less than one element, or for NCCL 16 bytes" : "";
    // Groups differ in size, so their blocks are rounded differently.
    parts.bytes = empty || !selection.groups.empty() ? bytes : extent.named_bytes;
    add(call, name_of(*call.collective, parts), listing);
  }
}

}  // namespace

void for_each_call(const Catalogue& catalogue, const Collective& collective, const CallRange& range,
                   const std::function<void(const Call&, CaseName, CaseTraits)>& add) {
  const auto ops = reduces(collective.flow)
                       ? catalogue.ops()
                       : std::vector<Catalogue::Offer<ReduceOp>>{{ReduceOp::sum, false}};
  for (const auto& type : catalogue.types(range.types, range.usual_types)) {
    if (type.item == DataType::tf32) continue;
    for (const auto& op : ops) {
      for (const bool in_place : {false, true}) {
        if (!(in_place ? collective.in_place : collective.out_of_place)) continue;
        for (const int root : roots_of(catalogue, collective.flow)) {
          for_each_size(catalogue, {&collective, type.item, op.item, in_place, root},
                        {.among_ranks = true, .rare_type = type.rare, .rare_op = op.rare}, range,
                        add);
        }
      }
    }
  }
}

Amount amount_of(const Call& call, const Exchange& exchange, int ranks) {
  const bool moves = ranks > 1 || !call.in_place;
  return {.bytes = moves ? static_cast<double>(exchange.extent.moved_bytes) : 0,
          .is_collective = true,
          .bus_factor = ranks > 1 ? bus_factor(call.flow(), ranks) : 0};
}

std::vector<std::uint64_t> buffer_sizes(const Call& call, const Exchange& exchange) {
  const std::uint64_t sent = exchange.sent.count * size_of(call.type);
  const std::uint64_t received = exchange.received.count * size_of(call.type);
  if (call.in_place) return {std::max(sent, received), 0};
  return {sent, received};
}

Regions regions_in(Device& device, const std::vector<void*>& buffers, const Call& call,
                   const Exchange& exchange) {
  const auto region = [&](const Exchange::Side& side, void* own) {
    return Region{&device,
                  call.in_place ? advanced(buffers[0], side.offset * size_of(call.type)) : own,
                  side.count, side.pattern};
  };
  return {region(exchange.sent, buffers[0]), region(exchange.received, buffers[1])};
}

}  // namespace assay
