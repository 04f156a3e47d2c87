#pragma once

#include <functional>
#include <map>
#include <optional>

#include "support/device/profiler_range.h"
#include "support/harness/measure/case_run.h"

namespace assay {

// Serves Google Benchmark's calls for a case: its probes and its repetitions. The case keeps its
// buffers between them, is validated once at the end, and stays failed once it has failed.
class Runner {
 public:
  static constexpr const char* kRunCounter = "assay_run";

  struct Run {
    double seconds;  // the same on every rank, so that all pick the same iteration count
    std::size_t number;
  };

  struct Record {
    std::vector<std::vector<Timing>> runs;  // this rank's, each by round
    Telemetry telemetry;
    Attributes details;
    bool checked = false;
    std::optional<CaseError> error;
  };

  // Called on every rank as soon as a case fails. With interleaving, its report may come much
  // later.
  using OnError = std::function<void(const Case&, const CaseError&)>;

  explicit Runner(const RunContext& context);

  void on_error(OnError action) { on_error_ = std::move(action); }

  void open(const Case& its_case, Workload& workload);
  Run run(const Case& its_case, Workload& workload, std::uint64_t iterations);
  Record finish(const Case& its_case);

 private:
  void close();
  void guarded(Record& record, const std::function<void()>& action);
  double agreed_seconds(const Timing& timing);
  std::vector<Timing> time_rounds(const Case& its_case, Workload& workload);
  Timing time_round(const Case& its_case, Workload& workload, const Round& round);

  const RunContext& context_;
  std::unique_ptr<Communicator> communicator_;  // all ranks, apart from the harness's own messages
  OnError on_error_;
  std::map<const Case*, Record> records_;
  const Case* current_ = nullptr;
  std::optional<ProfilerRange> range_;
  std::optional<CaseRun> case_run_;
};

}  // namespace assay
