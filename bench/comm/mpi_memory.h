#pragma once

#include <vector>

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

  void describe(CaseTraits& traits) const;
};

// The one that --memory settles, or else all.
Axis mpi_where_axis(const Catalogue& catalogue);
MpiPlace mpi_place_of(const Catalogue& catalogue, const CaseName& name);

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
                                  const std::vector<std::uint64_t>& sizes);

  // Staged data is checked on the way too, or a stale copy could stand in for a lost message.
  void expect(const Message& message);

  void stage_out(const Message& message) const;
  void stage_in(const Message& message) const;

 private:
  MpiMemory memory_;
};

}  // namespace assay
