// A benchmark that registers itself from a shared library, out of the linker's reach.

#include <benchmark/benchmark.h>

void register_from_library() {
  benchmark::RegisterBenchmark("bad/in_library", [](benchmark::State& state) {
    while (state.KeepRunning()) benchmark::ClobberMemory();
  });
}
