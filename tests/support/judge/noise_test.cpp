#include "support/judge/noise.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

namespace assay::test {
namespace {

Logs normal_sample(std::size_t count, double deviation) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal(0, deviation);
  Logs logs(count);
  for (double& log : logs) log = normal(random);
  return logs;
}

TEST(Noise, TheMultiplierIsThatOfTheNormalDistribution) {
  EXPECT_NEAR(normal_multiplier(1), 1.96, 0.005);
  EXPECT_NEAR(normal_multiplier(100), 3.481, 0.005);
}

TEST(Noise, WideNoiseIsMeasuredWholeAndASlowGroupIsNoPartOfIt) {
  EXPECT_NEAR(std::sqrt(scatter_of({normal_sample(1000, 0.1)}, 0.02).variance), 0.1, 0.01);

  Logs half_are_slow = normal_sample(1000, 0.01);
  for (std::size_t i = 0; i < 490; ++i) half_are_slow[i] += 0.16;
  EXPECT_NEAR(std::sqrt(scatter_of({half_are_slow}, 0.08).variance), 0.01, 0.002);
}

TEST(Noise, CopiesOfOneLaunchMeasureNothing) { EXPECT_EQ(scatter_of({{1, 1, 1}}, 0.1).freedom, 0); }

TEST(Usual, IsTheMedianUnlessAFasterMinorityShowsThatMostAreSlow) {
  EXPECT_EQ(usual_among({0, 0.01, 0.02, 0.03, 0.5}, 0.08), 0.02);
  EXPECT_EQ(usual_among({-0.2, 0, 0, 0}, 0.08), 0);
  EXPECT_EQ(usual_among({0, 0, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2}, 0.08), 0);
  Logs fleet(100, 0.5);
  fleet[0] = 0;
  EXPECT_EQ(usual_among(fleet, 0.08), 0.5);
  fleet[1] = 0;
  EXPECT_EQ(usual_among(fleet, 0.08), 0);
}

}  // namespace
}  // namespace assay::test
