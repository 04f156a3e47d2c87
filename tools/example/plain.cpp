// Plain Google Benchmark code, which needs no GPU. With this header, BENCHMARK_MAIN() starts
// Assay, which adds the result file, the watchdog and the slowest rank's time.

#include <assay.h>

namespace {

void broadcast(benchmark::State& state) {
  std::vector<char> data(state.range(0));
  for ([[maybe_unused]] auto iteration : state)
    MPI_Bcast(data.data(), static_cast<int>(data.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(broadcast)->Range(1 << 12, 1 << 18)->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
