#include <cmath>

#include <gmock/gmock.h>

#include "support/core/results/inference.h"
#include "support/judge/changes/comparison.h"
#include "tests/tools/sample_results.h"

namespace assay {
namespace {

using test::launch;
using testing::ElementsAre;
using testing::HasSubstr;

void add_to(Launches& launches, Result result) {
  describe_cases(result);
  launches.add("file", result);
}

Launches side(const std::vector<Result>& results) {
  Launches launches;
  for (const Result& result : results) add_to(launches, result);
  return launches;
}

Launches launches_at(const std::vector<double>& times) {
  Launches launches;
  for (const double time : times) add_to(launches, launch({{"a", time}}));
  return launches;
}

Launches repetitions_at(const std::vector<double>& times) {
  Result result = launch({});
  for (const double time : times) result.rows.push_back({.run_name = "a", .time_ns = time});
  return side({result});
}

Outcome outcome(const Launches& base, const Launches& next) {
  return compare(base, next, {}).cases.at(0).outcome;
}

// Five launches in which every case has noise of its own, on top of the launch's luck.
Launches noisy(std::mt19937& random, int cases, double noise, double first_case_factor = 1) {
  std::normal_distribution<double> normal(0, noise);
  Launches launches;
  for (int i = 0; i < 5; ++i) {
    const double luck = normal(random) / 2;
    Result result = launch({});
    for (int c = 0; c < cases; ++c) {
      const double time = 1000 * std::exp(luck + normal(random)) * (c == 0 ? first_case_factor : 1);
      result.rows.push_back({.run_name = std::to_string(c), .time_ns = time});
    }
    add_to(launches, result);
  }
  return launches;
}

TEST(Compare, OneBuildAgainstItselfRegressesAtMostOnceInTwenty) {
  std::mt19937 random(6);
  for (const auto& [cases, comparisons] : {std::pair{1, 1000}, {40, 100}}) {
    for (const auto& [noise, threshold] : {std::pair{0.03, 0.02}, {0.2, 0.05}, {0.05, 0.0}}) {
      int alarms = 0;
      for (int i = 0; i < comparisons; ++i) {
        const Launches base = noisy(random, cases, noise);
        const Comparison comparison = compare(base, noisy(random, cases, noise), {threshold});
        alarms += comparison.exit_code() == ExitCode::bad_verdict ? 1 : 0;
      }
      EXPECT_LE(alarms, comparisons / 20) << cases << " cases, noise " << noise;
    }
  }
}

TEST(Compare, CatchesThreePercentAmongManyQuietCases) {
  std::mt19937 random(7);
  for (int i = 0; i < 20; ++i) {
    const Launches base = noisy(random, 40, 0.003);
    const Comparison comparison = compare(base, noisy(random, 40, 0.003, 1.03), {0.02});
    EXPECT_EQ(comparison.cases[0].outcome, Outcome::regression);
    EXPECT_EQ(comparison.count(Outcome::same), 39U);
  }
}

TEST(Compare, ALoneCasesUncertaintyIsNearStudentsInterval) {
  const auto spaced = [](double middle) {
    return launches_at({middle * std::exp(-0.01), middle, middle * std::exp(0.01)});
  };
  const CaseChange change = compare(spaced(100), spaced(110), {}).cases.at(0);
  EXPECT_NEAR(*change.change, 0.1, 1e-9);
  // The 97.5% point of t with 4 degrees of freedom is 2.776. The first guess at the noise moves it.
  EXPECT_NEAR(std::log1p(*change.uncertainty) / (0.01 * std::sqrt(2.0 / 3)), 2.776, 0.3);
}

TEST(Compare, ARegressionsOwnScatterCannotHideIt) {
  const Launches base = launches_at({100, 100.2, 99.9, 100.1, 99.8});
  EXPECT_EQ(outcome(base, launches_at({200, 2000, 300, 1100, 400})), Outcome::regression);
  EXPECT_EQ(outcome(launches_at({100, 100.2}), launches_at({300, 350})), Outcome::regression);
}

TEST(Compare, ADoubtfulSlowdownPassesOnlyIfItIsSmallAndNotUnderStrict) {
  const Launches base = repetitions_at({20, 100, 500});
  ChangeCriteria strict;
  strict.strict = true;
  EXPECT_EQ(compare(base, repetitions_at({24, 120, 600}), {}).exit_code(), ExitCode::passed);
  EXPECT_EQ(compare(base, repetitions_at({24, 120, 600}), strict).exit_code(),
            ExitCode::incomplete);
  EXPECT_EQ(compare(base, repetitions_at({32, 160, 800}), {}).exit_code(), ExitCode::incomplete);
}

TEST(Compare, MatchesHostsAndGpusAndNamesTheOneThatChanged) {
  const auto fleet = [](double rate_of_b) {
    std::vector<Result> results{test::node("a", {100, 70}), test::node("b", {rate_of_b, 70})};
    return side(results);
  };
  const CaseChange change = compare(fleet(100), fleet(80), {}).cases.at(0);
  EXPECT_EQ(change.outcome, Outcome::regression);
  EXPECT_THAT(change.slower,
              ElementsAre(testing::Field(&PlaceChange::place,
                                         testing::Property(&Place::label, "b GPU 0"))));
}

TEST(Compare, AnUnevenSlowdownOfAFleetIsNotItsNoise) {
  std::vector<Result> before;
  std::vector<Result> after;
  for (const double rate : {100, 91, 69, 83, 77}) {
    before.push_back(test::node(std::to_string(rate), {100}));
    after.push_back(test::node(std::to_string(rate), {rate}));
  }
  EXPECT_EQ(outcome(side(before), side(after)), Outcome::regression);
}

TEST(Compare, AGpuOrATimeThatSomeLaunchesLackIsMissing) {
  const Result three = test::node("a", {100, 100, 100});
  const Result two = test::node("a", {100, 100});
  EXPECT_EQ(outcome(side({three, three}), side({three, two})), Outcome::missing);
  EXPECT_EQ(outcome(side({three, two}), side({three, two})), Outcome::same);
  EXPECT_EQ(outcome(launches_at({100, 101}), launches_at({100, 0})), Outcome::missing);
}

// The first two are launches of one build on an H100 whose host was busy during the second.
TEST(Compare, ABusyHostIsNoRegressionUnlessTheFastestSampleAgrees) {
  const auto duplex = [](double mean, double best, double spread) {
    Result result = test::node("a", {1});
    result.rows = {
        {.run_name = "copy/duplex/cuda/pinned/bytes:536870912/manual_time", .time_ns = mean}};
    result.rows[0].counters = {{"best_time", best}, {"sample_cv", spread}, {"samples", 10}};
    return side({result});
  };
  const Launches base = duplex(11.24e6, 11.00e6, 0.018);
  EXPECT_EQ(outcome(base, duplex(12.56e6, 11.52e6, 0.048)), Outcome::inconclusive);
  EXPECT_EQ(outcome(base, duplex(12.56e6, 12.20e6, 0.048)), Outcome::regression);
}

TEST(Compare, TimingsOfDifferentLengthsMeetAsBursts) {
  const auto timed = [](std::int64_t iterations, double mean) {
    Result result = launch({{"a", mean}});
    result.rows[0].iterations = iterations;
    result.rows[0].counters["best_time"] = 100;
    return side({result});
  };
  EXPECT_EQ(outcome(timed(5, 100), timed(100, 112)), Outcome::same);
  EXPECT_EQ(outcome(timed(100, 100), timed(100, 112)), Outcome::regression);
}

TEST(Compare, ACaseLostInSomeLaunchesIsMissingAndAnEccErrorFails) {
  const Result whole = launch({{"a", 1}, {"b", 1}});
  EXPECT_EQ(compare(side({whole, whole}), side({whole, launch({{"a", 1}})}), {}).exit_code(),
            ExitCode::incomplete);
  Result errors = whole;
  errors.rows[0].telemetry = {{0, {{"ecc_uncorrected", 2}}}};
  EXPECT_EQ(outcome(side({whole}), side({errors})), Outcome::failed);
}

TEST(Compare, ARegressionExceedsBothTheThresholdAndTheNoise) {
  const Launches base = launches_at({99, 100, 101});
  EXPECT_EQ(outcome(base, launches_at({109, 110, 111})), Outcome::regression);
  EXPECT_EQ(outcome(base, launches_at({104, 104, 104})), Outcome::same);
  EXPECT_EQ(outcome(base, launches_at({89, 90, 91})), Outcome::improvement);
  const Comparison unsure = compare(launches_at({85, 100, 120}), launches_at({90, 110, 140}), {});
  EXPECT_EQ(unsure.cases[0].outcome, Outcome::inconclusive);
  EXPECT_EQ(unsure.exit_code(), ExitCode::passed);
}

TEST(Compare, AnyNumberOfLaunchesCatchesATenfoldSlowdown) {
  const std::vector<double> times{100, 103, 98, 101};
  for (std::ptrdiff_t before = 1; before <= 4; ++before) {
    for (std::ptrdiff_t after = 1; after <= 4; ++after) {
      std::vector<double> slow(times.begin(), times.begin() + after);
      for (double& time : slow) time *= 10;
      EXPECT_EQ(outcome(launches_at({times.begin(), times.begin() + before}), launches_at(slow)),
                Outcome::regression);
    }
  }
}

TEST(Compare, OneLaunchASideGoesByItsOwnSpread) {
  EXPECT_EQ(outcome(launches_at({100}), launches_at({105})), Outcome::same);
  EXPECT_EQ(outcome(launches_at({100}), launches_at({106})), Outcome::regression);
  EXPECT_EQ(outcome(repetitions_at({99, 100, 101}), repetitions_at({109, 110, 111})),
            Outcome::regression);
  EXPECT_EQ(outcome(repetitions_at({80, 100, 120}), repetitions_at({90, 110, 130})),
            Outcome::inconclusive);

  Result sampled = launch({{"a", 110}});
  sampled.rows[0].counters = {{"sample_cv", 0.2}, {"samples", 1e6}};
  EXPECT_EQ(outcome(launches_at({100}), side({sampled})), Outcome::inconclusive);

  Result aggregates = launch({});
  aggregates.rows = {{"a", "mean", 0, 9, 0, 9, 150},
                     {"a", "median", 0, 9, 0, 9, 110},
                     {"a", "stddev", 0, 9, 0, 9, 30}};
  const Comparison comparison = compare(launches_at({100}), side({aggregates}), {});
  EXPECT_NEAR(*comparison.cases.at(0).change, 0.1, 1e-9);
  EXPECT_EQ(comparison.cases.at(0).outcome, Outcome::inconclusive);
  EXPECT_THAT(comparison.advice, HasSubstr("More launches"));
}

TEST(Compare, TheSlowestGpuOfALogSetsItsTime) {
  Result log = launch({{"a", 100}, {"a", 100}, {"a", 115}});
  for (int device = 0; device < 3; ++device) log.rows[device].device = device;
  EXPECT_EQ(outcome(launches_at({100}), side({log})), Outcome::regression);
}

TEST(Compare, NeverPassesOnWhatItCouldNotCompare) {
  const Result good = launch({{"a", 1}, {"b", 1}});
  const auto code = [](const Result& base, const Result& next) {
    return compare(side({base}), side({next}), {}).exit_code();
  };
  Result unfinished = good;
  unfinished.complete = false;
  Result sanitized = good;
  sanitized.timings_meaningless = true;
  EXPECT_EQ(code(good, launch({{"a", 1}})), ExitCode::incomplete);
  EXPECT_EQ(code(launch({}), good), ExitCode::incomplete);
  EXPECT_EQ(code(good, launch({{"a", 0}, {"b", 0}})), ExitCode::incomplete);
  EXPECT_EQ(code(unfinished, good), ExitCode::incomplete);
  EXPECT_EQ(code(good, unfinished), ExitCode::incomplete);
  EXPECT_EQ(code(good, sanitized), ExitCode::incomplete);
  EXPECT_EQ(code(good, launch({{"a", 2}})), ExitCode::bad_verdict);
  EXPECT_EQ(code(launch({{"a", 1}}), good), ExitCode::passed);
}

TEST(Compare, ACaseThatFailedInOneLaunchHasFailed) {
  Result broken = launch({});
  broken.failures = {{"a", 3, "element 7 is wrong"}};
  const Comparison comparison = compare(launches_at({1}), side({launch({{"a", 1}}), broken}), {});
  EXPECT_EQ(comparison.cases.at(0).outcome, Outcome::failed);
  EXPECT_EQ(comparison.cases.at(0).note, "rank 3: element 7 is wrong");
  EXPECT_EQ(comparison.exit_code(), ExitCode::bad_verdict);
}

TEST(Compare, TellsAnotherCpuByItsCaches) {
  const auto on = [](std::int64_t last_cache) {
    Result result = launch({{"a", 100}});
    result.context = {
        .facts = {{"host_name", "ci"}}, .num_cpus = 4, .caches = {{"Unified", 3, last_cache}}};
    return side({result});
  };
  EXPECT_THAT(compare(on(1 << 25), on(1 << 25), {}).texts(Severity::warning), ElementsAre());
  EXPECT_THAT(compare(on(1 << 25), on(1 << 26), {}).texts(Severity::warning),
              ElementsAre(HasSubstr("other hardware")));
}

TEST(Compare, ShowsWhatChangedAroundTheCases) {
  Result before = test::node("n1", {3000});
  before.environment = {{"driver", "570"}, {"nccl", "2.28"}, {"slurm_job_id", "1"}};
  before.rows[0].telemetry = {{0, {{"sm_clock_mhz", 1980}}}};
  Result after = test::node("n1", {3000}, "Acme G2");
  after.environment = {
      {"driver", "580"}, {"nccl", "2.28"}, {"slurm_job_id", "2"}, {"NCCL_ALGO", "Tree"}};
  after.rows[0].telemetry = {{0, {{"sm_clock_mhz", 1400}}}};
  after.rows[0].statistic = statistic::kBest;
  after.drill = "slow:0";
  const Comparison comparison = compare(side({before}), side({after}), {});
  std::vector<std::string> changes;
  for (const auto& [key, was, is] : comparison.environment_changes) {
    changes.insert(changes.end(), {key, was, is});
  }
  EXPECT_THAT(changes, ElementsAre("NCCL_ALGO", "", "Tree", "device_name", "Acme G1", "Acme G2",
                                   "driver", "570", "580", "sm_clock_mhz", "1980", "1400"));
  EXPECT_THAT(comparison.texts(Severity::warning),
              ElementsAre(HasSubstr("statistic"), HasSubstr("drill")));
}

}  // namespace
}  // namespace assay
