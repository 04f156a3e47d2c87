#include <filesystem>

#include <nlohmann/json.hpp>

#include "support/core/text.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Flags : public BenchTest {
 protected:
  const Arguments triad{"--benchmark_filter=stream/triad/host/f32", "--sizes=4K"};
};

TEST_F(Flags, BadInputIsOneLineAndExit2AndLeavesTheFileWhole) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--nonsense"}, "--nonsense"},
      {{"stray"}, "stray"},
      {{"--types=f33"}, "unknown type 'f33'"},
      {{"--ops=xor"}, "unknown reduction 'xor'"},
      {{"--sizes=12Q"}, "bad size '12Q'"},
      {{"--sizes=1G:8:x2"}, "ends before it starts"},
      {{"--sizes="}, "bad size ''"},
      {{"--shapes=4x4"}, "bad shape '4x4'"},
      {{"--soak=soon"}, "bad duration 'soon'"},
      {{"--soak=0"}, "above 0"},
      {{"--timeout=-1"}, "bad duration"},
      {{"--benchmark_min_time=0x"}, "bad count '0x'"},
      {{"--benchmark_repetitions=0"}, "from 1 to"},
      {{"--benchmark_filter=a["}, "bad regular expression"},
      {{"--validate=perhaps"}, "true or false"},
      {{"--memory=disk"}, "host|cuda|rocm|staged"},
      {{"--require=opencl"}, "unknown back end"},
      {{"--inject=melt:0"}, "bad drill"},
      {{"--inject=wrong:1"}, "rank 1 is out of range"},
      {{"--inject=wrong:0:no_such_case"}, "matches none"},
      {{"--root=1"}, "rank 1 is out of range"},
      {{"--benchmark_filter=mpi/allreduce/host", "--types=bf16"}, "MPI cannot reduce bf16 by sum"},
      {{"--benchmark_filter=mpi/allreduce/host", "--ops=avg"}, "by avg"},
      {{"--benchmark_filter=mpi/latency"}, "2 or more ranks"},
      {{"--groups=pairs"}, "2 or more ranks"},
      {{"--benchmark_filter=gemm/nn/cuda/f8"}, "tn only"},
      {{"--benchmark_filter=stream/copy/host/f64", "--sizes=7"}, "less than one element"},
      {{"--benchmark_out=" + scratch.path("absent/result.json")}, "No such file"},
      {{"--benchmark_out=" + scratch.folder().string()}, "Is a directory"},
      {{"--resume"}, "result.json"},
  };
  scratch.write("result.json", "a baseline");
  for (const auto& [flags, cause] : cases) {
    const Finished finished = bench(1, flags);
    EXPECT_THAT(finished, ExitsWith(2)) << flags.back();
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(occurrences(finished.text(), "\n"), 1U) << finished;
  }
  EXPECT_EQ(read_file(file), "a baseline");
}

TEST_F(Flags, NamesFollowTheInterface) {
  EXPECT_THAT(listed(2, {"--benchmark_filter=all"}),
              IsSupersetOf({"stream/triad/cuda/f32/bytes:200000000/manual_time",
                            "gemm/nn/cuda/f32/m:16384/n:16384/k:16384/manual_time",
                            "gemm/tn/cuda/f8/m:8192/n:8192/k:8192/manual_time",
                            "copy/h2d/cuda/pinned/bytes:536870912/manual_time",
                            "mpi/allgather/host/i32/place:out/bytes:1024/ranks:2/manual_time"}));
  EXPECT_THAT(
      listed(8, {"--benchmark_filter=nccl/reduce_scatter.*place:out", "--sizes=1417M"}),
      ElementsAre(
          "nccl/reduce_scatter/cuda/f32/op:sum/place:out/bytes:1485832192/ranks:8/manual_time"));
}

TEST_F(Flags, AFilterReachesARareTypeOrReductionByNamingIt) {
  const auto count = [&](const std::string& filter, const Arguments& more = {}) {
    return listed(1, Arguments{"--sizes=1K", "--benchmark_filter=" + filter + ".*place:out"} + more)
        .size();
  };
  EXPECT_EQ(count("nccl/all_reduce"), 1U);
  EXPECT_EQ(count("nccl/all_reduce/cuda/(f32|bf16)"), 2U);
  EXPECT_EQ(count("nccl/all_reduce/cuda/u64/op:(min|max)"), 2U);
  EXPECT_EQ(count("nccl/all_reduce", {"--types=all", "--ops=all"}), 12U * 5);
  EXPECT_THAT(listed(1, {"--benchmark_filter=-/(cuda|mpi)/|^(mpi|gemm|memtest|compute|link)"}),
              Each(StartsWith("stream/")));
}

TEST_F(Flags, EverySpellingOfTheMinimumTimeWorksAndLeavesTheNameAlone) {
  for (const std::string time : {"0.01", "0.01s", "10ms", "20x"}) {
    const Row row = passing(1, triad + Arguments{"--benchmark_min_time=" + time}).rows.at(0);
    EXPECT_EQ(row.run_name, "stream/triad/host/f32/bytes:4096/manual_time");
    EXPECT_TRUE(time != "20x" || row.iterations == 20);
  }
}

TEST_F(Flags, VariablesActAsTheirFlags) {
  variables.insert({{"BENCHMARK_FILTER", "barrier"},
                    {"BENCHMARK_REPETITIONS", "2"},
                    {"BENCHMARK_REPORT_AGGREGATES_ONLY", "true"},
                    {"BENCHMARK_MIN_TIME", "5x"}});
  EXPECT_THAT(row_names(passing(1, {})), AllOf(SizeIs(4), Each(StartsWith("mpi/barrier"))));
}

