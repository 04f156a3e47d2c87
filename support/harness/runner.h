#pragma once

#include <functional>
#include <map>
#include <optional>

#include "support/device/profiler_range.h"
#include "support/harness/trial.h"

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
    Facts details;
    bool checked = false;
    std::optional<Setback> setback;
  };

  // Called on every rank as soon as a case fails. With interleaving, its report may come much
  // later.
  using OnSetback = std::function<void(const Case&, const Setback&)>;

  explicit Runner(const Stage& stage);

  void on_setback(OnSetback action) { on_setback_ = std::move(action); }

  void open(const Case& its_case, Workload& workload);
  Run run(const Case& its_case, Workload& workload, std::uint64_t iterations);
  Record finish(const Case& its_case);

 private:
  void close();
  void guarded(Record& record, const std::function<void()>& action);
  double agreed_seconds(const Timing& timing);
  std::vector<Timing> time_rounds(const Case& its_case, Workload& workload);
  Timing time_round(const Case& its_case, Workload& workload, const Round& round);

  const Stage& stage_;
  std::unique_ptr<Team> team_;  // all ranks, apart from the harness's own messages
  OnSetback on_setback_;
  std::map<const Case*, Record> records_;
  const Case* current_ = nullptr;
  std::optional<ProfilerRange> range_;
  std::optional<Trial> trial_;
};

}  // namespace assay
