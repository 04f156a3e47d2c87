#include <algorithm>
#include <cmath>

#include "bench/compute/gemm_problems.h"

namespace assay {
namespace {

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

}  // namespace assay
