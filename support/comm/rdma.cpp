#include "support/comm/rdma.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <span>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support/comm/verbs_api.h"
#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/device/gpu.h"
#include "support/device/rdma_ports.h"

namespace assay {
namespace {

using Clock = std::chrono::steady_clock;
template <class Object>
using VerbsObject = std::unique_ptr<Object, int (*)(Object*)>;

constexpr std::size_t kMostQueuePairs = 64;
constexpr unsigned kRemoteAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

struct RdmaAddress {
  ibv_gid gid;
  std::uint64_t data, mailbox;
  std::uint32_t data_key, mailbox_key;
  std::uint16_t lid;
  std::uint8_t mtu, most_reads;
  std::array<std::uint32_t, kMostQueuePairs> queue_pairs;
};

// The list stays for the whole run, and so do its devices.
ibv_device* device_of(const std::string& port) {
  static ibv_device** const devices = verbs().get_device_list(nullptr);
  for (ibv_device** device = devices; device != nullptr && *device != nullptr; ++device) {
    if (port.substr(0, port.rfind(':')) == (*device)->name) return *device;
  }
  return nullptr;
}

class VerbsConnection final : public RdmaConnection {
 public:
  VerbsConnection(const std::string& port, Attributes settings, const RdmaBuffer& buffer,
                  const RdmaMessage& message)
      : port_(port),
        number_(parse_number<std::uint8_t>(port.substr(port.rfind(':') + 1)).value_or(1)),
        settings_(std::move(settings)),
        message_(message),
        depth_(setting("depth", 128)),
        in_flight_(message.is_urgent ? 1 : setting("queue_pairs", 4)),
        context_(made(verbs().open_device(device_of(port)), verbs().close_device, "open it")),
        domain_(made(verbs().alloc_pd(context_.get()), verbs().dealloc_pd, "use it")),
        completions_(
            made(verbs().create_cq(context_.get(), depth_ * static_cast<int>(in_flight_.size()),
                                   nullptr, nullptr, 0),
                 verbs().destroy_cq, "create a completion queue")),
        mailbox_region_(made(register_memory(&mailbox_, sizeof mailbox_, kRemoteAccess),
                             verbs().dereg_mr, "register memory")),
        data_region_(register_data(buffer)) {
    own_.data = std::bit_cast<std::uintptr_t>(buffer.data);
    own_.data_key = data_region_->rkey;
    own_.mailbox = std::bit_cast<std::uintptr_t>(&mailbox_.peers_meetings);
    own_.mailbox_key = mailbox_region_->rkey;
    read_port();
    for (std::size_t i = 0; i < in_flight_.size(); ++i)
      own_.queue_pairs.at(i) = queue_pairs_.emplace_back(create_queue_pair())->qp_num;
  }

  std::string address() const override {
    return {reinterpret_cast<const char*>(&own_), sizeof own_};
  }

  void connect(std::string_view peer_address, std::string_view peer_name) override {
    std::memcpy(&peer_, peer_address.data(), std::min(peer_address.size(), sizeof peer_));
    peer_name_ = peer_name;
    if (std::ranges::count(peer_.queue_pairs, 0) != std::ranges::count(own_.queue_pairs, 0))
      throw UsageError("the two sides must have the same number of queue pairs");
    for (std::size_t i = 0; i < queue_pairs_.size(); ++i) start(i);
    chain_requests();
  }

  Attributes details() const override { return details_; }

  void post() override {
    if (++held_back_ == std::ssize(requests_)) post_held_back();
  }

  void finish() override {
    if (held_back_ > 0) post_held_back();
    while (std::ranges::max(in_flight_) > 0) reap();
  }

  void meet() override {
    finish();
    ++mailbox_.meetings;
    tell_meetings();
    await([&] { return mailbox_.peers_meetings >= mailbox_.meetings; });
  }

  void await_change(const void* byte, std::uint8_t from) override {
    reap();  // while the message is on its way
    await([=] { return *static_cast<const volatile std::uint8_t*>(byte) != from; });
  }

 private:
  // A site tells NCCL which class and partition its fabric is set up for, so those count here too.
  int setting(const char* key, int otherwise, const char* variable = "") const {
    const char* of_nccl = std::getenv(variable);
    const std::string text = fact_or(settings_, key, of_nccl == nullptr ? "" : of_nccl);
    const int value = parse_number<int>(text).value_or(-1);
    return value < 0 ? otherwise : value;
  }

