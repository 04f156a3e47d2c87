#include <filesystem>

#include "bench/compat/tool_command.h"
#include "support/core/text.h"
#include "tests/common/bench.h"
#include "tools/assay/import/import_log.h"

namespace assay::test {
namespace {

using namespace testing;

Arguments words_of(std::string_view line) {
  const auto words = split(line, ' ');
  return {words.begin(), words.end()};
}

Options translated(std::string_view line) {
  return parse_options(compat::compat_mode_for(words_of(line)).value().arguments);
}

class CompatModes : public BenchTest {
 protected:
  Finished tool(int ranks, const std::string& line) const {
    Arguments words = words_of(line);
    words[0] = build_path("libexec/assay/peers/" + words[0]);
    return run(
        (ranks > 1 ? mpirun(ranks) : Arguments{}) + words + Arguments{"--benchmark_out", file},
        variables);
  }
};

TEST(ToolFlags, ComeToAssaysOwn) {
  const Options nccl = translated(
      "assay_bench --as reduce_perf -b 1K -e 4k -i 1536 -n 40 -w 5 -c 0 -d half -o max -r 1 -G 3 "
      "-T 9 -g 1 --share_gpu");
  EXPECT_THAT(nccl.selection.sizes, ElementsAre(1024, 2560, 4096));
  EXPECT_THAT(nccl.selection.types.listed, ElementsAre(DataType::f16));
  EXPECT_THAT(nccl.selection.ops.listed, ElementsAre(ReduceOp::max));
  EXPECT_THAT(nccl.selection.roots.listed, ElementsAre(1));
  EXPECT_EQ(nccl.pace.iterations, 6U);  // 120 calls, 20 in a graph
  EXPECT_EQ(nccl.pace.warm_up_launches, 5U);
  EXPECT_EQ(nccl.timeout_seconds, 9);
  EXPECT_TRUE(nccl.selection.graph && nccl.share_gpu && nccl.mean_over_ranks && !nccl.validate);

  const Options osu = translated("/opt/osu_allreduce -fi7 --warmup=3 -m 0:16 -T mpi_int -d cuda");
  EXPECT_THAT(osu.selection.sizes, ElementsAre(4, 8, 16));
  EXPECT_EQ(osu.pace.iterations, 7U);
  EXPECT_EQ(osu.pace.warm_up_launches, 3U);
  EXPECT_EQ(osu.memory, "cuda");

  const Options stream = translated("stream_test_fp32 -d 3 -n 50000000 -t T");
  EXPECT_THAT(stream.selection.sizes, ElementsAre(200'000'000));
  EXPECT_EQ(stream.device, 3);
  EXPECT_EQ(translated("all_reduce_perf --iter 5 --as=gather_perf").pace.iterations, 5U);
  EXPECT_FALSE(compat::compat_mode_for({"assay_bench", "--sizes=8"}));
}

TEST_F(CompatModes, PerftestsSidesAreTwoRanks) {
  const Finished client = tool(1, "ib_write_bw -d mlx5_0 n08");
  EXPECT_THAT(client, ExitsWith(2));
  EXPECT_THAT(client.err, HasSubstr("mpirun --host CLIENT,SERVER ib_write_bw"));
  EXPECT_THAT(tool(2, "ib_write_lat --use_cuda=0").err, HasSubstr("--use_cuda 0 is not supported"));
  EXPECT_THAT(tool(2, "ib_read_bw -q 65").err, HasSubstr("from 1 to 64"));
  EXPECT_THAT(tool(2, "ib_read_bw -d none -i 2").err, HasSubstr("no RDMA port 'none:2'"));
  EXPECT_THAT(tool(1, "ib_read_bw -h").out, HasSubstr("\n  --report_gbits "));
}

TEST(ToolFlags, TheFieldsOtherFlagsDoToo) {
  const Options nccl = translated("alltoall_perf_mpi -g 2 -t 4 -z 3 -N 0 -m 5 -R2 -x2");
  EXPECT_EQ(nccl.gpus, 8);
  EXPECT_EQ(nccl.selection.blocking, Blocking::wait_then_untimed_barrier);
  EXPECT_EQ(nccl.cycles, 0U);
  EXPECT_EQ(nccl.selection.aggregated, 5U);
  EXPECT_TRUE(nccl.selection.symmetric);
  EXPECT_EQ(nccl.selection.cta_policy, 2);

  const Options xccl = translated("osu_xccl_allreduce -m 4:64 -M 16 -z99 -d cuda D D");
  EXPECT_THAT(xccl.selection.filter, StartsWith("^nccl/all_reduce/"));
  EXPECT_THAT(xccl.selection.sizes, ElementsAre(4, 8, 16));
  EXPECT_THAT(xccl.percentile_list, ElementsAre(99));
  EXPECT_EQ(translated("osu_allreduce -d cuda H H").memory, "host");
}

TEST_F(CompatModes, NcclTestsVariablesAreHonoured) {
  variables["NCCL_TESTS_SPLIT_MASK"] = "1";
  EXPECT_THAT(tool(2, "all_reduce_perf -b 1K -e 1K"), ExitsWith(3));
  EXPECT_EQ(result().configuration.at("split"), "AND 0x1");
  for (const char* name : {"NCCL_TESTS_SPLIT_MASK", "NCCL_TESTS_MIN_BW", "NCCL_TESTS_DEVICE"}) {
    variables[name] = "lots";
    const Finished finished = tool(1, "all_reduce_perf");
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.err, HasSubstr(name));
  }
}

TEST(ToolFlags, NoneIsIgnored) {
  for (const auto& [line, advice] : std::map<std::string, std::string>{
           {"all_reduce_perf -z 1 -G 1", "cannot wait"},
           {"all_reduce_perf -R 3", "0 to 2"},
           {"osu_allreduce D H", "D D or H H"},
           {"all_reduce_perf -o mulsum", "use sum"},
           {"all_reduce_perf -f 2 -i 8", "either"},
           {"all_reduce_perf -b 1G", "above -e"},
           {"all_reduce_perf -n", "needs a value"},
           {"all_reduce_perf -n 0", "from 1"},
           {"all_reduce_perf -Q", "--help"},
           {"all_reduce_perf 8", "no argument"},
           {"all_reduce_perf --sizes=8", "under its own name"},
           {"all_reduce_perf -n 5 --benchmark_min_time=1", "give one"},
           {"osu_bw --full=1", "without a value"},
           {"osu_bw -fQ", "-Q is not"},
           {"osu_bw -W 8", "64"},
           {"osu_bw -T all", "mpi_char"},
           {"osu_bw M M", "D D"},
           {"osu_bcast -l", "in-place"},
           {"osu_bcast -k rotate", "--root=all"},
           {"osu_barrier -m 8", "no data"},
           {"osu_allreduce -d managed", "-d cuda"},
           {"osu_allreduce -m 1K", "plain bytes"},
           {"stream_test -t X", "CSAT"},
           {"simpleCUBLAS", "1024"},
           {"assay_bench --as=hpl", "osu_allgather"}}) {
    const Arguments words = words_of(line);
    EXPECT_THAT([&] { compat::compat_mode_for(words); },
                ThrowsMessage<UsageError>(HasSubstr(advice)))
        << line;
  }
}

TEST_F(CompatModes, EveryNameHasALinkAndHelp) {
  Arguments links;
  for (const auto& entry : std::filesystem::directory_iterator(build_path("libexec/assay/peers")))
    links.push_back(entry.path().filename());
  EXPECT_THAT(links, UnorderedElementsAreArray(compat::tool_names()));
  const Finished help = tool(1, "gather_perf -h");
  EXPECT_THAT(help, ExitsWith(0));
  EXPECT_THAT(help.out, HasSubstr("--minbytes"));
}

TEST_F(CompatModes, ARefusalIsPrintedOnceAndTouchesNoFile) {
  const Finished finished = tool(3, "all_reduce_perf -g 8");
  EXPECT_THAT(finished, ExitsWith(2));
  EXPECT_EQ(occurrences(finished.err, "-g 8 is not supported"), 1U) << finished;
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(CompatModes, OsuTablesReadBackAsTheResultFile) {
  for (const auto& [ranks, line, rows] :
       {std::tuple{3, "osu_allgather -T all --validation -m 16 -i 3", 11U},
        {3, "osu_reduce -fl -k fixed:2 -m 8:16 -i 3 -x 2", 2U},
        {2, "osu_barrier -f -i 3", 1U},
        {2, "osu_allgather -z -M 8 -i 3", 3U},
        {2, "osu_latency -m 0:4 -i 3 H H", 3U}}) {
    const Finished finished = tool(ranks, line);
    ASSERT_THAT(finished, ExitsWith(0));
    EXPECT_THAT(finished.out, StartsWith("# Assay "));
    // A command that the shell echoed must not blur the one that the table states.
    const std::string log = std::string("+ mpirun ") + line + " --seed=1\n" + finished.out;
    const Result read = import_log(LineReader::from_text(log));
    const Result written = result();
    ASSERT_THAT(row_names(read), AllOf(SizeIs(rows), Eq(row_names(written)))) << finished;
    EXPECT_TRUE(read.complete) << read.stopped;
    for (std::size_t i = 0; i < rows; ++i)
      EXPECT_NEAR(read.rows[i].time_ns, written.rows[i].time_ns, 5.001);
  }
}

TEST_F(CompatModes, TheMessageRateIsThatOfAllPairsAndIsChecked) {
  const Finished finished = tool(4, "osu_mbw_mr -m 8:8 -i 3");
  EXPECT_THAT(finished.out, AllOf(HasSubstr("[ pairs: 2 ]"), HasSubstr("Messages/s")));
  const Row row = result().rows.at(0);
  EXPECT_DOUBLE_EQ(row.counters.at("messages_per_second"), 2e9 / row.time_ns);
  EXPECT_THAT(row_names(import_log(LineReader::from_text(finished.out))),
              ElementsAre(row.run_name));
  EXPECT_THAT(tool(4, "osu_mbw_mr -m 8:8 -i 3 --inject=wrong:3"), ExitsWith(1));
}

TEST_F(CompatModes, WrongDataShowsAsOsuShowsItEvenWithoutTheFlag) {
  for (const std::string flag : {"", " -c"}) {
    const Finished finished = tool(2, "osu_allreduce -m 8 -i 3 --inject=wrong:1:bytes:8/" + flag);
    EXPECT_THAT(finished, ExitsWith(1));
    EXPECT_THAT(finished.out, HasSubstr("DATA VALIDATION ERROR"));
    EXPECT_EQ(occurrences(finished.out, " Fail\n"), flag.empty() ? 0U : 1U);
    EXPECT_THAT(import_log(LineReader::from_text(finished.out)).failures,
                ElementsAre(Field(&Failure::name, result().failures.at(0).name)));
  }
}

TEST_F(CompatModes, WithoutAGpuThereIsAReasonAndNoPass) {
  for (const char* line : {"reduce_scatter_perf -b 1417M -e 1417M -f 1 -g 1 -c 0",
                           "osu_allgather -d cuda -T all --validation",
                           "stream_test_fp32 -d 0 -n 50000000 -t T", "simpleCUBLAS 1024"}) {
    const Finished finished = tool(1, line);
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(finished.out, AllOf(HasSubstr("rows are left out: "), Not(HasSubstr(" OK")),
                                    Not(HasSubstr("passed")), Not(HasSubstr("Validates"))));
  }
}

TEST_F(CompatModes, ARealOsuRunMatchesANativeOneCaseForCase) {
  if (!on_path("osu_allreduce")) GTEST_SKIP() << "OSU 7.4 or later is not on the PATH";
  const Finished real = run(mpirun(2) + words_of("osu_allreduce -T all -i 5 -x 1"), variables);
  ASSERT_THAT(real, ExitsWith(0));
  const Result native = passing(2, {"--benchmark_filter=mpi/allreduce/host/.*/place:out"});
  EXPECT_THAT(row_names(import_log(LineReader::from_text(real.out), {.ranks = 2})),
              UnorderedElementsAreArray(row_names(native)));
}

}  // namespace
}  // namespace assay::test
