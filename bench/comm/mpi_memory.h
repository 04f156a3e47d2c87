#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "support/core/lists.h"
#include "support/harness/catalogue.h"
#include "support/harness/fixture.h"

namespace assay {

enum class MpiMemory { host, device, staged };

// One `where` of the MPI cases, and what it means on this rank.
struct MpiPlace {
  std::string where;
  MpiMemory memory;
  std::string unavailable;
  bool device_on_any_rank = false;
  bool rare = false;

  void describe(CaseTraits& traits) const {
    traits.uses_gpu = memory != MpiMemory::host;
    if (traits.unavailable.empty()) traits.unavailable = unavailable;
  }
};

// The one that --memory settles, or else all.
inline std::vector<MpiPlace> mpi_places(const Catalogue& catalogue) {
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

inline Axis mpi_where_axis(const Catalogue& catalogue) {
  AxisValues values;
  for (const MpiPlace& place : mpi_places(catalogue))
    values.emplace_back(place.where).rare = place.rare;
  return {"where", values};
}

inline MpiPlace mpi_place_of(const Catalogue& catalogue, const CaseName& name) {
  const std::vector<MpiPlace> places = mpi_places(catalogue);
  return *std::ranges::find(places, name.where, &MpiPlace::where);
}

// The base of the MPI fixtures: buffers of any kind, and the copies that staging adds.
class MpiFixture : public Fixture {
 protected:
  explicit MpiFixture(MpiMemory memory) : memory_(memory) {}

  // Data where it lives, and the address at which MPI sees it.
  struct Message {
    Region home{};
    void* wire = nullptr;
  };

  Device& home() const { return device(memory_ != MpiMemory::host); }

  // Pinned copies of the buffers if they are staged; else the buffers themselves.
  std::vector<void*> wire_buffers(const std::vector<void*>& buffers,
                                  const std::vector<std::uint64_t>& sizes) {
    if (memory_ != MpiMemory::staged) return buffers;
    require_memory(host(), std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
    return transformed(sizes,
                       [&](std::uint64_t bytes) { return keep(gpu().allocate_pinned(bytes)); });
  }

  // Staged data is checked on the way too, or a stale copy could stand in for a lost message.
  void expect(const Message& message) {
    output(message.home);
    if (message.wire != message.home.data)
      output({&gpu(), message.wire, message.home.count, message.home.pattern});
  }

  void stage_out(const Message& message) const {
    stage(message.wire, message.home.data, message.home);
  }
  void stage_in(const Message& message) const {
    stage(message.home.data, message.wire, message.home);
  }

 private:
  void stage(void* to, const void* from, const Region& region) const {
    if (memory_ != MpiMemory::staged || region.count == 0) return;
    Gpu& staged_on = gpu();
    staged_on.copy(to, from, region.count * size_of(type_of(region.pattern)));
    staged_on.synchronize();
  }

  MpiMemory memory_;
};

}  // namespace assay
