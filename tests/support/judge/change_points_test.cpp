#include "support/judge/changes/change_points.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include <gtest/gtest.h>

namespace assay::test {
namespace {

SeriesFit fit_of_logs(const std::vector<double>& values) {
  Noise noise(0.02, false);
  const double deviation = std::sqrt(noise.scatter(add_series(values, noise)).variance);
  return fit_series(values, deviation, 4 * deviation, std::log1p(0.05));
}

// Evenly spread between -1 and 1, and the same with every standard library.
double jitter(std::size_t i) { return 2 * std::fmod(static_cast<double>(i * i) * 0.618034, 1) - 1; }

// One letter for each result: '.' is the usual time, 's' is 8% slower, 'S' 40%, and 'f' 20% faster.
SeriesFit fit_of_pattern(const std::string& pattern, double noise = 0.005) {
  std::vector<double> values;
  for (const char letter : pattern) {
    const double factor = std::array{1.0, 1.08, 1.4, 0.8}.at(std::string(".sSf").find(letter));
    values.push_back(std::log(1e6 * factor) + noise * jitter(values.size()));
  }
  return fit_of_logs(values);
}

bool any_stands(const SeriesFit& fit) { return std::ranges::any_of(fit.shifts, &Shift::stands); }

TEST(ChangePoints, SpikesAndFlipsDoNotStand) {
  for (const char* pattern : {
           "...........................ss.",
           "..........................SSS.",
           "....s......s..............ss.s",
           "...s.....s.......s..........ss",
           ".....SS........S...........SSS",
           "....SSS.....SS.....SSS....SSSS",
           "..............SS..s..ss.......",
           "....SSSSS.....SSSS......SSSSSS",
           "SS...SSS..S....SS..SSS...S..SS",
           "....................ff........",
       }) {
    EXPECT_FALSE(any_stands(fit_of_pattern(pattern))) << pattern;
  }
}

TEST(ChangePoints, AStepStandsOnceItOutlastsEarlierExcursions) {
  for (const char* pattern : {
           "............................ss",
           "........S...................ss",
           "...s.....s.......s........ssss",
           "....SSS.....SS......ssssssssss",
           "..s.....s...s....s..........SS",
           "...............ssssssssssssss.",
           "...............sssssssssss.sss",
           "..........ffffffffff..........",
           ".....ssssssssssssssssssss..........sssssss",
           ".........SS.SS.SS.SS.SS.SS.",
       }) {
    EXPECT_TRUE(any_stands(fit_of_pattern(pattern))) << pattern;
  }
}

TEST(ChangePoints, AFastSpikeLeavesNoLaterResultSlow) {
  EXPECT_EQ(fit_of_pattern(".........ff.................").last_excess, 0);
}

TEST(ChangePoints, ASlowdownThatMayBeASpikeStillMarksTheLatestResult) {
  const SeriesFit fit = fit_of_pattern("...S.....S.......S..........SS");
  EXPECT_TRUE(fit.shifts.empty());
  EXPECT_NEAR(std::expm1(fit.last_excess), 0.4, 0.02);
  EXPECT_EQ(fit_of_pattern("...........................SS.").last_excess, 0);
}

TEST(ChangePoints, NoiseAsLargeAsALongStepDoesNotHideIt) {
  EXPECT_TRUE(any_stands(fit_of_pattern(std::string(60, '.') + std::string(60, 's'), 0.08)));
}

TEST(ChangePoints, ADriftStandsAmongSpikes) {
  for (const auto& [count, slope] : {std::pair{50U, 0.004}, {28U, 0.007}}) {
    std::vector<double> values;
    values.reserve(count);
    for (unsigned i = 0; i < count; ++i)
      values.push_back(slope * i + 0.005 * jitter(i) + (i % 7 == 3 ? 0.3 : 0));
    EXPECT_TRUE(any_stands(fit_of_logs(values))) << count;
  }
}

}  // namespace
}  // namespace assay::test
