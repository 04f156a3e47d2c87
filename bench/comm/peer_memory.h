#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "support/comm/communicator.h"
#include "support/device/device.h"

namespace assay {

// A buffer on each rank of one node, which the node's other ranks map through its IPC handle.
// Creating and destroying it are collective. What fails on one rank is made known to all, and
// throws on none, so that nobody is left waiting.
class PeerMemory {
 public:
  PeerMemory(std::unique_ptr<Communicator> node, Device& device, std::uint64_t bytes);
  ~PeerMemory();
  PeerMemory(const PeerMemory&) = delete;
  PeerMemory& operator=(const PeerMemory&) = delete;

  const Communicator& node() const { return *node_; }

  // By rank on the node. Null unless the two ranks reach each other's buffers.
  void* of(int local) const;
  void* own() const;  // throws what its allocation threw

  // Why the first of the other ranks' buffers is null.
  const std::string& access_error() const { return access_error_; }

 private:
  std::vector<std::string> map_all(Device& device, const std::vector<std::string>& handles);

  std::unique_ptr<Communicator> node_;
  SharedBuffer own_;
  std::vector<Buffer> mapped_;
  std::exception_ptr allocation_error_;
  std::string access_error_;
};

}  // namespace assay
