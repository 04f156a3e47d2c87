#include "support/judge/changes/history.h"

#include <cmath>
#include <functional>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/core/results/inference.h"
#include "tests/common/process.h"
#include "tests/tools/sample_results.h"
#include "tools/assay/compare/formats.h"

namespace assay::test {
namespace {

using namespace testing;
using Factor = std::function<double(int)>;

// One result a minute, of commits c0, c1 and so on. `factor` slows the case "0".
std::vector<Result> commits(const Factor& factor, int count = 50, double noise = 0.005,
                            unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal(0, noise);
  std::vector<Result> results;
  for (int i = 0; i < count; ++i) {
    Result& result = results.emplace_back(launch({}));
    for (int c = 0; c < 10; ++c) {
      result.rows.push_back({.run_name = std::to_string(c),
                             .time_ns = 1e6 * std::exp(normal(random)) * (c == 0 ? factor(i) : 1)});
    }
    result.context.facts["date"] = fmt::format("2026-01-01T{:02}:{:02}:00+00:00", i / 60, i % 60);
    result.environment = {{"commit", fmt::format("c{}", i)}, {"driver", i < 31 ? "570" : "580"}};
  }
  return results;
}

struct Traced {
  explicit Traced(std::vector<Result> results) {
    for (Result& result : results) describe_cases(result);
    for (std::size_t i = results.size(); i-- > 0;) timeline.add("file", results[i]);
    timeline.put_in_order();
    history = history_of(timeline, {});
  }

