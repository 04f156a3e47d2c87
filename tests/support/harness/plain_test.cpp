// Plain BENCHMARK()s in a program that is linked with Assay.

#include <filesystem>

#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Plain : public BenchTest {
 protected:
  Plain() { program = build_path("tests/plain_bench"); }

  static Arguments only(const std::string& filter) { return {"--benchmark_filter=" + filter}; }
  std::string kept_as(const std::string& name) { return scratch.write(name, read_file(file)); }

  const std::string imitation = "stream/triad/cuda/f32/bytes:1600000000/manual_time";
};

TEST_F(Plain, RunBesideFixturesUnderTheirOwnNamesAndAreNotChecked) {
  const Arguments names{"own/fill/host/u8/manual_time",
                        "copies/iterations:1/manual_time",
                        "copies/iterations:8/manual_time",
                        "reduces/manual_time",
                        "reduces/min_time:0.500/min_warmup_time:0.050/manual_time",
                        "reduces/iterations:7/repeats:2/manual_time",
                        "spins<char*>/real_time/threads:2",
                        "Table/looks_up",
                        imitation,
                        "mpi/own/host/f32/groups:2/manual_time"};
  EXPECT_EQ(listed(1, {}), names);
  const Finished finished = bench(1, {"--cycles=2"});
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, AllOf(HasSubstr("NOT CHECKED: 10 cases"), HasSubstr("entries=3")));
  EXPECT_EQ(occurrences(finished.out, "own/fill"), 2);
  EXPECT_EQ(occurrences(finished.out, "Table/looks_up"), 2);
  const Result all = result();
  EXPECT_THAT(measured_cases(all), UnorderedElementsAreArray(names));
  EXPECT_THAT(all.plain, UnorderedElementsAreArray(names.begin() + 1, names.end()));
  for (const Row& row : all.rows)
    EXPECT_EQ(row.counters.contains("wrong"), row.run_name == names[0]) << row.run_name;
  EXPECT_EQ(row_named(all, "spins").threads, 2);
  EXPECT_EQ(row_named(all, "spins").iterations, 6);
  const Row& sleeps = row_named(all, "Table");
  EXPECT_GE(sleeps.time_ns, 1e5);
  EXPECT_NE(sleeps.counters.at("cpu_time"), sleeps.time_ns);

  for (const std::string& name : names) EXPECT_THAT(listed(1, only(name)), ElementsAre(name));
  EXPECT_THAT(listed(1, only(names[6] + "_median")), ElementsAre(names[6]));
  EXPECT_TRUE(passing(1, only("own/fill")).checked);
}

