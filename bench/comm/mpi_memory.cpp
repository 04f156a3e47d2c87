#include "bench/comm/mpi_memory.h"

#include <algorithm>
#include <numeric>

#include "support/core/lists.h"

namespace assay {
namespace {

void copy_now(Device& device, void* to, const void* from, const Region& region) {
  if (region.count == 0) return;
  device.copy(to, from, region.count * size_of(type_of(region.pattern)));
  device.synchronize();
}

std::vector<MpiPlace> mpi_places(const Catalogue& catalogue) {
  const Job& job = catalogue.job();
  if (job.memory.empty()) {
    return {{"host", MpiMemory::host},
            {job.vendor, MpiMemory::device, job.no_gpu_mpi, true},
            {"staged", MpiMemory::staged, job.no_gpu, false, true}};
  }
  const std::string& own = catalogue.options().memory;
  MpiMemory memory = own == "staged" ? MpiMemory::staged : MpiMemory::device;
  if (own.empty() || own == "host") memory = MpiMemory::host;
  return {{job.memory, memory, job.no_memory, job.has_device_buffers}};
}

}  // namespace

void MpiPlace::describe(CaseTraits& traits) const {
  traits.uses_gpu = memory != MpiMemory::host;
  if (traits.unavailable.empty()) traits.unavailable = unavailable;
}

Axis mpi_where_axis(const Catalogue& catalogue) {
  AxisValues values;
  for (const MpiPlace& place : mpi_places(catalogue))
    values.emplace_back(place.where).rare = place.rare;
  return {"where", values};
}

MpiPlace mpi_place_of(const Catalogue& catalogue, const CaseName& name) {
  const std::vector<MpiPlace> places = mpi_places(catalogue);
  return *std::ranges::find(places, name.where, &MpiPlace::where);
}

std::vector<void*> MpiFixture::wire_buffers(const std::vector<void*>& buffers,
                                            const std::vector<std::uint64_t>& sizes) {
  if (memory_ != MpiMemory::staged) return buffers;
  require_memory(host(), std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
  return transformed(sizes,
                     [&](std::uint64_t bytes) { return keep(gpu().allocate_pinned(bytes)); });
}

void MpiFixture::expect(const Message& message) {
  output(message.home);
  if (message.wire != message.home.data)
    output({&gpu(), message.wire, message.home.count, message.home.pattern});
}

void MpiFixture::stage_out(const Message& message) const {
  if (memory_ == MpiMemory::staged) copy_now(gpu(), message.wire, message.home.data, message.home);
}

void MpiFixture::stage_in(const Message& message) const {
  if (memory_ == MpiMemory::staged) copy_now(gpu(), message.home.data, message.wire, message.home);
}

}  // namespace assay