  Timeline timeline;
  History history;
};

TEST(History, NamesTheCommitOfAStepAndWhatChangedThere) {
  const Traced step(commits([](int i) { return i >= 31 ? 1.08 : 1; }));
  ASSERT_THAT(step.history.changes, SizeIs(1));
  EXPECT_NEAR(step.history.changes[0].fraction(), 0.08, 0.005);
  EXPECT_EQ(step.history.exit_code(), ExitCode::bad_verdict);
  EXPECT_THAT(outline_of(step.history).text(),
              ContainsRegex("step .* at c31, after c30 +driver: 570 to 580"));
}

TEST(History, GivesARangeWhereNoiseHidesTheCommit) {
  const Traced step(commits([](int i) { return i >= 60 ? 1.08 : 1; }, 120, 0.04));
  const Shift shift = step.history.changes.at(0).shift;
  EXPECT_THAT(60U, AllOf(Ge(shift.earliest), Le(shift.last)));
  EXPECT_LT(shift.earliest, shift.last);
}

TEST(History, FindsDriftWhoseEveryCommitIsWithinTheNoise) {
  for (const double noise : {0.0, 0.005, 0.02}) {
    const Traced drift(commits([](int i) { return std::pow(1.004, i); }, 50, noise));
    ASSERT_THAT(drift.history.changes, SizeIs(1)) << noise;
    EXPECT_TRUE(drift.history.changes[0].shift.is_drift && drift.history.changes[0].shift.stands);
    EXPECT_NEAR(drift.history.changes[0].fraction(), 0.216, 0.05);
  }
}

TEST(History, ABadDayIsNoStepAndAMendedStepIsNoFailure) {
  for (const int day : {0, 20, 49}) {
    const Traced bad_day(commits([=](int i) { return i == day ? 3 : 1; }));
    EXPECT_THAT(bad_day.history.changes, IsEmpty()) << day;
    EXPECT_EQ(bad_day.history.exit_code(), day == 49 ? ExitCode::incomplete : ExitCode::passed);
  }
  const Traced slow_today(commits([](int i) { return i == 49 ? 1.3 : 1; }));
  EXPECT_THAT(slow_today.history.texts(Severity::warning), SizeIs(1));
  EXPECT_EQ(slow_today.history.exit_code(), ExitCode::passed);
  EXPECT_THAT(Traced(commits([](int i) { return i > 20 ? 1.04 : 1; })).history.changes, IsEmpty());
  EXPECT_EQ(Traced(commits([](int i) { return i > 47 ? 1.1 : 1; })).history.exit_code(),
            ExitCode::bad_verdict);
  const Traced mended(commits([](int i) { return i >= 500 && i < 504 ? 1.1 : 1; }, 1000));
  EXPECT_THAT(mended.history.changes, ElementsAre(Property(&HistoryChange::status, "mended"),
                                                  Property(&HistoryChange::status, "improvement")));
  EXPECT_EQ(mended.history.exit_code(), ExitCode::passed);
}

ExitCode verdict_of(const std::vector<Result>& results) {
  return Traced(results).history.exit_code();
}

TEST(History, NeitherASteepDriftNorSmallGainsOnTheWayHideIt) {
  EXPECT_EQ(verdict_of(commits([](int i) { return std::pow(1.1, i); }, 8)), ExitCode::bad_verdict);
  const auto sawtooth = [](int i) { return std::pow(1.025, i / 10) * (i % 10 < 5 ? 1 : 1.04); };
  EXPECT_EQ(verdict_of(commits(sawtooth, 60, 0.001)), ExitCode::bad_verdict);
  EXPECT_EQ(verdict_of(commits([](int i) { return i == 47 || i == 49 ? 1.3 : 1; })),
            ExitCode::passed);
}

TEST(History, InAPoolEachHostIsSetAgainstItself) {
  const auto pool = [](const Factor& factor) {
    std::vector<Result> results = commits(factor, 40);
    for (int i = 0; i < 40; ++i) results[i].ranks = node(std::to_string(i / 2 % 4), {1}).ranks;
    return results;
  };
  EXPECT_EQ(verdict_of(pool([](int i) { return i / 2 % 4 == 3 ? 1.08 : 1; })), ExitCode::passed);
  const Traced one(pool([](int i) { return i / 2 % 4 == 1 && i > 20 ? 1.5 : 1; }));
  EXPECT_EQ(one.history.exit_code(), ExitCode::bad_verdict);
  EXPECT_EQ(one.history.changes.at(0).series->label(), "0 on 1");

  // The last results of the host 1 are not the last of all.
  EXPECT_EQ(verdict_of(pool([](int i) { return i == 35 ? 2.5 : 1; })), ExitCode::incomplete);
  std::vector<Result> failed = pool([](int) { return 1; });
  failed[35].failures = {{"other", 0, "bit"}};
  EXPECT_EQ(verdict_of(failed), ExitCode::bad_verdict);
}

TEST(History, ASlowGpuDoesNotHideTheOthersNorOneShortRunTheMeans) {
  std::vector<Result> results = commits([](int) { return 1; }, 20);
  for (int i = 0; i < 20; ++i) {
    const double rate = i < 10 ? 100 : 80;
    const Result run = node("n", {rate, rate, rate, 70});
    results[i].rows = run.rows;
    results[i].ranks = run.ranks;
    results[i].environment["commit"] = "c0";
  }
  EXPECT_THAT(
      outline_of(Traced(results).history).text(),
      ContainsRegex("on n GPU 0-2 +step .* at 2026-01-01T00:10:00.*, after 2026-01-01T00:09"));

  results = commits([](int i) { return i < 10 ? 1 : 1.3; }, 20);
  for (Result& result : results) {
    result.rows[0].counters["best_time"] = 9e5;
    result.rows[0].iterations = &result == results.data() ? 5 : 100;
  }
  EXPECT_EQ(verdict_of(results), ExitCode::bad_verdict);
}

TEST(History, SteadyNoiseFailsAtMostOnceInTwenty) {
  for (const auto& [count, noise] : {std::pair{6, 0.05}, {30, 0.03}, {30, 0.15}}) {
    int alarms = 0;
    for (unsigned seed = 0; seed < 60; ++seed) {
      const Traced steady(commits([](int) { return 1; }, count, noise, seed));
      alarms += steady.history.exit_code() == ExitCode::passed ? 0 : 1;
    }
    EXPECT_LE(alarms, 3) << count << " results, noise " << noise;
  }
}

TEST(History, TheLatestResultMustBeWholeAndRight) {
  std::vector<Result> results = commits([](int) { return 1; }, 8);
  results.back().rows.pop_back();
  EXPECT_EQ(Traced(results).history.exit_code(), ExitCode::incomplete);
  results[6].rows.pop_back();
  EXPECT_EQ(Traced(results).history.exit_code(), ExitCode::incomplete);
  results.back().failures = {{"9", 0, "wrong"}};
  EXPECT_EQ(Traced(results).history.exit_code(), ExitCode::bad_verdict);
}

TEST(History, SaysWhatIsMissing) {
  const auto refusal = [](const std::function<void(std::vector<Result>&)>& damage,
                          const char* words) {
    std::vector<Result> results = commits([](int) { return 1; }, 6);
    damage(results);
    EXPECT_THAT([&] { Traced{results}; }, ThrowsMessage<UsageError>(HasSubstr(words)));
  };
  refusal([](auto& all) { all.resize(2); }, "too few");
  refusal([](auto& all) { all[2].context.facts.clear(); }, "no date");
  refusal([](auto& all) { all[2].ranks = node("n", {1}).ranks; }, "mixed hardware");
  refusal([](auto& all) { all[2].context.caches = {{"Unified", 3, 1 << 25}}; }, "L3 32 MiB");
}

TEST(HistoryCommand, OrdersStockResultsByCommitAndKeepsNamesText) {
  const Scratch scratch;
  std::string order;
  for (int i = 0; i < 10; ++i) {
    scratch.write(fmt::format("runs/{}.json", 9 - i),
                  fmt::format(R"({{"context": {{"commit": "abc{}"}}, "benchmarks": [)"
                              R"({{"name": "<script>|", "real_time": {}}}]}})",
                              i, (i < 6 ? 1000 : 1200) + i % 3));
    order += fmt::format("abc{}0000 subject\r\n", i);
  }
  const Arguments command{"history", scratch.path("runs"), "--commits",
                          scratch.write("order", order)};
  for (const auto& [format, text] : {std::pair{"json", R"("commit": "abc6")"},
                                     {"markdown", "&lt;script&gt;\\|"},
                                     {"html", "<svg"}}) {
    const Finished done = run_assay(command + Arguments{"--format", format});
    EXPECT_EQ(done.status, 1) << done;
    EXPECT_THAT(done.out, HasSubstr(text));
    if (format != std::string("json")) {
      EXPECT_THAT(done.out, Not(HasSubstr("<script")));
    }
  }
}

}  // namespace
}  // namespace assay::test
