#pragma once

#include <optional>

#include "support/device/monitor.h"
#include "support/harness/catalogue.h"
#include "support/harness/measure/clock.h"
#include "support/harness/measure/sampler.h"
#include "support/harness/sync/lockstep.h"

namespace assay {

// What all cases of a run share.
struct RunContext {
  const Options& options;
  RankResources& resources;
  Lockstep& lockstep;
  Monitor* monitor;  // may be null
};

// A workload while it holds its buffers. Every rank of the job makes each call, and each call may
// throw CaseError. A rank without a communicator is idle, and only keeps in step.
class CaseRun {
 public:
  CaseRun(const RunContext& context, const Case& its_case, Workload& workload,
          Communicator* communicator);
  ~CaseRun();
  CaseRun(const CaseRun&) = delete;
  CaseRun& operator=(const CaseRun&) = delete;

  void open();  // prepares, tunes, warms up and poisons
  Timing time(std::uint64_t launches);
  Timing time_at_own_pace();  // for a case whose launches Google Benchmark does not count
  Timing time_turn(const Round& round);  // only the first rank of each group works

  // Adds the workload's own counters and warnings to the report. False if no output was checked.
  bool validate(RankReport& report);

  double wall_ns() const { return wall_ns_; }  // of the last time(), barriers included
  const Work& work() const { return work_; }

 private:
  // Ranks meet after each slice, so that none waits long for one that is still making progress.
  static constexpr double kSlice = 250 * kMillisecond;

  void step(const char* phase, const std::function<void()>& action);
  void joint_step(const char* phase, const std::function<void()>& action);  // may communicate
  std::uint64_t launches_in(double nanoseconds) const;
  std::string choose_candidate();  // leaves the workload on its fastest, and says which that is
  double time_candidate(double to_beat);
  bool check_output();
  Timing time_precisely(std::uint64_t most);
  Timing soak(double seconds);
  void warm_up();
  void rest_before(double nanoseconds);
  void sampling(const std::function<void()>& action);
  double checked_sample(double seconds_in, bool late);
  void inject_hang_or_crash();  // the hang and crash drills
  void inject_corruption();     // the drills that spoil the output

  const RunContext& context_;
  const Case& case_;
  Workload& workload_;
  Communicator* communicator_;
  Drill::Kind drill_;
  bool idle_;
  Work work_;
  std::optional<Sampler> sampler_;
  double launch_ns_ = 1;
  double wall_ns_ = 0;
};

}  // namespace assay