TEST_F(Flags, TheJsonHasTheKeysOfTheInterface) {
  const Finished finished =
      bench(2, triad + Arguments{"--benchmark_format=json", "--benchmark_time_unit=ms",
                                 "--benchmark_context=rack=\"7\""});
  const auto json = nlohmann::json::parse(finished.out);
  EXPECT_EQ(json, nlohmann::json::parse(read_file(file)));
  EXPECT_EQ(json.at("context").at("rack"), "\"7\"");
  const auto& row = json.at("benchmarks").at(0);
  EXPECT_EQ(row.at("time_unit"), "ns");
  EXPECT_EQ(row.at("cpu_time"), row.at("real_time"));
  EXPECT_EQ(row.at("rank_times").at(row.at("slowest_rank").get<std::size_t>()),
            row.at("real_time"));
  EXPECT_DOUBLE_EQ(row.at("GBps").get<double>(), 3 * 4096 / row.at("real_time").get<double>());
  EXPECT_EQ(row.at("wrong"), 0);
  const auto& assay = json.at("assay");
  EXPECT_EQ(assay.at("schema"), 1);
  EXPECT_EQ(assay.at("complete"), true);
  EXPECT_EQ(assay.at("validation"), "passed");
  EXPECT_EQ(assay.at("ranks").at(1).at("rank"), 1);
  EXPECT_TRUE(assay.at("failures").empty());
  EXPECT_TRUE(assay.at("environment").contains("commit"));
}

TEST_F(Flags, WithoutValidationNothingIsCalledPassed) {
  const Finished finished = bench(1, triad + Arguments{"--validate=false", "--inject=wrong:0"});
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(lower_case(finished.text() + read_file(file)),
              AllOf(HasSubstr("not checked"), Not(HasSubstr("passed"))));
  EXPECT_FALSE(result().rows.at(0).counters.contains("wrong"));
}

TEST_F(Flags, CsvKeepsCountersThatDifferBetweenCases) {
  const Finished finished = bench(1, {"--benchmark_filter=(triad|gemm/nn)/host/f32", "--sizes=4K",
                                      "--shapes=8", "--benchmark_out_format=csv"});
  EXPECT_THAT(finished, ExitsWith(0));
  const std::string csv = read_file(file);
  EXPECT_THAT(split(trim(csv), '\n'), ElementsAre(AllOf(HasSubstr("GBps"), HasSubstr("TFLOPS")),
                                                  HasSubstr("triad"), HasSubstr("gemm")));
}

TEST_F(Flags, RowsHaveGoogleBenchmarksRatesInTheirOwnCsvColumns) {
  const Finished finished = bench(1, {"--benchmark_filter=(triad|gemm/nn)/host/f32", "--sizes=4K",
                                      "--shapes=8", "--benchmark_format=csv"});
  const Result all = result();
  const double bytes = all.rows.at(0).counters.at("bytes_per_second");
  const double items = all.rows.at(1).counters.at("items_per_second");
  EXPECT_DOUBLE_EQ(bytes, 3 * 4096 * 1e9 / all.rows[0].time_ns);
  EXPECT_DOUBLE_EQ(items, 2 * 8 * 8 * 8 * 1e9 / all.rows[1].time_ns);
  const auto lines = split(trim(finished.out), '\n');
  const auto heading = split(lines.at(0), ',');
  EXPECT_THAT(heading, Not(Contains(HasSubstr("per_second\""))));
  EXPECT_THAT(split(lines.at(1), ','), SizeIs(heading.size()));
  EXPECT_EQ(parse_number<double>(split(lines.at(1), ',').at(5)), bytes);
  EXPECT_EQ(parse_number<double>(split(lines.at(2), ',').at(6)), items);
}

TEST_F(Flags, TheConsoleCanGoToAFileAndTakesATimeUnit) {
  const Finished finished =
      bench(1, triad + Arguments{"--benchmark_out_format=console", "--benchmark_time_unit=s"});
  EXPECT_THAT(read_file(file), AllOf(ContainsRegex("0\\.[0-9]+ s "), HasSubstr("PASSED: 1 case")));
  EXPECT_THAT(finished.out, HasSubstr("cuda is unavailable: "));
}

TEST_F(Flags, ACredentialNeverReachesTheFile) {
  variables.insert({{"NCCL_API_TOKEN", "swordfish"},
                    {"MY_PASSWORD", "swordfish"},
                    {"NCCL_NET_OURS", "swordfish"},
                    {"NCCL_ALGO", "Ring"}});
  EXPECT_EQ(passing(1, triad).environment.at("NCCL_ALGO"), "Ring");
  EXPECT_THAT(read_file(file), Not(HasSubstr("swordfish")));
}

TEST_F(Flags, StockComparePyDiffsTwoResults) {
  const std::string script = "/usr/share/benchmark/compare.py";
  if (!std::filesystem::exists(script)) GTEST_SKIP() << "libbenchmark-tools is not installed";
  const Arguments flags = triad + Arguments{"--benchmark_repetitions=3"};
  passing(2, flags);
  std::filesystem::rename(file, scratch.path("base.json"));
  passing(2, flags);
  const Finished finished = run(
      {"/usr/bin/python3", script, "--no-color", "benchmarks", scratch.path("base.json"), file});
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, ContainsRegex("manual_time_median +[-+][0-9]"));
}

}  // namespace
}  // namespace assay::test
