#include <algorithm>
#include <cmath>

#include "bench/compute/gemm_problems.h"
#include "kernels/gemm.h"
#include "support/core/errors.h"
#include "support/harness/measure/clock.h"
#include "support/validation/region.h"

namespace assay {
namespace {

// Every shape is tried with the first few algorithms, and the best few shapes with all.
constexpr std::size_t kFirstAlgorithms = 3;
constexpr std::size_t kAllAlgorithms = 8;
constexpr std::size_t kFinalists = 6;
constexpr double kFirstRound = 4 * kSecond;
constexpr double kBothRounds = 6 * kSecond;

// The squarest grids with almost exactly this many tiles, since a square reuses its inputs most.
std::vector<Shape> squarest_grids(std::uint64_t tiles, std::size_t wanted) {
  std::vector<Shape> grids;
  for (std::uint64_t rows = 1; rows <= tiles; ++rows) {
    const std::uint64_t columns = tiles / rows;
    if (100 * rows * columns >= 99 * tiles) grids.push_back({128 * rows, 256 * columns});
  }
  const auto cost = [tiles](const Shape& grid) {
    const auto m = static_cast<double>(grid.m);
    const auto n = static_cast<double>(grid.n);
    const double idle = 1 - m * n / (128.0 * 256 * static_cast<double>(tiles));
    return std::abs(std::log(m / n)) + 100 * idle;
  };
  std::ranges::stable_sort(grids, {}, cost);
  grids.resize(std::min(wanted, grids.size()));
  return grids;
}

struct Trial {
  GemmProblem problem;
  double rate = 0;
};

double burst_rate(Gpu& gpu, const GemmProblem& problem, const GemmBuffers& buffers,
                  std::size_t algorithms) {
  const auto multiplier = gpu_multiplier(gpu, problem, buffers);
  const auto timer = gpu.main_stream().make_timer();
  const auto multiply_twice = [&] {
    multiplier->multiply();
    multiplier->multiply();
  };
  double rate = 0;
  for (std::size_t i = 0; i < std::min(algorithms, multiplier->candidates()); ++i) {
    multiplier->choose(i);
    multiplier->multiply();  // untimed: it keeps the GPU busy while the timed ones are queued
    timer->queue(multiply_twice, false);
    gpu.synchronize();
    const double nanoseconds = timer->elapsed_ns().value() / 2;
    rate = std::max(rate, static_cast<double>(problem.c_count() * problem.k) / nanoseconds);
    rest_after_load(3 * nanoseconds);
  }
  return rate;
}

}  // namespace

// A long K spreads the cost of starting and storing each tile.
std::vector<Shape> shapes_that_fill(int multiprocessors) {
  std::vector<Shape> shapes{{8192, 8192, 8192}};
  for (const std::uint64_t k : {32768, 16384, 65536}) {
    for (const std::uint64_t waves : {1, 2, 4}) {
      for (const Shape& grid :
           squarest_grids(waves * static_cast<std::uint64_t>(multiprocessors), 2)) {
        shapes.push_back({grid.m, grid.n, k});
        shapes.push_back({grid.n, grid.m, k});
      }
    }
  }
  return shapes;
}

GemmProblem fastest_problem(Gpu& gpu, GemmProblem problem,
                            const std::function<void()>& note_progress) {
  const std::int64_t start = now_ns();
  const std::uint64_t room = gpu.free_bytes() / 8;  // for each matrix
  std::vector<Trial> trials;
  std::vector<std::uint64_t> largest(3);
  for (const Shape& shape : shapes_that_fill(gpu.info().multiprocessors)) {
    problem = {
        problem.precision, problem.transpose_a, problem.transpose_b, shape.m, shape.n, shape.k};
    const auto bytes = matrix_bytes(problem);
    if (std::ranges::max(bytes) > room) continue;
    trials.push_back({problem});
    std::ranges::transform(largest, bytes, largest.begin(), std::ranges::max);
  }
  if (trials.empty()) throw Unavailable("too little GPU memory is free for any of its shapes");
  const Buffer a = gpu.allocate(largest[0]);
  const Buffer b = gpu.allocate(largest[1]);
  const Buffer c = gpu.allocate(largest[2]);
  const DataType type = problem.precision.input;
  fill({&gpu, a.get(), largest[0] / size_of(type), Uniform{type, 1}});
  fill({&gpu, b.get(), largest[1] / size_of(type), Uniform{type, 2}});

  const auto round = [&](std::size_t algorithms, double deadline) {
    for (Trial& trial : trials) {
      if (trials.front().rate > 0 && ns_since(start) > deadline) break;
      trial.rate = burst_rate(gpu, trial.problem, {a.get(), b.get(), c.get()}, algorithms);
      note_progress();
    }
    std::ranges::stable_sort(trials, std::greater{}, &Trial::rate);
  };
  round(kFirstAlgorithms, kFirstRound);
  trials.resize(std::min(kFinalists, trials.size()));
  round(kAllAlgorithms, kBothRounds);
  return trials.front().problem;
}

}  // namespace assay
