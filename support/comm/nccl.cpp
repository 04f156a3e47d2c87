#include "support/comm/nccl.h"

#include <chrono>
#include <cstring>
#include <future>
#include <thread>
#include <utility>

#include <cuda_bf16.h>  // before nccl.h, which in older versions has bf16 only then
#include <fmt/core.h>
#include <nccl.h>

#include "support/comm/communicator.h"
#include "support/comm/nccl_debug.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/errors.h"
#include "support/device/clearing.h"

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
#pragma weak ncclAlltoAll  // the library that is loaded may be older than its header
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
#pragma weak ncclCommWindowRegister
#pragma weak ncclCommWindowDeregister
#endif

namespace assay {
namespace {

int loaded_version() {
  int version = 0;
  ncclGetVersion(&version);
  return version;
}

std::runtime_error nccl_error(ncclResult_t result, std::string_view action) {
  const std::string_view detail = ncclGetLastError(nullptr);
  return std::runtime_error(fmt::format("{}: {}{}{}", action, ncclGetErrorString(result),
                                        detail.empty() ? "" : ": ", detail));
}

ncclDataType_t nccl_type(DataType type) {
  switch (type) {  // clang-format off
    case DataType::i8:     return ncclInt8;
    case DataType::u8:     return ncclUint8;
    case DataType::i32:    return ncclInt32;
    case DataType::u32:    return ncclUint32;
    case DataType::i64:    return ncclInt64;
    case DataType::u64:    return ncclUint64;
    case DataType::f16:    return ncclFloat16;
    case DataType::bf16:   return ncclBfloat16;
    case DataType::f32:    return ncclFloat32;
    case DataType::f64:    return ncclFloat64;
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 24, 0)
    case DataType::f8:     return ncclFloat8e4m3;
    case DataType::f8e5m2: return ncclFloat8e5m2;
#endif
    default:               throw Unavailable(fmt::format("NCCL has no {}", name_of(type)));
  }  // clang-format on
}

ncclRedOp_t nccl_op(ReduceOp op) {
  switch (op) {  // clang-format off
    case ReduceOp::sum:  return ncclSum;
    case ReduceOp::prod: return ncclProd;
    case ReduceOp::min:  return ncclMin;
    case ReduceOp::max:  return ncclMax;
    default:             return ncclAvg;
  }  // clang-format on
}

class NcclCommunicator final : public Nccl {
 public:
  NcclCommunicator(const Communicator& communicator, Gpu& gpu)
      : gpu_(gpu), rank_(communicator.rank()), size_(communicator.size()) {
    transports_.read(record_nccl_log([&] { connect(communicator); }, false));
  }

  // NCCL 2.30 crashes if it is destroyed while a buffer is still registered with peers.
  ~NcclCommunicator() override {
    windows_.clear();
    registrations_.clear();
    if (comm_ != nullptr) ncclCommDestroy(std::exchange(comm_, nullptr));
    flush_nccl_log();
  }

  void require(const Call& call) const override {
    if (!is_float(call.type) || size_of(call.type) > 1) return;
    if (!nccl_is_at_least(24)) {
      throw Unavailable("8-bit floats need NCCL 2.24 or later");
    }
    if (reduces(call.flow()) && call.op == ReduceOp::avg && size_ == 1) {
      throw Unavailable("NCCL cannot average 8-bit floats on one rank");
    }
    if (reduces(call.flow()) && gpu_.info().capability < 90) {
      throw Unavailable("NCCL reduces 8-bit floats only from compute capability 9.0 on");
    }
  }

  Buffer allocate(std::uint64_t bytes) override {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
    void* data = nullptr;
    if (const ncclResult_t result = ncclMemAlloc(&data, bytes); result != ncclSuccess) {
      gpu_.allocate(bytes);  // throws Unavailable if memory is what it lacked
      throw nccl_error(result, "ncclMemAlloc");
    }
    return noting_its_clearing({data, ncclMemFree}, gpu_.info(), bytes);
#else
    return gpu_.allocate(bytes);
#endif
  }

