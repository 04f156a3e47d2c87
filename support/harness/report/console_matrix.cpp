// The rates between a node's GPUs, as a table below their case.

#include <algorithm>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/text.h"
#include "support/harness/report/console.h"

namespace assay {
namespace {

constexpr std::size_t kWidestMatrix = 16;  // ranks, which fit 120 columns
constexpr int kMatrixCellWidth = 7;

double longest_time_in(const LinkMatrix& matrix) {
  double longest = 0;
  for (const GroupFigure* pair : matrix.cells) {
    if (pair != nullptr) longest = std::max(longest, pair->time_ns);
  }
  return longest;
}

std::string matrix_cell(const GroupFigure* pair) {
  if (pair == nullptr) return "none";
  const double rate = pair->counters.at("GBps");
  int decimals = 2;
  if (rate >= 10) decimals = rate >= 1000 ? 0 : 1;
  return fmt::format("{:.{}f}", rate, decimals);
}

}  // namespace

std::string console_matrix(const Result& result, const Row& row) {
  const std::vector<LinkMatrix> matrices = link_matrices(row, result.ranks);
  if (matrices.empty()) return {};
  const LinkMatrix& matrix = *std::ranges::max_element(matrices, {}, longest_time_in);
  const std::size_t size = matrix.ranks.size();
  if (size > kWidestMatrix) return {};

  std::string text = fmt::format(
      "  GB/s on {}{}. A row's rank starts the copy.\n{:7}", printable(matrix.host),
      matrices.size() == 1 ? "" : fmt::format(", the slowest of {} hosts", matrices.size()),
      "   rank");
  for (const RankInfo* rank : matrix.ranks)
    text += fmt::format("{:>{}}", rank->rank, kMatrixCellWidth);
  for (std::size_t copier = 0; copier < size; ++copier) {
    text += fmt::format("\n{:7}", matrix.ranks[copier]->rank);
    for (std::size_t partner = 0; partner < size; ++partner) {
      text +=
          fmt::format("{:>{}}", copier == partner ? "-" : matrix_cell(matrix.at(copier, partner)),
                      kMatrixCellWidth);
    }
  }
  return text + "\n";
}

}  // namespace assay
