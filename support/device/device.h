#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace assay {

using Buffer = std::unique_ptr<void, std::function<void(void*)>>;

// Memory that the node's other processes can map, once they have its handle.
struct SharedBuffer {
  Buffer data;
  std::string handle;
};

class Gpu;

// Where data lives and work runs: the host, or a GPU with its main stream.
//
//   const Buffer buffer = device.allocate(sizeof value);
//   device.copy(buffer.get(), &value, sizeof value);
//   device.synchronize();
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::string_view where() const = 0;  // as in case names
  virtual Gpu* gpu() { return nullptr; }

  virtual std::uint64_t free_bytes() const = 0;
  virtual std::uint64_t cache_bytes() const = 0;  // this rank's share of the last level

  // Aligned for any vector access. Throws Unavailable if there is no room.
  virtual Buffer allocate(std::uint64_t bytes) = 0;

  // Between any memory that the device can reach. A GPU only queues it.
  virtual void copy(void* to, const void* from, std::uint64_t bytes) = 0;
  virtual void synchronize() = 0;
  void copy_and_wait(void* to, const void* from, std::uint64_t bytes) {
    copy(to, from, bytes);
    synchronize();
  }

  // Both throw Unavailable: a device may have no room, no IPC, or no access to the buffer's owner.
  virtual SharedBuffer allocate_shared(std::uint64_t bytes);
  virtual Buffer map_shared(const std::string& handle);
};

// Throws Unavailable, with both figures, unless the device has this much free.
void require_memory(const Device& device, std::uint64_t bytes);

inline void* advanced(void* data, std::uint64_t bytes) { return static_cast<char*>(data) + bytes; }

// Names a stretch of the run for Nsight, in a build that found NVTX.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

}  // namespace assay
