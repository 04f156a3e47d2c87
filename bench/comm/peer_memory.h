#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "support/comm/communicator.h"
#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/device/device.h"

namespace assay {

// A buffer on each rank of one node, which the node's other ranks map through its IPC handle.
// Creating and destroying it are collective. What fails on one rank is made known to all, and
// throws on none, so that nobody is left waiting.
class PeerMemory {
 public:
  PeerMemory(std::unique_ptr<Communicator> node, Device& device, std::uint64_t bytes)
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

  // CUDA forbids freeing a buffer that another process still has mapped.
  ~PeerMemory() {
    mapped_.clear();
    MPI_Barrier(node_->mpi());
  }

  PeerMemory(const PeerMemory&) = delete;
  PeerMemory& operator=(const PeerMemory&) = delete;

  const Communicator& node() const { return *node_; }

  // By rank on the node. Null unless the two ranks reach each other's buffers.
  void* of(int local) const { return mapped_.at(static_cast<std::size_t>(local)).get(); }

  void* own() const {
    if (allocation_error_) std::rethrow_exception(allocation_error_);
    return own_.data.get();
  }

  // Why the first of the other ranks' buffers is null.
  const std::string& access_error() const { return access_error_; }

 private:
  // By rank, why its buffer could not be mapped.
  std::vector<std::string> map_all(Device& device, const std::vector<std::string>& handles) {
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

  std::unique_ptr<Communicator> node_;
  SharedBuffer own_;
  std::vector<Buffer> mapped_;
  std::exception_ptr allocation_error_;
  std::string access_error_;
};

}  // namespace assay
