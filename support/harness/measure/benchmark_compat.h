#pragma once

#include <memory>

#include <benchmark/benchmark.h>

// Where Google Benchmark 1.7, 1.8 and 1.9 differ. The library has no version macro.
namespace assay {

// From 1.9.1 on it takes a unique_ptr.
template <class Benchmark>
void register_benchmark(std::unique_ptr<Benchmark> fixture) {
  if constexpr (requires { benchmark::internal::RegisterBenchmarkInternal(fixture.get()); }) {
    benchmark::internal::RegisterBenchmarkInternal(fixture.release());
  } else {
    benchmark::internal::RegisterBenchmarkInternal(std::move(fixture));
  }
}

}  // namespace assay
