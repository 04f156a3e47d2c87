#include "support/harness/workload.h"

#include <numeric>

#include "support/comm/communicator.h"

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
  for (const Region& region : outputs_) {
    poison(region);
    setting_.note_progress();
  }
}

Finding Workload::check() {
  for (const Region& region : outputs_) {
    if (Finding finding = verify(region)) return finding;
    setting_.note_progress();
  }
  return std::nullopt;
}

void Workload::corrupt_output() { corrupt(outputs_.at(0)); }

std::uint64_t Workload::own_seed() const {
  return hash_of(options().seed, 1 + static_cast<std::uint64_t>(communicator().rank()));
}

std::vector<void*> Workload::allocate(Device& device, const std::vector<std::uint64_t>& sizes) {
  require_memory(device, std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
  std::vector<void*> buffers;
  buffers.reserve(sizes.size());
  for (const std::uint64_t bytes : sizes) buffers.push_back(keep(device.allocate(bytes)));
  return buffers;
}

void Workload::input(const Region& region) {
  fill(region);
  setting_.note_progress();
}

void Workload::restored_input(const Region& region) {
  input(region);
  restored_.push_back(region);
}

void Workload::output(const Region& region) {
  if (region.count > 0) outputs_.push_back(region);
}

}  // namespace assay
