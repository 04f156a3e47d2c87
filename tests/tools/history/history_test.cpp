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

// A result a week from two GPUs. The second has these readings, and the first is sound.
std::vector<Result> weeks(
    const Factor& celsius, const Factor& rows = [](int) { return 0; }, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(0, 2);
  std::vector<Result> results;
  for (int week = 0; week < 52; ++week) {
    Result& result = results.emplace_back(node("n", {100, 100}));
    result.context.facts["date"] = fmt::format("2026-{:02}-{:02}", week / 5 + 1, week % 5 * 6 + 1);
    result.environment["commit"] = "c0";
    result.ranks[1].facts["bus_id"] = "0000:31:00.0";
    result.rows[0].telemetry = {{0, {{"temperature_c", 55 + noise(random)}}},
                                {1, {{"temperature_c", celsius(week) + noise(random)}}}};
    const Metrics counts{{"remapped_rows_corrected", std::floor(rows(week))},
                         {"remapped_rows_uncorrected", 0},
                         {"ecc_corrected", 100 * (week % 9)}};  // since the driver loaded
    result.health = {{"gpu", "n", "", 1, {}, counts, counts}};
  }
  return results;
}

TEST(History, FollowsAGpuThatWarmsAndRemapsRows) {
  const Traced year(
      weeks([](int i) { return 55 + 28.0 * i / 51; }, [](int i) { return 12.0 * i / 51; }));
  EXPECT_EQ(year.history.exit_code(), ExitCode::bad_verdict);
  EXPECT_THAT(outline_of(year.history).text(),
              AllOf(ContainsRegex("temperature on n GPU 1 +drift +.2[6-9] °C +stands"),
                    ContainsRegex("remapped rows on n GPU 1 +drift +.12 rows +stands"),
                    HasSubstr("2 changes")));
  EXPECT_THAT(to_json(year.history), HasSubstr(R"("unit": "rows")"));
  EXPECT_THAT(to_html(year.history), HasSubstr("12 rows</title>"));
  EXPECT_THAT(history_of(year.timeline, {.filter = NameFilter("triad")}).changes, IsEmpty());
  for (unsigned seed = 0; seed < 40; ++seed) {
    EXPECT_EQ(
        verdict_of(weeks([](int i) { return 55 + 28.0 * i / 51; }, [](int) { return 0; }, seed)),
        ExitCode::bad_verdict)
        << seed;
  }
}

TEST(History, DatesAFailedFanAndItsRepair) {
  EXPECT_THAT(outline_of(Traced(weeks([](int i) { return i < 30 ? 55 : 80; })).history).text(),
              ContainsRegex("step +.2[4-6] °C +stands +at 2026-07-01, after 2026-06-25"));
  const Traced mended(weeks([](int i) { return i >= 30 && i < 40 ? 80 : 55; }));
  EXPECT_THAT(mended.history.changes, Contains(Property(&HistoryChange::status, "mended")));
  EXPECT_EQ(mended.history.exit_code(), ExitCode::passed);
}

TEST(History, SeasonsHotStartsAndAFewRowsAreNoChange) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto wanders = [&](int i) {
      return 55 + 6 * std::sin((i + seed) / 8.3) + (random() % 6 == 0 ? 12 : 0);
    };
    const Traced sound(weeks(wanders, [](int i) { return 30 + i / 20; }, seed));
    EXPECT_EQ(sound.history.exit_code(), ExitCode::passed) << seed;
    EXPECT_THAT(sound.history.changes, IsEmpty()) << seed;
    EXPECT_THAT(sound.history.texts(Severity::warning),
                ElementsAre("the remapped rows of n GPU 1 rose from 30 to 32"));
  }
}

TEST(History, AnotherLoadOrAnotherCardIsNoChangeOfHealth) {
  const auto changes_with = [](const std::function<void(Result&)>& change) {
    std::vector<Result> results = weeks([](int i) { return i < 30 ? 55 : 80; });
    std::for_each(results.begin() + 30, results.end(), change);
    return Traced(results).history.changes.size();
  };
  EXPECT_EQ(changes_with([](Result& any) { any.configuration["soak"] = "60s"; }), 0);
  EXPECT_EQ(changes_with([](Result& any) { any.ranks[1].figures["power_limit_w"] = 900; }), 0);
  EXPECT_EQ(
      changes_with([](Result& any) { any.rows[0].telemetry[1].figures["other_processes"] = 1; }),
      0);
  EXPECT_EQ(changes_with([](Result& any) { any.ranks[1].facts["uuid"] = "GPU-new"; }), 0);
  EXPECT_EQ(changes_with([](Result& any) { any.configuration["new_flag"] = "false"; }), 1);
  EXPECT_EQ(changes_with([](Result& any) { any.ranks[1].facts["bus_id"] = "0000:18:00.0"; }), 1);

  std::vector<Result> worn = weeks([](int) { return 55; }, [](int i) { return i < 50 ? i : 0; });
  for (const int week : {50, 51}) worn[week].ranks[1].facts["uuid"] = "GPU-new";
  EXPECT_EQ(verdict_of(worn), ExitCode::passed);
}

TEST(History, ReadingsOfHealthAloneShowRowsButHaveNoKnownLoad) {
  std::vector<Result> results = weeks([](int) { return 55; }, [](int i) { return i < 51 ? 0 : 9; });
  for (int i = 0; i < 52; ++i) {
    results[i].rows.clear();
    results[i].configuration["preset"] = "health";
    results[i].health[0].after["temperature_c"] = i < 30 ? 30 : 70;
  }
  const Traced traced(results);
  ASSERT_THAT(traced.history.changes, SizeIs(1));
  EXPECT_EQ(traced.history.changes[0].series->name(), "remapped rows");
  results.pop_back();
  EXPECT_EQ(verdict_of(results), ExitCode::passed);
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
