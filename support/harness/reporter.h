#pragma once

#include <benchmark/benchmark.h>

#include "support/harness/ledger.h"
#include "support/harness/runner.h"

namespace assay {

// Runs on every rank. When Google Benchmark has finished a case, it has the case validated and
// reduces each rank's own figures to rank 0, which alone has a ledger.
class MpiReporter final : public benchmark::BenchmarkReporter {
 public:
  // `cases` are in the order in which they were enrolled.
  MpiReporter(const Stage& stage, Runner& runner, std::vector<const Case*> cases, Ledger* ledger);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  void record(const Case& its_case, const Runner::Record& record, const std::vector<Run>& runs,
              const std::vector<std::string>& reports);
  void record(const Case& its_case, const Setback& setback);
  void announce(std::size_t position);

  const Stage& stage_;
  Runner& runner_;
  std::vector<const Case*> cases_;
  Ledger* ledger_;
};

}  // namespace assay
