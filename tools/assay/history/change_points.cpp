#include "tools/assay/history/change_points.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/core/statistics.h"

namespace assay {
namespace {

constexpr std::size_t kShortestLevel = 2;  // one bad day is no level
constexpr std::size_t kShortestWindow = 8;

// A point that stands apart from both of its neighbours takes the middle value of the three. The
// earlier neighbour is already clean, so that a good day between two bad ones stays good.
std::vector<double> without_strays(const std::vector<double>& values, double deviation) {
  std::vector<double> kept = values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t first = std::clamp<std::size_t>(i, 1, values.size() - 2) - 1;
    const double middle = median({kept[first], kept[first + 1], kept[first + 2]});
    if (std::abs(values[i] - middle) > 3 * deviation) kept[i] = middle;
  }
  return kept;
}

// Least-squares fits to any stretch [first, end), each in constant time. A gain is how much of the
// sum of squares a fit explains beyond the stretch's mean.
class Fits {
 public:
  explicit Fits(const std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i] - values.front();
      sums_.push_back(sums_.back() + value);
      moments_.push_back(moments_.back() + static_cast<double>(i) * value);
    }
  }

  double mean(std::size_t first, std::size_t end) const {
    return (sums_[end] - sums_[first]) / static_cast<double>(end - first);
  }

  double step_gain(std::size_t first, std::size_t cut, std::size_t end) const {
    return std::pow(mean(cut, end) - mean(first, cut), 2) * static_cast<double>(cut - first) *
           static_cast<double>(end - cut) / static_cast<double>(end - first);
  }

  double slope(std::size_t first, std::size_t end) const {
    const double centre = static_cast<double>(first + end - 1) / 2;
    return (moments_[end] - moments_[first] - centre * (sums_[end] - sums_[first])) /
           spread(end - first);
  }

  double line_gain(std::size_t first, std::size_t end) const {
    return std::pow(slope(first, end), 2) * spread(end - first);
  }

  std::size_t best_cut(std::size_t first, std::size_t end) const {
    std::size_t best = first + kShortestLevel;
    for (std::size_t cut = best; cut + kShortestLevel <= end; ++cut) {
      if (step_gain(first, cut, end) > step_gain(first, best, end)) best = cut;
    }
    return best;
  }

 private:
  static double spread(std::size_t count) {
    const auto n = static_cast<double>(count);
    return n * (n * n - 1) / 12;
  }

  std::vector<double> sums_{0};
  std::vector<double> moments_{0};
};

// A short excursion vanishes in a long stretch, so ever smaller windows are searched. 0 if none.
std::size_t find_cut(const Fits& fits, std::size_t first, std::size_t end, double least_gain) {
  if (end - first < 2 * kShortestLevel) return 0;
  for (std::size_t width = end - first;; width /= 2) {
    for (std::size_t start = first; start + width / 2 < end; start += width / 2) {
      const std::size_t from = std::min(start, end - width);
      const std::size_t cut = fits.best_cut(from, from + width);
      if (fits.step_gain(from, cut, from + width) > least_gain) return cut;
    }
    if (width < 2 * kShortestWindow) return 0;
  }
}

// Binary segmentation. The first edge is 0 and the last is the count.
std::vector<std::size_t> level_edges(const Fits& fits, std::size_t count, double least_gain) {
  std::vector<std::size_t> found{0};
  for (std::vector<std::size_t> ends{count}; !ends.empty();) {
    if (const std::size_t cut = find_cut(fits, found.back(), ends.back(), least_gain)) {
      ends.push_back(cut);
    } else {
      found.push_back(ends.back());
      ends.pop_back();
    }
  }
  // An early cut was placed without knowing of the later ones.
  std::vector<std::size_t> edges{0};
  for (std::size_t i = 1; i + 1 < found.size(); ++i) {
    const std::size_t cut = fits.best_cut(edges.back(), found[i + 1]);
    if (fits.step_gain(edges.back(), cut, found[i + 1]) > least_gain) edges.push_back(cut);
  }
  edges.push_back(count);
  return edges;
}

class ShiftFinder {
 public:
  ShiftFinder(const Fits& fits, std::vector<std::size_t> edges, double deviation, double threshold)
      : fits_(fits),
        edges_(std::move(edges)),
        chance_gain_(6 * deviation * deviation),
        threshold_(threshold) {}

