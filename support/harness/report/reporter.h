#pragma once

#include <benchmark/benchmark.h>

#include "support/harness/measure/runner.h"
#include "support/harness/report/result_writer.h"

namespace assay {

// Runs on every rank. When a case is finished, it gathers each rank's own figures to rank 0, which
// reduces them to rows and alone has a writer.
class MpiReporter final : public benchmark::BenchmarkReporter {
 public:
  // `cases` are in the order in which they were registered.
  MpiReporter(const RunContext& context, Runner& runner, std::vector<const Case*> cases,
              ResultWriter* writer);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

  void run_plain(const Case& its_case);

  // Measures a case up to twice more, on fresh buffers, if the run's own ranges or siblings would
  // accuse one of its figures. Call it after all cases, when a passing disturbance has passed.
  void retest_slow_figures();

 private:
  using Reports = std::vector<RankReport>;  // by rank

  bool measure_again(const Case& its_case);  // for the retests of its row; false if it failed
  void gather(const RankReport& own, const std::function<void(const Reports&)>& write);
  void write_rows(const Case& its_case, const Runner::Outcome& own, const std::vector<Run>& runs,
                  const Reports& reports);
  void write_failure(const Case& its_case, const CaseError& error, const Reports& reports);
  void announce(std::size_t position);

  const RunContext& context_;
  Runner& runner_;
  std::vector<const Case*> cases_;
  ResultWriter* writer_;
};

}  // namespace assay
