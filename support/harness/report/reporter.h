#pragma once

#include <benchmark/benchmark.h>

#include "support/harness/measure/runner.h"
#include "support/harness/report/result_writer.h"

namespace assay {

// Runs on every rank. When Google Benchmark has finished a case, it has the case validated and
// reduces each rank's own figures to rank 0, which alone has a ledger.
class MpiReporter final : public benchmark::BenchmarkReporter {
 public:
  // `cases` are in the order in which they were enrolled.
  MpiReporter(const RunContext& context, Runner& runner, std::vector<const Case*> cases,
              ResultWriter* writer);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  void record(const Case& its_case, const Runner::Record& record, const std::vector<Run>& runs,
              const std::vector<std::string>& reports);
  void record(const Case& its_case, const CaseError& error);
  void announce(std::size_t position);

  const RunContext& context_;
  Runner& runner_;
  std::vector<const Case*> cases_;
  ResultWriter* writer_;
};

}  // namespace assay
