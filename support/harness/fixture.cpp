#include "support/harness/fixture.h"

#include "support/harness/catalogue.h"
#include "support/harness/measure/runner.h"

namespace assay {
namespace {

// From 1.9.2 on Google Benchmark takes a unique_ptr. It has no version macro.
template <class Benchmark>
void register_benchmark(std::unique_ptr<Benchmark> fixture) {
  if constexpr (requires { benchmark::internal::RegisterBenchmarkInternal(fixture.get()); }) {
    benchmark::internal::RegisterBenchmarkInternal(fixture.release());
  } else {
    benchmark::internal::RegisterBenchmarkInternal(std::move(fixture));
  }
}

}  // namespace

void Fixture::register_case(std::unique_ptr<Fixture> fixture, const Case& its_case, Runner& runner,
                            const TimingOptions& pace) {
  fixture->case_ = &its_case;
  fixture->runner_ = &runner;
  fixture->UseManualTime()->Repetitions(pace.repetitions);
  if (its_case.paces_itself() || pace.iterations > 0) {
    fixture->Iterations(its_case.paces_itself() ? 1 : static_cast<std::int64_t>(pace.iterations));
  } else {
    fixture->MinTime(pace.min_seconds);
  }
  register_benchmark(std::move(fixture));
}

// Google Benchmark calls this for each probe and each repetition. All iterations are one batch, so
// they add up exactly. A failed case consumes them too and is never skipped: the library crashes on
// an error in only some repetitions.
void Fixture::BenchmarkCase(benchmark::State& state) {
  runner_->open(*case_, *this);
  while (state.KeepRunningBatch(state.max_iterations))
    state.SetIterationTime(runner_->measure(static_cast<std::uint64_t>(state.max_iterations)));
  if (runner_->has_measured_all()) runner_->validate_and_close();
}

}  // namespace assay
