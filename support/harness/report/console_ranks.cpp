// The ranks or groups of one case, as a spread with its outliers named.

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/harness/report/console.h"

namespace assay {

std::string console_spread(const std::vector<double>& times, std::string_view noun,
                           const std::function<std::string(std::size_t)>& figure,
                           const std::function<std::string(std::size_t)>& label) {
  constexpr double kOutlier = 1.1;
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return times[i]; });
  const std::size_t middle = order[order.size() / 2];
  std::string text = fmt::format("{}: {} to {}, median {}", counted(times.size(), noun),
                                 figure(order.back()), figure(order.front()), figure(middle));
  std::erase_if(order, [&](std::size_t i) { return times[i] <= kOutlier * times[middle]; });
  for (std::size_t i = 0; i < std::min(order.size(), kMostNamed); ++i)
    text +=
        fmt::format("{} {} at {}", i == 0 ? "; slowest:" : ",", label(order[i]), figure(order[i]));
  if (order.size() > kMostNamed) text += fmt::format(" and {} more", order.size() - kMostNamed);
  return text;
}

}  // namespace assay
