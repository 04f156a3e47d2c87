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
  std::map<const Participant*, Logs> of_gpu;
  for (const PathTime& path : paths) {
    time_of[{path.from, path.to}] = path.time;
    for (const Participant* end : {path.from, path.to}) of_gpu[end].push_back(path.time);
  }
  for (auto& [gpu, times] : of_gpu) std::ranges::sort(times);
  const double usual_fastest =
      lower_median(transformed(of_gpu, [](const auto& gpu) { return gpu.second.front(); }));
  const double usual_slowest =
      lower_median(transformed(of_gpu, [](const auto& gpu) { return gpu.second.back(); }));

  return transformed(paths, [&](const PathTime& path) {
    double own = path.time;
    const auto back = time_of.find({path.to, path.from});
    if (is_directed && back != time_of.end()) own = std::min(own, back->second);
    if (wiring != Wiring::symmetric) return own;
    const double lag = std::max(of_gpu[path.from].front(), of_gpu[path.to].front()) - usual_fastest;
    return std::min({own, usual_slowest, path.time - lag});
  });
}

}  // namespace assay
