#include "support/comm/nccl.h"

#include <chrono>
#include <cstring>
#include <future>
#include <thread>

#include <cuda_bf16.h>  // before nccl.h, which in older versions has bf16 only then
#include <fmt/core.h>
#include <nccl.h>

#include "support/comm/communicator.h"
#include "support/core/errors.h"

namespace assay {
namespace {

constexpr bool kHasF8 = NCCL_VERSION_CODE >= NCCL_VERSION(2, 24, 0);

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
      : gpu_(gpu), stream_(gpu.stream()), rank_(communicator.rank()), size_(communicator.size()) {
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

  ~NcclCommunicator() override {
    if (comm_ != nullptr) ncclCommDestroy(comm_);
  }

  void require(const Call& call) const override {
    if (!is_float(call.type) || size_of(call.type) > 1) return;
    if (!kHasF8 || loaded_version() < NCCL_VERSION(2, 24, 0)) {
      throw Unavailable("8-bit floats need NCCL 2.24 or later");
    }
    if (reduces(call.flow()) && call.op == ReduceOp::avg && size_ == 1) {
      throw Unavailable("NCCL cannot average 8-bit floats on one rank");
    }
    if (reduces(call.flow()) && gpu_.info().capability < 90) {
      throw Unavailable("NCCL reduces 8-bit floats only from compute capability 9.0 on");
    }
  }

  Buffer allocate(std::uint64_t bytes, bool registered) override {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
    void* data = nullptr;
    if (const ncclResult_t result = ncclMemAlloc(&data, bytes); result != ncclSuccess) {
      gpu_.allocate(bytes);  // throws Unavailable if memory is what it lacked
      throw nccl_error(result, "ncclMemAlloc");
    }
    Buffer memory(data, ncclMemFree);
    if (!registered) return memory;
    void* handle = nullptr;
    check(ncclCommRegister(comm_, data, bytes, &handle), "ncclCommRegister");
    return {memory.release(), [this, handle](void* block) {
              if (comm_ != nullptr && handle != nullptr) ncclCommDeregister(comm_, handle);
              ncclMemFree(block);
            }};
#else
    if (registered) throw Unavailable("registered buffers need NCCL 2.19 or later");
    return gpu_.allocate(bytes);
#endif
  }

  void queue(const Call& call, const void* from, void* to, std::uint64_t count) override {
    const ncclDataType_t type = nccl_type(call.type);
    const ncclRedOp_t op = nccl_op(call.op);
    switch (call.flow()) {
      case Flow::all_reduce:
        return check(ncclAllReduce(from, to, count, type, op, comm_, stream_), "ncclAllReduce");
      case Flow::all_gather:
        return check(ncclAllGather(from, to, count, type, comm_, stream_), "ncclAllGather");
      case Flow::reduce_scatter:
        return check(ncclReduceScatter(from, to, count, type, op, comm_, stream_),
                     "ncclReduceScatter");
      case Flow::broadcast:
        return check(ncclBroadcast(from, to, count, type, call.root, comm_, stream_),
                     "ncclBroadcast");
      case Flow::reduce:
        return check(ncclReduce(from, to, count, type, op, call.root, comm_, stream_),
                     "ncclReduce");
      default:
        return queue_messages(call, static_cast<const char*>(from), static_cast<char*>(to), count);
    }
  }

  void poll() override {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(comm_, &state), "ncclCommGetAsyncError");
    if (state != ncclInProgress) check(state, "NCCL failed during the operation");
    std::this_thread::yield();  // on a rank that is bound to one core, NCCL's proxy thread needs it
  }

 private:
  // The flows that NCCL builds from sends and receives, in every version.
  void queue_messages(const Call& call, const char* from, char* to, std::uint64_t count) {
    const ncclDataType_t type = nccl_type(call.type);
    const std::uint64_t block = count * size_of(call.type);
    const Flow flow = call.flow();
    ncclResult_t result = ncclGroupStart();
    const auto send = [&](std::uint64_t index, int peer) {
      if (result == ncclSuccess)
        result = ncclSend(from + index * block, count, type, peer, comm_, stream_);
    };
    const auto receive = [&](std::uint64_t index, int peer) {
      if (result == ncclSuccess)
        result = ncclRecv(to + index * block, count, type, peer, comm_, stream_);
    };
    if (flow == Flow::sendrecv) {
      send(0, (rank_ + 1) % size_);
      receive(0, (rank_ + size_ - 1) % size_);
    }
    if (flow == Flow::gather) send(0, call.root);
    if (flow == Flow::scatter) receive(0, call.root);
    const bool sends_to_all =
        flow == Flow::alltoall || (flow == Flow::scatter && rank_ == call.root);
    const bool hears_from_all =
        flow == Flow::alltoall || (flow == Flow::gather && rank_ == call.root);
    for (int peer = 0; peer < size_; ++peer) {
      if (sends_to_all) send(peer, peer);
      if (hears_from_all) receive(peer, peer);
    }
    const ncclResult_t ended = ncclGroupEnd();
    check(result == ncclSuccess ? ended : result, "ncclSend and ncclRecv");
  }

  // Aborting ends the kernels that still wait for peers; freeing memory would block on them.
  // But it waits for our graphs to be destroyed, and may wait for other ranks, so it has a thread.
  void check(ncclResult_t result, std::string_view action) {
    if (result == ncclSuccess) return;
    const std::string message = nccl_error(result, action).what();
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
  cudaStream_t stream_;
  int rank_;
  int size_;
  ncclComm_t comm_ = nullptr;
};

}  // namespace

std::string nccl_version() {
  const int version = loaded_version();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::unique_ptr<Nccl> connect_nccl(const Communicator& communicator, Gpu& gpu) {
  return std::make_unique<NcclCommunicator>(communicator, gpu);
}

}  // namespace assay