  // Edges that are small or gradual add up to a drift, which a small turn back does not end.
  std::vector<Shift> shifts() const {
    std::vector<Shift> found;
    for (std::size_t edge = 1, last = 1; edge + 1 < edges_.size(); edge = ++last) {
      for (std::size_t next = edge + 1; !is_step(edge) && next + 1 < edges_.size(); ++next) {
        const double further = std::copysign(1.0, jump(edge)) * (level(next) - level(last));
        if (is_step(next) || further < -threshold_) break;
        if (further > 0) last = next;
      }
      Shift shift = is_step(edge) ? step_at(edge) : drift_over(edge, last);
      if (std::abs(shift.change) <= threshold_) continue;
      const double before = level(last) - shift.change;
      shift.stands = shift.change > 0;
      for (std::size_t later = last; later + 1 < edges_.size(); ++later)
        shift.stands &= level(later) - before > threshold_ / 2;
      found.push_back(shift);
    }
    return found;
  }

  double level(std::size_t edge) const { return fits_.mean(edges_[edge], edges_[edge + 1]); }

 private:
  double jump(std::size_t edge) const { return level(edge) - level(edge - 1); }

  double gain(std::size_t edge, std::size_t cut) const {
    return fits_.step_gain(edges_[edge - 1], cut, edges_[edge + 1]);
  }

  bool is_step(std::size_t edge) const {
    return std::abs(jump(edge)) > threshold_ &&
           gain(edge, edges_[edge]) > fits_.line_gain(edges_[edge - 1], edges_[edge + 1]);
  }

  Shift step_at(std::size_t edge) const {
    const std::size_t cut = edges_[edge];
    const auto fits_too = [&](std::size_t other) {
      return other > edges_[edge - 1] && other < edges_[edge + 1] &&
             gain(edge, other) > gain(edge, cut) - chance_gain_;
    };
    Shift step{false, cut, cut, cut, jump(edge)};
    while (fits_too(step.earliest - 1)) --step.earliest;
    while (fits_too(step.last + 1)) ++step.last;
    return step;
  }

  // Levels understate a steady slope, so a line is used where it fits as well as they do.
  Shift drift_over(std::size_t first_edge, std::size_t last_edge) const {
    const std::size_t first = edges_[first_edge - 1];
    const std::size_t end = edges_[last_edge + 1];
    double levels_gain = 0;
    for (std::size_t edge = first_edge; edge <= last_edge; ++edge)
      levels_gain += fits_.step_gain(first, edges_[edge], edges_[edge + 1]) - chance_gain_;
    const bool is_line = fits_.line_gain(first, end) > levels_gain;
    return {true, edges_[first_edge], first, is_line ? end - 1 : edges_[last_edge],
            is_line ? fits_.slope(first, end) * static_cast<double>(end - first - 1)
                    : level(last_edge) - level(first_edge - 1)};
  }

  const Fits& fits_;
  std::vector<std::size_t> edges_;
  double chance_gain_;  // what one more parameter gains on noise alone, at most
  double threshold_;
};

}  // namespace

Variance noise_of_series(const std::vector<double>& values) {
  constexpr double kMedianToDeviation = 1 / (0.6745 * std::numbers::sqrt2);
  constexpr double kEfficiency = 0.33;
  constexpr double kOneWay = 0.7;
  std::vector<double> gaps;
  double travel = 0;
  for (std::size_t i = 1; i < values.size(); ++i)
    travel += std::abs(gaps.emplace_back(values[i] - values[i - 1]));
  // A series that moves nearly one way has a slope, which must not pass for noise.
  const bool has_slope = std::abs(values.back() - values.front()) > kOneWay * travel;
  const double slope = has_slope ? median(gaps) : 0;
  for (double& gap : gaps) gap = std::abs(gap - slope);
  return {std::pow(kMedianToDeviation * median(gaps), 2),
          kEfficiency * static_cast<double>(gaps.size())};
}

SeriesFit fit_series(const std::vector<double>& values, double deviation, double bound,
                     double threshold) {
  const std::vector<double> kept = without_strays(values, deviation);
  const Fits fits(kept);
  const std::vector<std::size_t> edges = level_edges(fits, values.size(), bound * bound);
  const ShiftFinder finder(fits, edges, deviation, threshold);
  SeriesFit fit{.shifts = finder.shifts()};
  for (std::size_t edge = 0; edge + 1 < edges.size(); ++edge)
    fit.levels.resize(edges[edge + 1], kept.front() + finder.level(edge));
  // A level takes two points to show, so a step may have begun at a stray just before it.
  for (Shift& shift : fit.shifts) {
    const double least = std::max(threshold, 3 * deviation);
    for (std::size_t back = 1; !shift.is_drift && back <= 2 && back < shift.first; ++back) {
      const std::size_t i = shift.first - back;
      if (std::copysign(1.0, shift.change) * (values[i] - fit.levels[i]) > least)
        shift.earliest = std::min(shift.earliest, i);
    }
  }
  if (const double excess = values.back() - fit.levels.back(); excess > std::max(bound, threshold))
    fit.last_excess = excess;
  return fit;
}

}  // namespace assay
