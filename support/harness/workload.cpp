#include "support/harness/workload.h"

#include <numeric>

#include "support/comm/communicator.h"
#include "support/core/errors.h"
#include "support/core/lists.h"

namespace assay {

void Workload::release() {
  restored_.clear();
  outputs_.clear();
  while (!kept_.empty()) kept_.pop_back();
}

void Workload::reset() {
  poison_output();
  for (const Region& region : restored_) input(region);
}

void Workload::poison_output() {
  for (const Output& output : outputs_) {
    output.poison();
    note_progress();
  }
}

std::optional<Mismatch> Workload::find_mismatch() {
  for (const Output& output : outputs_) {
    if (auto mismatch = output.find_mismatch()) return mismatch;
    note_progress();
  }
  return std::nullopt;
}

void Workload::corrupt_output() { outputs_.at(0).corrupt(); }

Gpu& Workload::gpu() const {
  if (!resources().gpu) throw Unavailable("it needs a GPU, and this rank has none");
  resources().gpu->activate();
  return *resources().gpu;
}

std::uint64_t Workload::own_seed() const {
  return hash_of(options().seed, 1 + static_cast<std::uint64_t>(communicator().rank()));
}

std::vector<void*> Workload::allocate(Device& device, const std::vector<std::uint64_t>& sizes) {
  require_memory(device, std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
  return transformed(sizes, [&](std::uint64_t bytes) { return keep(device.allocate(bytes)); });
}

void Workload::input(const Region& region) {
  fill(region);
  note_progress();
}

void Workload::restored_input(const Region& region) {
  input(region);
  restored_.push_back(region);
}

void Workload::output(const Region& region) {
  if (region.count == 0) return;
  outputs_.push_back({[=] { poison(region); }, [=] { return find_mismatch_in(region); },
                      [=] { corrupt(region); }});
}

void Workload::output_within(const Tolerance& tolerance, const RoundedRegion& region) {
  if (region.count == 0) return;
  outputs_.push_back({[=] { poison(region); }, [=] { return find_mismatch_in(region, tolerance); },
                      [=] { corrupt(region, tolerance); }});
}

}  // namespace assay
