#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "support/core/errors.h"
#include "support/harness/sync/node_heartbeats.h"

namespace assay {

// Ends the job, from a thread of its own, when it stops making progress, when a rank of the node
// dies, or on SIGINT, SIGTERM and SIGHUP. It names the node's RDMA ports that have gone down.
class Watchdog {
 public:
  // Marks this rank as waiting for others, so that it is not taken for the one that is stuck.
  class Waiting {
   public:
    Waiting(NodeHeartbeats::Slot& slot, bool waits)
        : slot_(slot), before_(slot.waiting.exchange(waits)) {}
    ~Waiting() { slot_.waiting = before_; }
    Waiting(const Waiting&) = delete;
    Waiting& operator=(const Waiting&) = delete;

   private:
    NodeHeartbeats::Slot& slot_;
    bool before_;
  };

  // Saves what there is. It runs on the watchdog's thread, and is cut off if it takes too long.
  using OnAbort = std::function<ExitCode(const std::string& case_name, const Stop& stop)>;

  static constexpr const char* kGpuStartUp = "GPU start-up";  // a phase before MPI's

  Watchdog(double timeout_seconds, int rank);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  void join(const Communicator& node, int rank, int ranks);  // collective
  void watch_ports();
  void on_stop(OnAbort on_abort);

  void enter_case(std::string name);
  void enter_phase(const char* phase);
  void enter_shutdown(ExitCode code);  // from here on, this rank only waits for the others
  void note_progress();
  void note_meeting();
  [[nodiscard]] Waiting waiting(bool waits = true) { return {heartbeats_->own(), waits}; }
  void note_wrong_data() { exit_code_ = ExitCode::bad_verdict; }

  // This rank left an operation. If the others may never leave it, it waits only briefly for them.
  void note_error(std::string error, bool others_find_out = false);

  // For an error that the ranks cannot agree on.
  [[noreturn]] void abandon(const std::string& error);

 private:
  void watch();
  void name_lost_ports_early();
  std::string position() const;
  std::optional<Stop> find_death() const;
  std::optional<Stop> find_hang(std::int64_t awake_since) const;
  [[noreturn]] void end_job_without_memory() const;
  [[noreturn]] void end_job(const Stop& own_finding);

  double timeout_ns_;
  int ranks_ = 0;  // 0 until MPI has started
  std::unique_ptr<NodeHeartbeats> heartbeats_;
  std::vector<Health> ports_;    // that were active at the start
  std::int64_t stall_seen_ = 0;  // the last progress before the latest long wait
  std::string case_name_;
  std::string error_;
  bool waits_in_vain_ = false;
  std::atomic<const char*> phase_{"start-up"};
  std::atomic<ExitCode> exit_code_{ExitCode::incomplete};
  std::atomic<ExitCode> final_code_{ExitCode::passed};  // once it is in shutdown
  OnAbort on_abort_;
  bool closing_ = false;
  std::mutex mutex_;
  std::condition_variable closed_;
  std::thread thread_;
};

// Drivers and libraries tear down after main() returns, and may hang there too. Limits that time.
void watch_exit(double timeout_seconds, ExitCode code);

}  // namespace assay