  template <class Object>
  VerbsObject<Object> made(Object* object, int (*destroy)(Object*), const char* action) const {
    if (object != nullptr) return {object, destroy};
    const int error = errno;
    std::string text = fmt::format("{}: cannot {}: {}", port_, action, std::strerror(error));
    rlimit locked{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    if ((error == ENOMEM || error == EPERM) && locked.rlim_cur != RLIM_INFINITY) {
      text += fmt::format("; the memlock limit is {}, so raise it with ulimit -l unlimited",
                          format_bytes(locked.rlim_cur));
    }
    throw Unavailable(text);
  }

  ibv_mr* register_memory(void* data, std::uint64_t bytes, unsigned access) const {
    return verbs().reg_mr_iova2(domain_.get(), data, bytes, std::bit_cast<std::uintptr_t>(data),
                                access);
  }

  // Without relaxed ordering many hosts fall far short of a port's rate. GPU memory that cannot be
  // registered as a dma-buf may still be known to a peer memory module.
  VerbsObject<ibv_mr> register_data(const RdmaBuffer& buffer) {
    constexpr unsigned kAccess = kRemoteAccess | IBV_ACCESS_RELAXED_ORDERING;
    Gpu* gpu = buffer.device->gpu();
    ibv_mr* region = nullptr;
    if (gpu != nullptr && verbs().reg_dmabuf_mr != nullptr) {
      if (const auto file = gpu->export_dma_buf(buffer.data, buffer.bytes)) {
        region = verbs().reg_dmabuf_mr(domain_.get(), 0, buffer.bytes,
                                       std::bit_cast<std::uintptr_t>(buffer.data), *file, kAccess);
        close(*file);
      }
    }
    if (gpu != nullptr) details_["gpudirect"] = region != nullptr ? "dma-buf" : "peermem";
    if (region == nullptr) region = register_memory(buffer.data, buffer.bytes, kAccess);
    return made(region, verbs().dereg_mr,
                gpu == nullptr ? "register memory"
                               : "register GPU memory, which takes the GPU's open kernel modules "
                                 "with Linux 5.12, or nvidia_peermem");
  }

  ibv_port_attr port_state() const {
    ibv_port_attr state{.max_mtu = IBV_MTU_256, .active_mtu = IBV_MTU_256};
    verbs().query_port(context_.get(), number_, reinterpret_cast<_compat_ibv_port_attr*>(&state));
    return state;
  }

  void read_port() {
    const ibv_port_attr port = port_state();
    if (port.state != IBV_PORT_ACTIVE) throw Unavailable(inactive_port_advice(port_));
    if (message_.bytes > port.max_msg_sz) {
      throw Unavailable(
          fmt::format("{} takes messages of {} at most", port_, format_bytes(port.max_msg_sz)));
    }
    const bool is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    details_["link_layer"] = is_roce ? "Ethernet" : "IB";
    is_routed_ = is_roce || (port.flags & IBV_QPF_GRH_REQUIRED) != 0;
    gid_index_ = setting("gid_index", is_roce ? best_gid_index(port_) : 0,
                         is_roce ? "NCCL_IB_GID_INDEX" : "");
    if (verbs().query_gid(context_.get(), number_, gid_index_, &own_.gid) != 0 ||
        own_.gid.global.interface_id == 0) {
      throw Unavailable(
          fmt::format("{} has no GID {}: give its interface an IP address, or choose another index",
                      port_, gid_index_));
    }
    ibv_device_attr device{};
    verbs().query_device(context_.get(), &device);
    own_.lid = port.lid;
    own_.most_reads =
        std::clamp(std::min(device.max_qp_rd_atom, device.max_qp_init_rd_atom), 1, 255);
    own_.mtu = std::min<unsigned>(port.active_mtu, std::bit_width(setting("mtu", 4096) / 256U));
  }

  // Adapters differ in how much they take inline, and do not say.
  VerbsObject<ibv_qp> create_queue_pair() {
    constexpr std::uint64_t kLargestInline = 220;
    ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                            .recv_cq = completions_.get(),
                            .cap = {static_cast<std::uint32_t>(depth_), 1, 1, 1, 0},
                            .qp_type = IBV_QPT_RC};
    ibv_qp_init_attr with_inline = wanted;
    with_inline.cap.max_inline_data = message_.bytes;
    ibv_qp* queue_pair = message_.is_urgent && message_.bytes <= kLargestInline
                             ? verbs().create_qp(domain_.get(), &with_inline)
                             : nullptr;
    is_inline_ = queue_pair != nullptr;
    return made(is_inline_ ? queue_pair : verbs().create_qp(domain_.get(), &wanted),
                verbs().destroy_qp, "create a reliable connection");
  }

