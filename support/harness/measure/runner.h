#pragma once

#include <functional>
#include <map>
#include <optional>

#include "support/device/device.h"
#include "support/harness/measure/case_run.h"

namespace assay {

// Measures and validates cases, as Fixture::BenchmarkCase asks. A case keeps its buffers through
// its probes and repetitions, and stays failed once it has failed. Every rank makes each call.
class Runner {
 public:
  // What this rank has found out about a case.
  struct Outcome {
    RankReport report;
    Attributes details;
    bool checked = false;
    std::optional<CaseError> error;
  };

  // A failure is reported at once, because the clean-up after it may hang.
  using OnFailure = std::function<void(const Case&, const Outcome&)>;

  explicit Runner(const RunContext& context);

  void on_failure(OnFailure action) { on_failure_ = std::move(action); }

  // Does nothing if the case is open. With interleaving, it validates and closes the one before.
  void open(const Case& its_case, Workload& workload);

  // Returns seconds that are the same on every rank, so that all pick the same iteration count.
  double measure(std::uint64_t iterations);

  bool has_measured_all() const;  // or the case has failed
  void validate_and_close();

  Outcome take(const Case& its_case);

  // All of the above for one repetition, outside Google Benchmark.
  Outcome measure_once(const Case& its_case, Workload& workload);

 private:
  void unless_failed(const std::function<void()>& action);
  void read_telemetry();
  double agreed_seconds(const Timing& timing);
  std::vector<Timing> time_rounds();
  Timing time_round(const Round& round);

  const RunContext& context_;
  std::unique_ptr<Communicator> communicator_;  // all ranks, apart from the harness's own messages
  std::optional<std::unique_ptr<Communicator>> split_;  // kept, since --split never changes groups
  bool nccl_holds_memory_ = false;
  OnFailure on_failure_;
  std::map<const Case*, Outcome> outcomes_;

  // Of the open case. None is open between cases, or for one that failed earlier.
  const Case* case_ = nullptr;
  Workload* workload_ = nullptr;
  Outcome* outcome_ = nullptr;
  std::optional<ProfilerRange> range_;
  std::optional<CaseRun> case_run_;
};

}  // namespace assay
