#pragma once

#include "support/device/device.h"

namespace assay {

// One rank's share of its node's memory and caches.
class Host final : public Device {
 public:
  Host(int ranks_on_node, std::uint64_t cache_bytes);

  std::string_view where() const override { return "host"; }
  std::uint64_t free_bytes() const override { return free_bytes_; }
  std::uint64_t cache_bytes() const override { return cache_bytes_; }
  Buffer allocate(std::uint64_t bytes) override;
  void copy(void* to, const void* from, std::uint64_t bytes) override;
  void synchronize() override {}
  SharedBuffer allocate_shared(std::uint64_t bytes) override;
  Buffer map_shared(const std::string& handle) override;

 private:
  // Read once: later, it would depend on how far the node's other ranks have got.
  std::uint64_t free_bytes_;
  std::uint64_t cache_bytes_;
};

}  // namespace assay