TEST_F(Plain, ARowHasTheSlowestRanksTimeAndEveryCounter) {
  const Finished finished =
      bench(2, only("copies/iterations:8") + Arguments{"--benchmark_format=csv"});
  const Row row = result().rows.at(0);
  EXPECT_THAT(row.rank_times_ns, ElementsAre(DoubleNear(8e3, 1e-6), DoubleNear(16e3, 1e-6)));
  EXPECT_NEAR(row.time_ns, 16e3, 1e-6);
  EXPECT_NEAR(row.counters.at("bytes_per_second"), 62.5e6, 1e-3);
  EXPECT_NEAR(row.counters.at("items_per_second"), 62.5e3, 1e-6);
  EXPECT_THAT(row.counters, IsSupersetOf({Pair("own_rank", 0.5), Pair("only_first", 7.0),
                                          Pair("user_wrong", 5.0), Pair("user_details", 5.0)}));
  EXPECT_THAT(read_file(file), HasSubstr(R"("label":"a, \"label\"")"));
  EXPECT_THAT(finished.out, HasSubstr(R"(,"a, ""label""",,)"));
}

TEST_F(Plain, RanksAgreeOnIterationsAndABenchmarksOwnSettingsOutrankTheFlags) {
  const Result all = passing(
      3, only("reduces") + Arguments{"--benchmark_min_time=0.095", "--benchmark_repetitions=3"});
  std::vector<std::int64_t> counts;
  for (const Row& row : all.rows) {
    if (row.aggregate.empty()) counts.push_back(row.iterations);
  }
  EXPECT_THAT(counts, ElementsAre(AnyOf(13, 14), AnyOf(13, 14), AnyOf(13, 14), AnyOf(69, 70),
                                  AnyOf(69, 70), AnyOf(69, 70), 7, 7));
  EXPECT_NEAR(row_named(all, "repeats:2/manual_time_median").time_ns, 1e7, 1e-3);
  variables["PLAIN_FAULT"] = "bad";
  EXPECT_GE(passing(1, only("brief") + Arguments{"--benchmark_min_time=1"}).rows.at(0).iterations,
            40);
}

TEST_F(Plain, AnErrorOnAnyRankFailsOnlyThatCase) {
  variables["PLAIN_FAULT"] = "bad";
  EXPECT_THAT(bench(2, only("bad/|Table")), ExitsWith(3));
  const Result all = result();
  EXPECT_THAT(row_names(all), ElementsAre("Table/looks_up"));
  EXPECT_THAT(all.failures, ElementsAre(Field(&Failure::reason, "rank 1: no input"),
                                        Field(&Failure::reason, HasSubstr("no file")),
                                        Field(&Failure::reason, HasSubstr("SetIterationTime"))));
  EXPECT_THAT(all.unavailable, Contains(Field(&Skipped::name, "bad/in_library")));
  const Finished twins = bench(1, only("twin"));
  EXPECT_THAT(twins, ExitsWith(2));
  EXPECT_EQ(twins.err, "plain_bench: two benchmarks are named 'twin': rename one\n");
}

TEST_F(Plain, TheWatchdogEndsAHangAndKeepsTheEarlierRows) {
  variables["PLAIN_FAULT"] = "bad";
  EXPECT_THAT(bench(1, only("hangs|Table") + Arguments{short_timeout()}), ExitsWith(3));
  EXPECT_THAT(row_names(result()), ElementsAre("Table/looks_up"));
  EXPECT_THAT(result().failures, ElementsAre(AllOf(Field(&Failure::name, "hangs"),
                                                   Field(&Failure::kind, Failure::Kind::hang))));
}

TEST_F(Plain, AResumedRunKeepsItsRowsWhole) {
  const Arguments flags = only("fill|spins|copies");
  const Result first = passing(1, flags);
  const Result resumed = passing(1, flags + Arguments{"--resume"});
  ASSERT_EQ(resumed.rows.size(), 4);
  for (std::size_t i = 0; i < 4; ++i)
    EXPECT_EQ(to_json(resumed.rows[i], case_json(resumed.rows[i])),
              to_json(first.rows.at(i), case_json(first.rows.at(i))));
  EXPECT_FALSE(resumed.checked);
}

TEST_F(Plain, CompareGatesOnThem) {
  const Arguments flags = only("copies|triad") + Arguments{"--benchmark_repetitions=3"};
  passing(1, flags);
  const std::string base = kept_as("base.json");
  EXPECT_THAT(run_assay({"compare", base, file}), ExitsWith(0));
  variables["PLAIN_FAULT"] = "error";
  bench(1, flags);
  EXPECT_THAT(run_assay({"compare", base, file}), ExitsWith(1));
  variables["PLAIN_FAULT"] = "slow";
  passing(1, flags);
  const Finished slower = run_assay({"compare", base, file});
  EXPECT_THAT(slower, ExitsWith(1));
  EXPECT_EQ(occurrences(slower.out, "+100.0%"), 3) << slower;

  const std::string script = "/usr/share/benchmark/compare.py";
  if (!std::filesystem::exists(script)) GTEST_SKIP() << "libbenchmark-tools is not installed";
  EXPECT_THAT(run({"/usr/bin/python3", script, "--no-color", "benchmarks", base, file}).out,
              ContainsRegex("iterations:8/manual_time_median +\\+1\\.0000"));
}

TEST_F(Plain, CheckNeitherPassesNorDrainsEvenUnderOneOfAssaysNames) {
  const Arguments flags = only(imitation) + Arguments{"--benchmark_repetitions=3"};
  passing(2, flags);
  const std::string base = kept_as("base.json");
  for (const auto& [fault, status] : {std::pair{"", 3}, {"slow", 3}, {"error", 1}, {"crash", 1}}) {
    variables["PLAIN_FAULT"] = fault;
    bench(2, flags);
    const Finished check = run_assay({"check", file, "--baseline=" + base});
    EXPECT_THAT(check.out, Not(AnyOf(HasSubstr("drain"), HasSubstr("Verdict: healthy")))) << fault;
    // The launcher may end rank 0 before it sees the crash, which leaves only an unfinished file.
    if (!result().failures.empty() || status == 3) {
      EXPECT_EQ(check.status, status) << check;
    }
    EXPECT_NE(check.status, 0);
  }
}

TEST_F(Plain, TheProgramGoesByItsOwnName) {
  const std::string help = run({program, "--help"}).out;
  EXPECT_THAT(help, AllOf(HasSubstr("plain_bench [OPTIONS]"), Not(HasSubstr("assay_bench"))));
  EXPECT_THAT(run({program, "--version"}).out, StartsWith("plain_bench with Assay 1."));
  for (const char* bad : {"--nonesuch", "--benchmark_filter=nonesuch", "--preset=prolog"})
    EXPECT_THAT(bench(1, {bad}).err, StartsWith("plain_bench: "));
  EXPECT_THAT(bench(1, only("Table") + Arguments{"--inject=hang:0"}), ExitsWith(2));
}

}  // namespace
}  // namespace assay::test
