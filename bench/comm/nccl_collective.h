#pragma once

#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "bench/comm/calls.h"
#include "support/comm/nccl.h"
#include "support/harness/fixture.h"

namespace assay {

// The memory that each selected case needs. Fixtures are all made before the first one runs, so the
// first can reserve enough for the last.
using WorkspaceNeeds = std::shared_ptr<std::set<std::uint64_t>>;

// One NCCL call, again and again. As in nccl-tests, each call takes the next of several slots in
// the communicator's workspace, so that it does not find its data in the L2 cache.
class NcclCollective : public Fixture {
 public:
  NcclCollective(const CaseName& name, const Collective* collective, WorkspaceNeeds needs);

  void connect() override;
  Work prepare() override;
  void launch() override;
  void launch_for_check() override;
  void poll() override { nccl_->poll(); }

  bool has_output() const override { return can_be_checked(); }
  void poison_output() override;
  std::optional<Mismatch> find_mismatch() override;
  void corrupt_output() override;
  Attributes details() override { return observed_; }

 protected:
  void queue(GpuStream& stream, std::uint64_t calls);

  // The first time in a case, runs the calls and notes what NCCL chose for them.
  void observe_once(const std::function<void()>& calls);

 private:
  struct Slot {
    void* from = nullptr;
    void* to = nullptr;
    std::vector<Region> outputs;
  };

  bool can_be_checked() const { return !call_.in_place || call_.collective->in_place; }
  void queue_iterations(GpuStream& stream, std::uint64_t iterations);
  void wait_as_asked();
  void* workspace(std::uint64_t bytes);
  Slot prepare_slot(void* from, void* to, const Exchange& exchange);
  Slot prepare_uneven_slot(void* from, void* to);

  Call call_;
  WorkspaceNeeds needs_;
  Nccl* nccl_ = nullptr;
  std::uint64_t count_ = 0;
  std::vector<Slot> slots_;
  std::uint64_t calls_since_poison_ = 0;
  std::uint64_t calls_in_graph_ = 0;
  std::function<void()>* graph_ = nullptr;
  GpuTimer* completion_ = nullptr;
  bool has_observed_ = false;
  Attributes observed_;
};

// Makes a family one of NCCL's: adds the keys of the flags that change its meaning.
void add_nccl_keys(const Catalogue& catalogue, FamilySpec& family);

}  // namespace assay
