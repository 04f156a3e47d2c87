// Plain benchmarks beside one fixture. Most give manual times, so that their figures are exact.

#include <cstdlib>

#include <unistd.h>

#include "support/assay.h"

void register_from_library();

namespace {

using benchmark::State;

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

bool has_fault(const char* fault) {
  const char* asked = std::getenv("PLAIN_FAULT");
  return asked != nullptr && std::string_view(asked) == fault;
}

void iterate(State& state, double seconds) {
  while (state.KeepRunning()) state.SetIterationTime(has_fault("slow") ? 2 * seconds : seconds);
}

void copies(State& state) {
  iterate(state, 1e-6 * static_cast<double>(state.range(0)) * (1 + world_rank()));
  state.SetBytesProcessed(state.iterations() * 1000);
  state.SetItemsProcessed(state.iterations());
  state.SetLabel("a, \"label\"");
  state.counters["own_rank"] = world_rank();
  if (world_rank() == 0) state.counters["only_first"] = 7;
  for (const char* ours : {"wrong", "name", "details", "best_time", "error_occurred"})
    state.counters[ours] = 5;
}
BENCHMARK(copies)->ArgName("iterations")->Range(1, 8)->UseManualTime();

// Each rank's own clock would give it another count.
void reduces(State& state) {
  while (state.KeepRunning()) {
    MPI_Barrier(MPI_COMM_WORLD);
    state.SetIterationTime(world_rank() == 1 ? 1e-2 : 1e-4);
  }
}
BENCHMARK(reduces)->UseManualTime();
BENCHMARK(reduces)->UseManualTime()->MinTime(0.5)->MinWarmUpTime(0.05);
BENCHMARK(reduces)->UseManualTime()->Iterations(7)->Repetitions(2)->ReportAggregatesOnly();

template <class>
void spins(State& state) {
  while (state.KeepRunning()) usleep(100);
  state.SetComplexityN(1);
}
BENCHMARK(spins<char*>)->Threads(2)->UseRealTime()->Complexity();
BENCHMARK(spins<int>)->Name("DISABLED_spins")->MinTime(1);

class Table : public benchmark::Fixture {
 public:
  using benchmark::Fixture::SetUp;
  void SetUp(const State& /*state*/) override { entries = 3; }
  int entries = 0;
};

BENCHMARK_F(Table, looks_up)(State& state) {
  while (state.KeepRunning()) usleep(100);
  state.counters["entries"] = entries;
}

void imitates(State& state) {
  if (has_fault("error")) return state.SkipWithError("no input");
  if (has_fault("crash") && world_rank() == 1) _exit(9);
  iterate(state, 1);
}
BENCHMARK(imitates)
    ->Name("stream/triad/cuda/f32")
    ->ArgName("bytes")
    ->Arg(1600000000)
    ->UseManualTime();
BENCHMARK(imitates)->Name("mpi/own/host/f32")->ArgName("groups")->Arg(2)->UseManualTime();

void register_bad_ones() {
  register_from_library();
  benchmark::RegisterBenchmark("bad/on_rank_1", [](State& state) {
    if (world_rank() == 1 && state.max_iterations > 1) return state.SkipWithError("no input");
    iterate(state, 1);
  })->UseManualTime();
  benchmark::RegisterBenchmark("bad/throws", [](State&) { throw std::runtime_error("no file"); });
  benchmark::RegisterBenchmark("bad/no_time", [](State& state) {
    iterate(state, 0);
  })->UseManualTime();
  benchmark::RegisterBenchmark("brief", [](State& state) { iterate(state, 1e-5); })
      ->UseManualTime()
      ->MinTime(4e-4);
  benchmark::RegisterBenchmark("hangs", [](State&) { pause(); });
  for (int twice = 0; twice < 2; ++twice) benchmark::RegisterBenchmark("twin", reduces);
}

class Fill final : public assay::Fixture {
 public:
  assay::Work prepare() override {
    buffers_ = allocate(host(), {64, 64});
    const assay::TransferPattern data{assay::DataType::u8, own_seed()};
    input({&host(), buffers_[0], 64, data});
    output({&host(), buffers_[1], 64, data});
    return {};
  }
  void launch() override {
    std::copy_n(static_cast<char*>(buffers_[0]), 64, static_cast<char*>(buffers_[1]));
  }

 private:
  std::vector<void*> buffers_;
};

void add_fill(assay::Catalogue& catalogue) {
  catalogue.add<Fill>({"own", "fill", "host", "u8"}, {.quick = true});
}

}  // namespace

int main(int argc, char** argv) {
  if (has_fault("bad")) register_bad_ones();
  return assay::run_suite({.families = {add_fill}}, {argv + 1, argv + argc});
}
