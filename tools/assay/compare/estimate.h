#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "tools/assay/compare/places.h"
#include "tools/assay/results/uncertainty.h"

// Means and variances of one case's launches that a few stray launches cannot upset. All values are
// logarithms of times.
namespace assay {

// The launches of one side at one place, or at several that stand for each other.
struct LaunchGroup {
  const Place* place = nullptr;
  std::vector<double> times;
  std::vector<double> bests;
};

struct Pairing {
  LaunchGroup base;
  LaunchGroup next;
  std::vector<LaunchGroup> members;  // `next` by place, if it ran on other hardware than `base`
};

// How far from its group's median a launch may count as lying.
struct StrayLimits {
  double base = 0;
  double next = 0;
};

Variance variance_of_side(const std::vector<Pairing>& pairings, LaunchGroup Pairing::* side);
Variance variance_of(const std::vector<Pairing>& pairings, const StrayLimits& limits);

// How far noise can move one launch.
struct LaunchNoise {
  std::optional<double> of_mean;
  std::optional<double> confirmed;  // if the fastest samples moved about as far
};

struct Difference {
  const Place* place = nullptr;  // null for all places together
  double base = 0;
  double next = 0;
  double robust = 0;    // next - base, with stray new launches pulled in
  double majority = 0;  // the least that over half of the new launches differ by
  std::optional<double> noise;
};

// The difference of one pairing, or the mean difference of several.
class Estimate {
 public:
  Estimate() = default;
  Estimate(const LaunchGroup& base, double limit);

  Estimate against(const LaunchGroup& next, double limit) const;
  void add(const Estimate& other);
  Difference difference(const Place* place, const LaunchNoise& noise, double threshold) const;

 private:
  // Sums over the pairings.
  double base_ = 0;
  double next_ = 0;
  double robust_ = 0;
  double majority_ = 0;
  double best_change_ = 0;  // NaN without bursts
  double variance_ = 0;     // as a multiple of one launch's
  double count_ = 0;
};

std::vector<std::pair<const Place*, Estimate>> estimates_by_place(
    const std::vector<Pairing>& pairings, const StrayLimits& limits);

}  // namespace assay
