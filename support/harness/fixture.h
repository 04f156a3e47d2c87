#pragma once

#include <benchmark/benchmark.h>

#include "support/harness/workload.h"

namespace assay {

class Runner;
struct Case;

// The base of every workload's fixture. Google Benchmark picks the iteration counts and the order;
// Assay times, validates and keeps the ranks in step. workload.h has the functions to override.
//
//   class Fill final : public Fixture {
//    public:
//     explicit Fill(const CaseName& name) : bytes_(name.bytes()) {}
//     Work prepare() override;
//     void launch() override;
//     ...
//   };
class Fixture : public benchmark::Fixture, public Workload {
 public:
  // Hands the fixture to Google Benchmark.
  static void register_case(std::unique_ptr<Fixture> fixture, const Case& its_case, Runner& runner,
                            const TimingOptions& pace);

 private:
  void BenchmarkCase(benchmark::State& state) final;

  const Case* case_ = nullptr;
  Runner* runner_ = nullptr;
};

}  // namespace assay
