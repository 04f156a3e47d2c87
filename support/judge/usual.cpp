#include "support/judge/usual.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

namespace assay {
namespace {

// Sets of hosts that reach each other about as fast as any two hosts do. A slow host is a set by
// itself.
class CloseHosts {
 public:
  // Two hosts meet on each rail. The median pair stands for them, so that one bad NIC does not.
  CloseHosts(const std::vector<PathTime>& paths, double longest) {
    std::map<std::pair<Id, Id>, Logs> meetings;
    for (const PathTime& path : paths)
      meetings[std::minmax(path.from->nodes[0], path.to->nodes[0])].push_back(path.time);
    for (const auto& [hosts, times] : meetings) {
      if (lower_median(times) <= longest) unite(set_of(hosts.first), set_of(hosts.second));
    }
  }

  Id set_of(Id host) const {
    for (auto parent = parents_.find(host); parent != parents_.end(); parent = parents_.find(host))
      host = parent->second;
    return host;
  }

  bool is_alone(Id set) const { return !others_in_.contains(set); }

 private:
  void unite(Id a, Id b) {
    if (a == b) return;
    if (others_in_[a] < others_in_[b]) std::swap(a, b);
    parents_[b] = a;
    others_in_[a] += others_in_[b] + 1;
  }

  std::map<Id, Id> parents_;
  std::map<Id, std::size_t> others_in_;
};

// A host with fewer ranks loads its ports less, so its paths are faster by nature.
Logs times_under_full_load(const std::vector<PathTime>& paths) {
  const auto load = [](const PathTime& path) {
    return std::min(path.from->specs.ranks_on_host, path.to->specs.ranks_on_host);
  };
  const int full = load(std::ranges::max(paths, {}, load));
  Logs times;
  for (const PathTime& path : paths) {
    if (load(path) == full) times.push_back(path.time);
  }
  return times;
}

}  // namespace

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

// A host that is fast with some hosts is sound, so what slows its other paths is the fabric.
FabricTimes usual_across_hosts(const std::vector<PathTime>& paths, double margin) {
  FabricTimes times{.direct = usual_among(times_under_full_load(paths), margin)};
  const CloseHosts close(paths, times.direct + margin);
  const auto sets_of = [&](const PathTime& path) {
    return std::pair(close.set_of(path.from->nodes[0]), close.set_of(path.to->nodes[0]));
  };

  std::map<Id, Logs> leaving;  // by set
  std::vector<PathTime> among_sets;
  std::vector<PathTime> within_sets;
  for (const PathTime& path : paths) {
    const auto [a, b] = sets_of(path);
    if (close.is_alone(a) || close.is_alone(b)) continue;
    among_sets.push_back(path);
    if (a == b) {
      within_sets.push_back(path);
      continue;
    }
    leaving[a].push_back(path.time);
    leaving[b].push_back(path.time);
  }
  std::map<Id, double> usual_leaving;
  for (auto& [set, own] : leaving) usual_leaving[set] = lower_median(std::move(own));
  // A host that is close to none may have a switch to itself, so it is set against the common path.
  const auto median_of = [&](const std::vector<PathTime>& some) {
    return some.empty() ? times.direct : lower_median(times_under_full_load(some));
  };
  const double common = median_of(among_sets);
  const double within = median_of(within_sets);

  for (const PathTime& path : paths) {
    const auto [a, b] = sets_of(path);
    times.crosses.push_back(a != b);
    if (close.is_alone(a) || close.is_alone(b)) {
      times.usual.push_back(common);
    } else {
      times.usual.push_back(a == b ? within : std::max(usual_leaving[a], usual_leaving[b]));
    }
  }
  return times;
}

}  // namespace assay
