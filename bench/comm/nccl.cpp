#include <algorithm>
#include <bit>

#include "bench/comm/nccl_collective.h"
#include "bench/families.h"

namespace assay {
namespace {

// Not in the table of collectives, whose readers take a message's size to be the same for all.
constexpr Collective kNcclAlltoallv{Library::nccl, "alltoallv", Flow::alltoall,
                                    Form::vector,  true,        false};

constexpr std::uint64_t kLatencySize = 64 * kKiB;
constexpr std::uint64_t kTrainingSize = 256 * kMiB;

// NVLink needs 8 GiB to saturate. The two buffers may take half of a rank's GPU memory.
std::uint64_t saturating_size(const Job& job) {
  const std::uint64_t fits = job.gpu_memory.total == 0 ? 8 * kGiB : job.gpu_memory.total / 4;
  return std::bit_floor(std::clamp(fits, kTrainingSize, 8 * kGiB));
}

std::vector<std::uint64_t> usual_nccl_sizes(const Catalogue& catalogue) {
  const Selection& selection = catalogue.options().selection;
  if (!selection.groups.empty()) return {64 * kMiB};
  if (selection.network_only) return {kGiB};
  if (catalogue.job().ranks == 1) return {kLatencySize, kTrainingSize};
  return {kLatencySize, kTrainingSize, saturating_size(catalogue.job())};
}

// Which of the cases at the usual sizes run with no filter, and in which presets.
void choose_presets(const Catalogue& catalogue, const Collective& collective, const CaseName& name,
                    CaseTraits& traits) {
  const Selection& selection = catalogue.options().selection;
  const bool several = catalogue.job().ranks > 1;
  const bool in_place = name.value("place") == "in";
  const Flow flow = collective.flow;
  if (flow == Flow::all_reduce && !in_place) traits.presets.push_back(Preset::checkup);
  if (catalogue.options().sanitizer_mode || (flow == Flow::all_reduce && !in_place)) return;
  const bool saturates = selection.sizes.empty() && name.bytes() > kTrainingSize;
  if (!selection.groups.empty() || selection.network_only) {
    traits.quick = false;
  } else if (flow == Flow::reduce_scatter && !saturates) {
    traits.quick &= !in_place || several;
  } else {
    const bool in_training =
        flow == Flow::all_gather || flow == Flow::reduce_scatter || flow == Flow::alltoall;
    traits.quick &= several && in_training && !in_place && name.bytes() > kLatencySize;
    traits.presets = {Preset::acceptance};
  }
}

}  // namespace

void add_nccl_keys(const Catalogue& catalogue, FamilySpec& family) {
  const Selection& selection = catalogue.options().selection;
  if (selection.graph) family.axes.emplace_back("graph", AxisValues{"1"});
  const auto add_key = [&](const char* key, bool applies, std::uint64_t value) {
    if (applies) family.axes.emplace_back(key, AxisValues{value});
  };
  add_key("registered", selection.registered, selection.symmetric ? 2 : 1);
  add_key("aggregated", selection.aggregated > 1, selection.aggregated);
  add_key("blocking", selection.blocking != Blocking::none,
          static_cast<std::uint64_t>(selection.blocking));
  add_key("cta_policy", selection.cta_policy > 0, selection.cta_policy.value_or(0));
  if (selection.network_only) family.axes.emplace_back("via", AxisValues{"network"});
  family.traits.uses_nccl = true;
  std::string& unavailable = family.traits.unavailable;
  unavailable = catalogue.job().no_nccl;
  const auto require = [&](bool used, int minor, std::string_view feature) {
    if (!used || !unavailable.empty() || nccl_is_at_least(minor)) return;
    unavailable =
        fmt::format("{} needs NCCL 2.{} or later, and this is {}", feature, minor, nccl_version());
  };
  require(selection.symmetric, 27, "symmetric registration");
  require(selection.cta_policy == 1, 27, "CTA policy 1");
  require(selection.cta_policy == 2, 28, "CTA policy 2");
}

void add_nccl(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const CallRange range{{"where", AxisValues{job.vendor}},
                        enumerators<DataType>(),
                        {DataType::f32},
                        {size_range(8, 16 * kGiB), usual_nccl_sizes(catalogue), {100'004}}};
  const auto needs = std::make_shared<WorkspaceNeeds::element_type>();
  const auto declare = [&](const Collective& collective) {
    FamilySpec family = collective_family(catalogue, collective, range);
    add_nccl_keys(catalogue, family);
    family.adjust = [&, shared = family.adjust](const CaseName& name, CaseTraits& traits) {
      shared(name, traits);
      choose_presets(catalogue, collective, name, traits);
      if (catalogue.options().selection.network_only && job.ranks == 1)
        traits.impossible = "--network_only needs 2 or more ranks: start one for each GPU";
      const bool in_training =
          collective.flow == Flow::all_reduce ||
          (collective.flow == Flow::alltoall && collective.form == Form::plain);
      if (job.ranks > 1 && in_training && name.bytes() > kLatencySize &&
          name.bytes() <= kTrainingSize)
        traits.soak_role = SoakRole::turn;
    };
    catalogue.declare<NcclCollective>(family, &collective, needs);
  };
  for (const Collective& collective : collectives(Library::nccl)) declare(collective);
  declare(kNcclAlltoallv);
}

}  // namespace assay
