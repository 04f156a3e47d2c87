#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "support/judge/noise.h"

namespace assay {

double usual_among(Logs times, double margin) {
  constexpr std::size_t kHasQuarters = 5;
  constexpr std::size_t kMostForOneWitness = 8;
  std::ranges::sort(times);
  const double median = times[(times.size() - 1) / 2];
  const double quarter = times[(times.size() - 1) / 4];
  const double fastest = times[times.size() > kMostForOneWitness ? 1 : 0];

  double anchor = median;
  if (times.size() >= kHasQuarters && median - quarter > margin) anchor = quarter;
  if (anchor - fastest > std::max(std::log(kPolicy.lone_lead), margin)) anchor = fastest;
  if (anchor == median) return median;
  std::erase_if(times, [&](double time) { return std::abs(time - anchor) > margin; });
  return lower_median(times);
}

double usual_unless_many_are_slow(Logs times) {
  std::ranges::sort(times, std::greater{});
  return times[std::min(times.size() - 1, std::max<std::size_t>(1, times.size() / 4))];
}

// In a symmetric host, every GPU's fastest link should be as fast as the others' fastest, and no
// link slower than the others' slowest.
Logs usual_inside_a_host(const std::vector<PathTime>& paths, Wiring wiring, bool is_directed) {
  std::map<std::pair<const Participant*, const Participant*>, double> time_of;
  std::map<const Participant*, std::pair<double, double>> extremes;
  for (const PathTime& path : paths) {
    time_of[{path.from, path.to}] = path.time;
    for (const Participant* end : {path.from, path.to}) {
      auto& [fastest, slowest] = extremes.try_emplace(end, path.time, path.time).first->second;
      fastest = std::min(fastest, path.time);
      slowest = std::max(slowest, path.time);
    }
  }
  Logs fastest;
  Logs slowest;
  for (const auto& [end, own] : extremes) {
    fastest.push_back(own.first);
    slowest.push_back(own.second);
  }
  const double usual_fastest = lower_median(fastest);
  const double usual_slowest = lower_median(slowest);

  Logs usual;
  usual.reserve(paths.size());
  for (const PathTime& path : paths) {
    double own = path.time;
    const auto back = time_of.find({path.to, path.from});
    if (is_directed && back != time_of.end()) own = std::min(own, back->second);
    if (wiring == Wiring::symmetric) {
      const double lag =
          std::max(extremes[path.from].first, extremes[path.to].first) - usual_fastest;
      own = std::min({own, usual_slowest, path.time - lag});
    }
    usual.push_back(own);
  }
  return usual;
}

}  // namespace assay