  void start(std::size_t index) {
    ibv_qp_attr wanted{.path_mtu = static_cast<ibv_mtu>(std::min(own_.mtu, peer_.mtu))};
    wanted.port_num = number_;
    wanted.pkey_index = setting("pkey_index", 0, "NCCL_IB_PKEY");
    wanted.qp_access_flags = kRemoteAccess;
    wanted.dest_qp_num = peer_.queue_pairs.at(index);
    wanted.max_dest_rd_atomic = wanted.max_rd_atomic = std::min(own_.most_reads, peer_.most_reads);
    wanted.timeout = 17;  // 4 µs times 2 to this power, so a busy link has 4 s for all its tries
    wanted.retry_cnt = 7;
    ibv_ah_attr& route = wanted.ah_attr;
    route.port_num = number_;
    route.dlid = peer_.lid;
    route.sl = setting("service_level", 0, "NCCL_IB_SL");
    route.is_global = is_routed_ ? 1 : 0;
    route.grh.dgid = peer_.gid;
    route.grh.sgid_index = gid_index_;
    route.grh.hop_limit = 255;
    route.grh.traffic_class = setting("traffic_class", 0, "NCCL_IB_TC");
    const auto enter = [&](ibv_qp_state state, int fields) {
      wanted.qp_state = state;
      const int error =
          verbs().modify_qp(queue_pairs_[index].get(), &wanted, IBV_QP_STATE | fields);
      if (error != 0) fail(std::strerror(error), true);
    };
    enter(IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS);
    enter(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    enter(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_MAX_QP_RD_ATOMIC);
    details_["mtu"] = std::to_string(128 << wanted.path_mtu);
    details_["queue_pairs"] = std::to_string(queue_pairs_.size());
    if (is_routed_) details_["gid_index"] = std::to_string(gid_index_);
  }

  // Messages are posted in chains of up to 1 MiB, with one doorbell and one completion for each.
  // Several chains fit in a queue, so it never runs dry.
  void chain_requests() {
    const std::uint64_t most = message_.is_urgent ? 1 : std::clamp(depth_ / 4, 1, 32);
    requests_.resize(std::clamp<std::uint64_t>(kMiB / message_.bytes, 1, most));
    piece_ = {own_.data + message_.own_offset, static_cast<std::uint32_t>(message_.bytes),
              data_region_->lkey};
    for (ibv_send_wr& request : requests_) {
      request = {.next = &request + 1, .sg_list = &piece_, .num_sge = 1};
      request.opcode = message_.reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
      request.wr.rdma = {peer_.data + message_.peer_offset, peer_.data_key};
    }
    requests_.back().next = nullptr;
    requests_.back().send_flags = IBV_SEND_SIGNALED | (is_inline_ ? IBV_SEND_INLINE : 0);
  }

  void post_chain(std::size_t queue, ibv_send_wr& last, int count) {
    while (in_flight_[queue] + count > depth_) reap();
    last.wr_id = count * kMostQueuePairs + queue;
    ibv_send_wr* refused = nullptr;
    const int error = ibv_post_send(queue_pairs_[queue].get(), &last - (count - 1), &refused);
    if (error != 0) fail(std::strerror(error), false);
    in_flight_[queue] += count;
  }

  void post_held_back() {
    if (++turn_ == queue_pairs_.size()) turn_ = 0;
    post_chain(turn_, requests_.back(), std::exchange(held_back_, 0));
  }

  void tell_meetings() {
    ibv_sge count{std::bit_cast<std::uintptr_t>(&mailbox_.meetings), sizeof mailbox_.meetings,
                  mailbox_region_->lkey};
    ibv_send_wr request{.sg_list = &count, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma = {peer_.mailbox, peer_.mailbox_key};
    post_chain(0, request, 1);
  }

  void reap() {
    std::array<ibv_wc, 16> done;  // NOLINT(*-member-init): the library fills it
    const int count = ibv_poll_cq(completions_.get(), done.size(), done.data());
    if (count < 0) fail("its completion queue failed", false);
    if (count == 0 && std::ranges::max(in_flight_) > 0) return bear_silence();
    silent_since_.reset();
    for (const ibv_wc& one : std::span(done).first(count)) {
      const bool is_remote =
          one.status == IBV_WC_WR_FLUSH_ERR || one.status > IBV_WC_LOC_ACCESS_ERR;
      if (one.status != IBV_WC_SUCCESS) fail(verbs().wc_status_str(one.status), is_remote);
      in_flight_[one.wr_id % kMostQueuePairs] -= static_cast<int>(one.wr_id / kMostQueuePairs);
    }
  }

  // A stuck port never runs out of retries. This outlasts those, and a message a queue at 10 MB/s.
  void bear_silence() {
    const std::chrono::microseconds longest(10'000'000 + message_.bytes * in_flight_.size() / 10);
    // By the time before the last poll, or a job that was suspended just after it would fail.
    if (silent_since_ && silence_ > longest) fail("no answer", true);
    if (!silent_since_) silent_since_ = Clock::now();
    silence_ = Clock::now() - *silent_since_;
    if (silence_ > std::chrono::seconds(1)) std::this_thread::sleep_for(silence_ / 64);
  }

  // Only a sender learns that a link has failed, so a side that waits long sends something. It also
  // leaves its core to a software port, for so short a share of the wait that no time is disturbed.
  void await(const auto& has_come) {
    using std::chrono::milliseconds;
    for (int spins = 0; spins < 1 << 16; ++spins) {
      if (has_come()) return;
    }
    const Clock::time_point start = Clock::now();
    for (Clock::time_point now = start, last_sent = start; !has_come(); now = Clock::now()) {
      reap();
      if (now - start > milliseconds(10)) std::this_thread::sleep_for((now - start) / 64);
      if (in_flight_[0] > 0 || now - last_sent < milliseconds(250)) continue;
      tell_meetings();
      last_sent = now;
    }
  }

  // Stops answering too, so that the other side finds out.
  [[noreturn]] void fail(const char* cause, bool may_be_peers) {
    ibv_qp_attr broken{.qp_state = IBV_QPS_ERR, .path_mtu = IBV_MTU_256};
    for (const auto& each : queue_pairs_) verbs().modify_qp(each.get(), &broken, IBV_QP_STATE);
    if (port_state().state != IBV_PORT_ACTIVE)
      throw LinkError(port_ + " went down during the case: check its cable and switch port", false);
    throw LinkError(fmt::format("{} cannot reach {}: {}", port_, peer_name_, cause), may_be_peers);
  }

  std::string port_;
  std::uint8_t number_;
  Attributes settings_;
  Attributes details_;
  RdmaMessage message_;
  int depth_;
  std::vector<int> in_flight_;  // messages, by queue pair
  struct {
    std::uint64_t meetings = 0;
    std::atomic<std::uint64_t> peers_meetings = 0;
  } mailbox_;

  VerbsObject<ibv_context> context_;
  VerbsObject<ibv_pd> domain_;
  VerbsObject<ibv_cq> completions_;
  VerbsObject<ibv_mr> mailbox_region_;
  VerbsObject<ibv_mr> data_region_;
  std::vector<VerbsObject<ibv_qp>> queue_pairs_;

  RdmaAddress own_{};
  RdmaAddress peer_{};
  std::string peer_name_;
  int gid_index_ = 0;
  bool is_routed_ = false;  // by GID, and not by LID alone
  bool is_inline_ = false;
  ibv_sge piece_{};
  std::vector<ibv_send_wr> requests_;
  int held_back_ = 0;
  std::size_t turn_ = 0;
  std::optional<Clock::time_point> silent_since_;  // with messages in flight
  Clock::duration silence_{};
};

}  // namespace

std::string why_no_rdma(const std::string& port) {
  if (verbs().library == nullptr || verbs().reg_mr_iova2 == nullptr)
    return "RDMA needs libibverbs.so.1: install rdma-core 28 or later";
  const ibv_device* device = device_of(port);
  if (device == nullptr) {
    return fmt::format(
        "libibverbs does not list {}: install ibverbs-providers, load ib_uverbs, and give a "
        "container /dev/infiniband",
        port);
  }
  if (device->transport_type == IBV_TRANSPORT_IB) return {};
  return fmt::format(
      "{} is neither InfiniBand nor RoCE, and has no such reliable connections: NCCL's figures "
      "judge it",
      port);
}

std::unique_ptr<RdmaConnection> open_rdma(const std::string& port, const Attributes& settings,
                                          const RdmaBuffer& buffer, const RdmaMessage& message) {
  if (const std::string reason = why_no_rdma(port); !reason.empty()) throw Unavailable(reason);
  return std::make_unique<VerbsConnection>(port, settings, buffer, message);
}

}  // namespace assay
