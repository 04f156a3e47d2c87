#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "support/core/results/result.h"
#include "support/device/device.h"

// A reliable connection between two RDMA ports, over InfiniBand or RoCE. Each side opens one, and
// they swap addresses by other means:
//
//   const auto own = open_rdma("mlx5_0:1", {}, {&host, data, bytes}, {.bytes = bytes});
//   own->connect(address_of_the_other_side, "n08 mlx5_0:1");
//   for (int i = 0; i < 1000; ++i) own->post();
//   own->finish();
namespace assay {

struct RdmaBuffer {
  Device* device;
  void* data;
  std::uint64_t bytes;
};

// What each post() moves, between this side's buffer and the other's.
struct RdmaMessage {
  std::uint64_t bytes = 0;
  std::uint64_t own_offset = 0;
  std::uint64_t peer_offset = 0;
  bool reads = false;
  bool is_urgent = false;  // for a ping-pong: it leaves at once, and inline if it is small
};

// No call waits for ever on a link that has failed. Each error starts with the port's name.
class RdmaConnection {
 public:
  RdmaConnection() = default;
  RdmaConnection(const RdmaConnection&) = delete;
  RdmaConnection& operator=(const RdmaConnection&) = delete;
  virtual ~RdmaConnection() = default;

  virtual std::string address() const = 0;
  virtual void connect(std::string_view peer_address, std::string_view peer_name) = 0;
  virtual Attributes details() const = 0;  // link_layer, mtu, queue_pairs, ...

  virtual void post() = 0;    // waits only while the queue is full
  virtual void finish() = 0;  // until all that was posted has arrived
  virtual void meet() = 0;    // until both sides have finished
  virtual void await_change(const void* byte, std::uint8_t from) = 0;  // by the other side's write
};

// Empty if libibverbs can make reliable connections on this port. It opens no device.
std::string why_no_rdma(const std::string& port);

// Throws Unavailable, with the remedy. `settings` may hold queue_pairs, depth, mtu, gid_index,
// service_level and traffic_class. The buffer must outlive the connection.
std::unique_ptr<RdmaConnection> open_rdma(const std::string& port, const Attributes& settings,
                                          const RdmaBuffer& buffer, const RdmaMessage& message);

}  // namespace assay