  void queue(const Call& call, const void* from, void* to, std::uint64_t count) override {
    queue_on(gpu_.main_stream(), call, from, to, count);
  }

  void queue_on(GpuStream& on, const Call& call, const void* from, void* to,
                std::uint64_t count) override {
    cudaStream_t stream = on.handle();
    const ncclDataType_t type = nccl_type(call.type);
    const ncclRedOp_t op = nccl_op(call.op);
    switch (call.flow()) {
      case Flow::all_reduce:
        return check(ncclAllReduce(from, to, count, type, op, comm_, stream), "ncclAllReduce");
      case Flow::all_gather:
        return check(ncclAllGather(from, to, count, type, comm_, stream), "ncclAllGather");
      case Flow::reduce_scatter:
        return check(ncclReduceScatter(from, to, count, type, op, comm_, stream),
                     "ncclReduceScatter");
      case Flow::broadcast:
        return check(ncclBroadcast(from, to, count, type, call.root, comm_, stream),
                     "ncclBroadcast");
      case Flow::reduce:
        return check(ncclReduce(from, to, count, type, op, call.root, comm_, stream), "ncclReduce");
      default:
        break;
    }
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
    if (call.flow() == Flow::alltoall && call.collective->form == Form::plain &&
        ncclAlltoAll != nullptr) {
      return check(ncclAlltoAll(from, to, count, type, comm_, stream), "ncclAlltoAll");
    }
#endif
    queue_messages(stream, call, static_cast<const char*>(from), static_cast<char*>(to), count);
  }

  void poll() override {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(comm_, &state), "ncclCommGetAsyncError");
    if (state != ncclInProgress) check(state, "NCCL failed during the operation");
    std::this_thread::yield();  // on a rank that is bound to one core, NCCL's proxy thread needs it
  }

  void* workspace(std::uint64_t bytes, std::uint64_t largest, bool registered) override {
    if (bytes <= workspace_bytes_) return workspaces_.back().get();
    require_memory(gpu_, bytes);
    const std::uint64_t size = largest > bytes && largest < gpu_.free_bytes() ? largest : bytes;
    Buffer memory = allocate(size);
    if (registered) {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
      void* handle = nullptr;
      check(ncclCommRegister(comm_, memory.get(), size, &handle), "ncclCommRegister");
      registrations_.emplace_back(handle, [this](void* registration) {
        if (comm_ != nullptr && registration != nullptr) ncclCommDeregister(comm_, registration);
      });
#else
      throw Unavailable("registered buffers need NCCL 2.19 or later");
#endif
    }
    workspaces_.push_back(std::move(memory));
    workspace_bytes_ = size;
    return workspaces_.back().get();
  }

  Attributes observe(const std::function<void()>& calls) override {
    const std::string log = record_nccl_log(calls, true);
    transports_.read(log);
    Attributes details = transports_.facts();
    if (auto algorithms = nccl_algorithms(log); !algorithms.empty())
      details.merge(algorithms.back().details);
    return details;
  }

  void register_window() override {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
    if (windows_.size() == workspaces_.size()) return;
    ncclWindow_t window = nullptr;
    check(ncclCommWindowRegister(comm_, workspaces_.back().get(), workspace_bytes_, &window,
                                 NCCL_WIN_COLL_SYMMETRIC),
          "ncclCommWindowRegister");
    windows_.resize(workspaces_.size());
    windows_.back().reset(window, [this](ncclWindow_t registered) {
      if (comm_ != nullptr && registered != nullptr) ncclCommWindowDeregister(comm_, registered);
    });
#endif
  }

  void in_one_group(const std::function<void()>& calls) override {
    check(ncclGroupStart(), "ncclGroupStart");
    try {
      calls();
    } catch (const std::exception&) {
      ncclGroupEnd();
      throw;
    }
    check(ncclGroupEnd(), "ncclGroupEnd");
  }

