#include "support/harness/sync/node_heartbeats.h"

#include <array>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/comm/communicator.h"
#include "support/harness/measure/clock.h"

namespace assay {

struct alignas(NodeHeartbeats::Slot) NodeHeartbeats::Header {
  std::atomic<bool> claimed;
  std::atomic<bool> posted;
  std::atomic<int> reported_code;
  Stop::Cause cause;
  int rank;
  std::array<char, 2000> reason;

  static std::size_t bytes_with(int slots) { return sizeof(Header) + slots * sizeof(Slot); }
};

namespace {

// Each rank locks one byte. The kernel drops the lock when the rank dies, and names its holder
// correctly across process-id namespaces.
struct flock lock_on(int index) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  lock.l_start = index;
  lock.l_len = 1;
  return lock;
}

}  // namespace

NodeHeartbeats::NodeHeartbeats(int rank) : NodeHeartbeats(-1, 1, 0, rank) {}

NodeHeartbeats::NodeHeartbeats(int descriptor, int size, int own, int rank)
    : descriptor_(descriptor), size_(size), own_(own) {
  void* memory = mmap(nullptr, Header::bytes_with(size), PROT_READ | PROT_WRITE,
                      descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  header_ = static_cast<Header*>(memory);
  slot(own).rank = rank;
  slot(own).heartbeat_ns = slot(own).progress_ns = now_ns();
}

NodeHeartbeats::~NodeHeartbeats() {
  own().leaving = true;
  munmap(header_, Header::bytes_with(size_));
  if (descriptor_ >= 0) close(descriptor_);
}

std::unique_ptr<NodeHeartbeats> NodeHeartbeats::shared(const Communicator& node, int rank) {
  if (node.size() == 1) return nullptr;
  std::string name = fmt::format("/assay-{}-{}", getpid(), now_ns());
  int descriptor = node.rank() == 0 ? shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600) : -1;
  name = node.broadcast(name);
  if (node.rank() != 0) descriptor = shm_open(name.c_str(), O_RDWR, 0);
  struct flock lock = lock_on(node.rank());
  const bool usable =
      descriptor >= 0 &&
      posix_fallocate(descriptor, 0, static_cast<off_t>(Header::bytes_with(node.size()))) == 0 &&
      fcntl(descriptor, F_SETLK, &lock) == 0;
  std::unique_ptr<NodeHeartbeats> heartbeats(
      usable ? new NodeHeartbeats(descriptor, node.size(), node.rank(), rank) : nullptr);
  if (!usable && descriptor >= 0) close(descriptor);
  const bool anyone_failed = node.maximum({usable ? 0.0 : 1.0}).front() > 0;
  shm_unlink(name.c_str());
  return anyone_failed ? nullptr : std::move(heartbeats);
}

NodeHeartbeats::Slot& NodeHeartbeats::slot(int index) const {
  return reinterpret_cast<Slot*>(header_ + 1)[index];
}

bool NodeHeartbeats::is_alive(int index) const {
  struct flock lock = lock_on(index);
  return index == own_ || fcntl(descriptor_, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

void NodeHeartbeats::wake(int index) const {
  struct flock lock = lock_on(index);
  if (index != own_ && fcntl(descriptor_, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
      lock.l_pid > 0) {
    kill(lock.l_pid, SIGCONT);
  }
}

bool NodeHeartbeats::raise_alarm(const Stop& stop) {
  if (header_->claimed.exchange(true)) return false;
  header_->cause = stop.cause;
  header_->rank = stop.rank.value_or(-1);
  stop.reason.copy(header_->reason.data(), header_->reason.size() - 1);
  header_->posted = true;
  return true;
}

std::optional<Stop> NodeHeartbeats::alarm() const {
  if (!header_->posted) return std::nullopt;
  return Stop{header_->cause, header_->rank < 0 ? std::nullopt : std::optional(header_->rank),
              header_->reason.data()};
}

std::atomic<int>& NodeHeartbeats::reported_code() const { return header_->reported_code; }

}  // namespace assay
