#include "bench/comm/peer_memory.h"

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {

PeerMemory::PeerMemory(std::unique_ptr<Communicator> node, Device& device, std::uint64_t bytes)
    : node_(std::move(node)), mapped_(static_cast<std::size_t>(node_->size())) {
  try {
    require_memory(device, bytes);
    own_ = device.allocate_shared(bytes);
  } catch (const std::exception&) {
    allocation_error_ = std::current_exception();
  }
  const std::vector<std::string> errors = map_all(device, node_->gather_to_all(own_.handle));
  const std::vector<std::string> errors_by_rank = node_->gather_to_all(join(errors, "\n"));
  for (std::size_t local = 0; local < mapped_.size(); ++local) {
    const std::string_view theirs = split(errors_by_rank[local], '\n').at(node_->rank());
    if (!theirs.empty()) mapped_[local].reset();
    if (access_error_.empty()) access_error_ = errors[local].empty() ? theirs : errors[local];
  }
}

// By rank, why its buffer could not be mapped.
std::vector<std::string> PeerMemory::map_all(Device& device,
                                             const std::vector<std::string>& handles) {
  std::vector<std::string> errors(handles.size());
  for (int local = 0; local < node_->size(); ++local) {
    if (local == node_->rank()) continue;
    try {
      if (handles[local].empty()) throw Unavailable("it has no buffer to share");
      mapped_[local] = device.map_shared(handles[local]);
    } catch (const Unavailable& error) {
      errors[local] = error.what();
    }
  }
  return errors;
}

// CUDA forbids freeing a buffer that another process still has mapped.
PeerMemory::~PeerMemory() {
  mapped_.clear();
  MPI_Barrier(node_->mpi());
}

void* PeerMemory::own() const {
  if (allocation_error_) std::rethrow_exception(allocation_error_);
  return own_.data.get();
}

void* PeerMemory::of(int local) const { return mapped_.at(static_cast<std::size_t>(local)).get(); }

}  // namespace assay