 private:
  void connect(const Communicator& communicator) {
    // Rank 0 sends an empty id if it has none, so that the others fail with it.
    ncclUniqueId id{};
    const ncclResult_t made = rank_ == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
    const std::string bytes =
        communicator.broadcast(std::string(id.internal, made == ncclSuccess ? sizeof id : 0));
    if (bytes.empty())
      throw nccl_error(made == ncclSuccess ? ncclRemoteError : made, "ncclGetUniqueId");
    std::memcpy(id.internal, bytes.data(), sizeof id);
    check(ncclCommInitRank(&comm_, size_, id, rank_), "ncclCommInitRank");
  }

  // The flows that NCCL builds from sends and receives, in every version.
  void queue_messages(cudaStream_t stream, const Call& call, const char* from, char* to,
                      std::uint64_t block) {
    const ncclDataType_t type = nccl_type(call.type);
    const std::uint64_t element = size_of(call.type);
    const Flow flow = call.flow();
    ncclResult_t result = ncclGroupStart();
    const auto send = [&](std::uint64_t first, std::uint64_t count, int peer) {
      if (result == ncclSuccess)
        result = ncclSend(from + first * element, count, type, peer, comm_, stream);
    };
    const auto receive = [&](std::uint64_t first, std::uint64_t count, int peer) {
      if (result == ncclSuccess)
        result = ncclRecv(to + first * element, count, type, peer, comm_, stream);
    };
    const auto shift = [&](std::uint64_t first, std::uint64_t count, int distance) {
      send(first, count, (rank_ + distance) % size_);
      receive(first, count, (rank_ + size_ - distance) % size_);
    };
    if (flow == Flow::sendrecv) {
      shift(0, block, 1);
    } else if (call.collective->form == Form::vector) {
      const std::vector<std::uint64_t> counts = counts_by_distance(block, call.type, size_);
      std::uint64_t first = 0;
      for (int distance = 0; distance < size_; first += counts[distance++])
        shift(first, counts[distance], distance);
    } else {
      if (flow == Flow::gather) send(0, block, call.root);
      if (flow == Flow::scatter) receive(0, block, call.root);
      const bool to_all = flow == Flow::alltoall || rank_ == call.root;
      for (int peer = 0; to_all && peer < size_; ++peer) {
        if (flow != Flow::gather) send(peer * block, block, peer);
        if (flow != Flow::scatter) receive(peer * block, block, peer);
      }
    }
    const ncclResult_t ended = ncclGroupEnd();
    check(result == ncclSuccess ? ended : result, "ncclSend and ncclRecv");
  }

  // Aborting ends the kernels that still wait for peers; freeing memory would block on them.
  // But it waits for our graphs to be destroyed, and may wait for other ranks, so it has a thread.
  void check(ncclResult_t result, std::string_view action) {
    if (result == ncclSuccess) return;
    const std::string message = nccl_error(result, action).what();
    flush_nccl_log();  // NCCL's own warning comes out before our error
    if (comm_ != nullptr) {
      std::packaged_task<ncclResult_t()> abort([comm = comm_] { return ncclCommAbort(comm); });
      const auto aborted = abort.get_future();
      std::thread(std::move(abort)).detach();
      aborted.wait_for(std::chrono::seconds(1));
    }
    comm_ = nullptr;
    throw std::runtime_error(message);
  }

  Gpu& gpu_;
  int rank_;
  int size_;
  ncclComm_t comm_ = nullptr;
  NcclTransports transports_;
  std::vector<Buffer> workspaces_;  // the last is the largest
  std::uint64_t workspace_bytes_ = 0;
  std::vector<std::shared_ptr<void>> registrations_;
  std::vector<std::shared_ptr<void>> windows_;  // by workspace
};

}  // namespace

std::string nccl_version() {
  const int version = loaded_version();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

bool nccl_is_at_least(int minor) {
  return std::min(NCCL_VERSION_CODE, loaded_version()) >= NCCL_VERSION(2, minor, 0);
}

std::unique_ptr<Nccl> connect_nccl(const Communicator& communicator, Gpu& gpu) {
  return std::make_unique<NcclCommunicator>(communicator, gpu);
}

}  // namespace assay
