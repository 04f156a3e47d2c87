#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

class Communicator;

// Why a job is being ended early.
struct Stop {
  enum class Cause { hang, error, signal };
  Cause cause = Cause::hang;
  std::optional<int> rank;  // the one at fault
  std::string reason;
  std::vector<Health> ports{};  // of this node. Each rank reads them, so no alarm carries them
};

// Shared memory in which the ranks of a node see each other's state when MPI no longer answers.
class NodeHeartbeats {
 public:
  struct Slot {
    std::atomic<int> rank;
    std::atomic<std::int64_t> heartbeat_ns;  // from the watchdog's thread: the process runs
    std::atomic<std::int64_t> progress_ns;   // from the main thread: the work advances
    std::atomic<std::int64_t> meetings;      // how often it has met the other ranks
    std::atomic<bool> waiting;               // for other ranks
    std::atomic<bool> leaving;
  };

  explicit NodeHeartbeats(int rank);  // for this process alone
  ~NodeHeartbeats();
  NodeHeartbeats(const NodeHeartbeats&) = delete;
  NodeHeartbeats& operator=(const NodeHeartbeats&) = delete;

  // Collective. Null where the node has no shared memory to give.
  static std::unique_ptr<NodeHeartbeats> shared(const Communicator& node, int rank);

  int size() const { return size_; }
  Slot& slot(int index) const;
  Slot& own() const { return slot(own_); }
  bool is_alive(int index) const;
  void wake(int index) const;  // a stopped process cannot exit

  bool raise_alarm(const Stop& stop);  // false if another rank was first
  std::optional<Stop> alarm() const;
  std::atomic<int>& reported_code() const;  // the exit code, once the alarm has been reported

 private:
  struct Header;
  NodeHeartbeats(int descriptor, int size, int own, int rank);

  int descriptor_;
  int size_;
  int own_;
  Header* header_;
};

}  // namespace assay
