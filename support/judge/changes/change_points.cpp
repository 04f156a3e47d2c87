#include "support/judge/changes/change_points.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/core/statistics.h"

namespace assay {
namespace {

constexpr std::size_t kShortestLevel = 2;  // one bad day is no level
constexpr std::size_t kShortestWindow = 8;
constexpr std::size_t kRecent = 15;  // so many that a few odd results are not the usual time
constexpr std::size_t kManyStrikes = 10;
constexpr int kLongestSpike = 3;      // slow results, which one normal result cancels
constexpr int kLongestExcursion = 6;  // or mended regressions would hide a new one for long

// A point that stands apart from both of its neighbours takes the middle value of the three. The
// earlier neighbour is already clean, so that a good day between two bad ones stays good.
std::vector<double> without_strays(std::vector<double> values, double noise) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t first = std::clamp<std::size_t>(i, 1, values.size() - 2) - 1;
    const double middle = median({values[first], values[first + 1], values[first + 2]});
    if (std::abs(values[i] - middle) > noise) values[i] = middle;
  }
  return values;
}

// Least-squares fits to any stretch [first, end), each in constant time. A gain is how much of the
// sum of squares a fit explains beyond the stretch's mean.
class Fits {
 public:
  explicit Fits(const std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      sums_.push_back(sums_.back() + values[i]);
      moments_.push_back(moments_.back() + static_cast<double>(i) * values[i]);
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
    const double centred = static_cast<double>(first + end - 1) / 2 * (sums_[end] - sums_[first]);
    return (moments_[end] - moments_[first] - centred) / spread(end - first);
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
  static double spread(std::size_t n) { return (std::pow(n, 3) - static_cast<double>(n)) / 12; }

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
  for (std::size_t end = count; found.back() < count; end = count) {
    while (const std::size_t cut = find_cut(fits, found.back(), end, least_gain)) end = cut;
    found.push_back(end);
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

struct ShiftFinder {
  const Fits& fits;
  const std::vector<std::size_t>& edges;
  double chance_gain;  // what one more parameter gains on noise alone, at most
  double threshold;

  // Edges that are small or gradual add up to a drift, which a small turn back does not end.
  std::vector<Shift> shifts() const {
    std::vector<Shift> found;
    for (std::size_t edge = 1, last = 1; edge + 1 < edges.size(); edge = ++last) {
      for (std::size_t next = edge + 1; !is_step(edge) && next + 1 < edges.size(); ++next) {
        const double further = std::copysign(1.0, jump(edge)) * (level(next) - level(last));
        if (is_step(next) || further < -threshold) break;
        if (further > 0) last = next;
      }
      Shift shift = is_step(edge) ? step_at(edges[edge - 1], edges[edge], edges[edge + 1])
                                  : drift_over(edge, last);
      if (std::abs(shift.change) <= threshold) continue;
      shift.stands = shift.change > 0;
      for (std::size_t later = last; later + 1 < edges.size(); ++later)
        shift.stands &= level(last) - level(later) < shift.change - threshold / 2;
      found.push_back(shift);
    }
    return found;
  }

  double level(std::size_t edge) const { return fits.mean(edges[edge], edges[edge + 1]); }
  double jump(std::size_t edge) const { return level(edge) - level(edge - 1); }

  bool is_step(std::size_t edge) const {
    const double step = fits.step_gain(edges[edge - 1], edges[edge], edges[edge + 1]);
    const double line = fits.line_gain(edges[edge - 1], edges[edge + 1]);
    return std::abs(jump(edge)) > threshold && step > line + chance_gain;
  }

  Shift step_at(std::size_t first, std::size_t cut, std::size_t end) const {
    const double least = fits.step_gain(first, cut, end) - chance_gain;
    Shift step{false, cut, cut, cut, fits.mean(cut, end) - fits.mean(first, cut)};
    while (step.earliest - 1 > first && fits.step_gain(first, step.earliest - 1, end) > least)
      --step.earliest;
    while (step.last + 1 < end && fits.step_gain(first, step.last + 1, end) > least) ++step.last;
    return step;
  }

  // Levels understate a steady slope, so a line is used where it fits as well as they do.
  Shift drift_over(std::size_t first_edge, std::size_t last_edge) const {
    const std::size_t first = edges[first_edge - 1];
    const std::size_t end = edges[last_edge + 1];
    double levels_gain = 0;
    for (std::size_t edge = first_edge; edge <= last_edge; ++edge)
      levels_gain += fits.step_gain(first, edges[edge], edges[edge + 1]) - chance_gain;
    const bool is_line = fits.line_gain(first, end) > levels_gain;
    return {true, edges[first_edge], first, is_line ? end - 1 : edges[last_edge],
            is_line ? fits.slope(first, end) * static_cast<double>(end - first - 1)
                    : level(last_edge) - level(first_edge - 1)};
  }
};

double usual_before(const std::vector<double>& values, std::size_t first) {
  return median({&values[first - std::min(first, kRecent)], &values[first]});
}

// Whether the results from `first` on are still slow, near `level`, and have been for longer than
// the three longest excursions before them together: spikes, or visits to a second level.
bool lasts(const std::vector<double>& values, std::size_t first, double level, double noise,
           double threshold) {
  const double usual = usual_before(values, first);
  if (level - usual <= threshold / 2) return false;
  const double normal = std::clamp(level - noise / 2, usual, usual + threshold / 2);
  const double high = std::lerp(usual, level, std::clamp(noise / (level - usual), 0.25, 0.75));
  const auto count_high = [&](std::size_t from, std::size_t end) {
    return static_cast<std::size_t>(std::count_if(&values[from], values.data() + end,
                                                  [&](double value) { return value > high; }));
  };
  // A fault that comes and goes stands too: one that is new, and strikes most of many results.
  const std::size_t struck = count_high(first, values.size());
  if (struck >= kManyStrikes && 5 * struck >= 3 * (values.size() - first) &&
      count_high(0, first) <= struck / kManyStrikes &&
      count_high(values.size() - 2, values.size()) > 0)
    return true;
  int slow = 0;
  for (std::size_t i = first; i < values.size(); ++i) {
    slow = values[i] > normal ? slow + 1 : std::max(slow - kLongestSpike, 0);
    if (slow == 0) first = i + 1;
  }
  std::vector<int> runs(3);
  for (std::size_t i = 0; i < first; ++i) {
    if (values[i] <= high) runs.push_back(0);
    if (values[i] > high && runs.back() < kLongestExcursion) ++runs.back();
  }
  std::ranges::sort(runs, std::greater{});
  return slow > std::max(runs[0] + runs[1] + runs[2], 1);
}

}  // namespace

std::size_t add_series(const Logs& values, Noise& noise) {
  constexpr double kQuartile = 0.6745;  // of the normal distribution, in deviations
  Logs gaps;
  for (std::size_t i = 1; i < values.size(); ++i)
    gaps.push_back((values[i] - values[i - 1]) / std::numbers::sqrt2);
  const double slope = median(gaps);
  const Logs distances = transformed(gaps, [&](double gap) { return std::abs(gap - slope); });
  return noise.add({gaps}, kPolicy.stray_deviations * median(distances) / kQuartile);
}

SeriesFit fit_series(const std::vector<double>& values, double deviation, double bound,
                     double threshold) {
  const double noise = 3 * deviation;
  const Fits fits(without_strays(values, noise));
  const std::vector<std::size_t> edges = level_edges(fits, values.size(), bound * bound);
  const ShiftFinder finder{fits, edges, 6 * deviation * deviation, threshold};
  SeriesFit fit{.last_excess = values.back() - finder.level(edges.size() - 2)};
  for (std::size_t edge = 0; edge + 1 < edges.size(); ++edge)
    fit.levels.resize(edges[edge + 1], finder.level(edge));
  const double latest = median({&values[edges[edges.size() - 2]], &values.back() + 1});
  for (Shift shift : finder.shifts()) {
    // A level takes two points to show, so a step may have begun at a stray just before it.
    for (auto i = std::max<std::size_t>(shift.first, 3) - 2; i < shift.earliest; ++i) {
      const double stray = std::copysign(1.0, shift.change) * (values[i] - fit.levels[i]);
      if (!shift.is_drift && stray > std::max(threshold, noise)) shift.earliest = i;
    }
    if (!shift.stands || lasts(values, shift.first, latest, noise, threshold)) {
      fit.shifts.push_back(shift);
    } else {  // it may yet prove a spike, so only the latest result is called slow
      const double before =
          std::max(fit.levels[shift.first - 1], usual_before(values, shift.first));
      fit.last_excess = std::max(fit.last_excess, values.back() - before);
    }
  }
  if (fit.last_excess <= std::max(bound, threshold)) fit.last_excess = 0;
  return fit;
}

}  // namespace assay
