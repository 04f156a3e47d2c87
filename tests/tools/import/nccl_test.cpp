#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/core/text.h"
#include "tests/tools/import/samples.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string bare_table() { return without_lines(sample("nccl"), {"mpirun", "Rank", "INFO"}); }

TEST(Nccl, GivesNativeNamesAndThePrintedFigures) {
  const Result result = imported(sample("nccl"));
  ASSERT_EQ(result.rows.size(), 6U);
  const Row& row = result.rows[3];
  EXPECT_EQ(name_of(row), "nccl/all_reduce/cuda/f32/op:sum/place:in/bytes:1048576/ranks:4");
  EXPECT_DOUBLE_EQ(row.time_ns, 131'100);
  EXPECT_EQ(row.counters, (Metrics{{"algbw_GBps", 8}, {"busbw_GBps", 12}, {"wrong", 0}}));
  EXPECT_EQ(row.iterations, 40);
  EXPECT_EQ(row.statistic, statistic::kMeanOverRanks);
  EXPECT_DOUBLE_EQ(result.rows[0].counters.at("busbw_GBps"), 0.075);
  EXPECT_TRUE(result.complete && result.checked);
  EXPECT_THAT(result.warnings, IsEmpty());
  ASSERT_EQ(result.ranks.size(), 4U);
  EXPECT_EQ(result.ranks[3].host, "b2");
  EXPECT_EQ(result.ranks[3].device, 1);
  EXPECT_EQ(result.ranks[3].facts.at("device_name"), "NVIDIA H100");
}

TEST(Nccl, ReadsTheOlderLayouts) {
  const Result old = imported(sample("nccl-old"));
  ASSERT_EQ(old.rows.size(), 4U);
  EXPECT_EQ(name_of(old.rows[0]), "nccl/all_gather/rocm/f32/place:out/bytes:4194304/ranks:2");
  EXPECT_NEAR(old.rows[0].counters.at("algbw_GBps"), 20, 0.01);  // as it is defined today
  EXPECT_EQ(old.rows[0].iterations, 30);

  const Result oldest = imported(
      "./broadcast_perf -g 2\nnThread 1 nGpus 2 minBytes 8 maxBytes 8\n"
      "#   Rank  0 on a1 device  0 [0x10] Tesla P100\n#   Rank  1 on a1 device  1 [0x20] Tesla "
      "P100\n"
      "#  bytes N type root time algbw busbw res\n"
      "  8000000 2000000 float 1 0.800 10.00 10.00 0e+00\n Out of bounds values : 0 OK\n");
  ASSERT_EQ(oldest.rows.size(), 1U);
  EXPECT_EQ(name_of(oldest.rows[0]),
            "nccl/broadcast/cuda/f32/place:out/root:1/bytes:8000000/ranks:2");
  EXPECT_DOUBLE_EQ(oldest.rows[0].time_ns, 800'000);
}

TEST(Nccl, FindsColumnsFromTheHeader) {
  const Result result = imported(
      "# size count type redop root time algbw busbw #wrong i_min i_max time algbw busbw #wrong "
      "i_min i_max timestamp\n"
      "8000 4000 half max 0 4.00 2.00 2.00 0 3.50 4.50 8.00 1.00 1.00 0 7.50 8.50 2026-01-02 "
      "03:04:05\n",
      {.collective = "reduce", .ranks = 2});
  ASSERT_EQ(result.rows.size(), 2U);
  EXPECT_EQ(name_of(result.rows[1]), "nccl/reduce/cuda/f16/op:max/place:in/bytes:8000/ranks:2");
  EXPECT_DOUBLE_EQ(result.rows[1].time_ns, 8000);
}

TEST(Nccl, WhatIsNotStatedIsUnknownOrComesFromAFlag) {
  const Result bare = imported(bare_table());
  EXPECT_EQ(name_of(bare.rows.at(0)),
            "nccl/all_reduce/cuda/f32/op:sum/place:out/bytes:1024/ranks:unknown");
  EXPECT_THAT(bare.warnings, Contains(HasSubstr("--ranks")));
  EXPECT_EQ(imported(bare_table(), {.collective = "all_reduce", .ranks = 4}).rows.at(0).run_name,
            imported(sample("nccl")).rows.at(0).run_name);
}

TEST(Nccl, AFlagNeverOverridesTheLog) {
  const Result stated = imported(sample("nccl"), {.collective = "reduce", .ranks = 8});
  EXPECT_EQ(stated.rows.at(0).run_name, imported(sample("nccl")).rows.at(0).run_name);
  EXPECT_EQ(stated.warnings.size(), 2U);
  EXPECT_EQ(imported(bare_table(), {.collective = "broadcast", .ranks = 8}).rows.at(0).run_name,
            imported(bare_table()).rows.at(0).run_name);
}

TEST(Nccl, APartialListOfDevicesIsNoRankCount) {
  const std::string log = without_lines(sample("nccl"), {"mpirun", "INFO", "on b2"});
  EXPECT_THAT(name_of(imported(log).rows.at(0)), EndsWith("ranks:unknown"));
}

TEST(Nccl, ACommandServesOneRun) {
  const Result result = imported(sample("nccl") + bare_table());
  EXPECT_EQ(result.rows.at(6).run_name, imported(bare_table()).rows.at(0).run_name);
}

TEST(Nccl, SettingsThatChangeTheMeaningShow) {
  const auto first = [](std::string_view from, std::string_view to) {
    return imported(replaced(sample("nccl"), from, to)).rows.at(0);
  };
  EXPECT_THAT(name_of(first("graph: 0", "graph: 5")), EndsWith("/ranks:4/graph:1"));
  EXPECT_THAT(name_of(first("-g 1", "-g 1 -R 1")), EndsWith("/ranks:4/registered:1"));
  EXPECT_THAT(name_of(first("3 Group  0", "3 Group  1")), EndsWith("/groups:split"));
  EXPECT_THAT(name_of(first(" time ", " cputime ")), EndsWith("/time:cpu"));
  EXPECT_EQ(first("-g 1", "-g 1 -a 3").statistic, statistic::kMaxOverRanks);
}

TEST(Nccl, AnUncheckedRunIsNotMarkedAsChecked) {
  for (const std::string& log : {replaced(sample("nccl"), "      0", "    N/A"),
                                 replaced(sample("nccl"), "validation: 1", "validation: 0")}) {
    const Result result = imported(log);
    EXPECT_FALSE(result.checked);
    EXPECT_FALSE(result.rows.at(0).counters.contains("wrong"));
  }
}

TEST(Nccl, WrongDataHasNoRow) {
  const Result result = imported(replaced(sample("nccl"), "12.00      0", "12.00  1.2e+06"));
  EXPECT_EQ(failed_names(result),
            Names{"nccl/all_reduce/cuda/f32/op:sum/place:in/bytes:1048576/ranks:4"});
  EXPECT_EQ(result.rows.size(), 5U);

  const std::string failed = replaced(sample("nccl-old"), "0 OK", "1 FAILED");
  for (const char* error : {"1e-03", "nan", "1e-06*"}) {
    EXPECT_EQ(failed_names(imported(replaced(failed, "3e-08", error))),
              Names{"nccl/all_gather/rocm/f32/place:out/bytes:8388608/ranks:2"});
  }
  EXPECT_EQ(failed_names(imported(failed)), Names{"nccl/all_gather/rocm/unknown"});
}

TEST(Nccl, JoinsARowThatOtherOutputSplit) {
  const std::string noise = "a1:11:11 [0] NCCL INFO Channel 00/02 : 0 1 2 3\n";
  std::string log = replaced(sample("nccl"), "-1   104.9", "-1" + noise + "   104.9");
  log = replaced(log, "150.00      0", "150.00      0" + noise + noise);
  const Result result = imported(log);
  ASSERT_EQ(result.rows.size(), 6U);
  EXPECT_DOUBLE_EQ(result.rows[2].time_ns, 104'900);
  EXPECT_DOUBLE_EQ(result.rows[5].time_ns, 13'422'000);
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(Nccl, NeverJoinsTheHalvesOfTwoRows) {
  std::string log =
      replaced(sample("nccl"), "   104.9  10.00  15.00      0   131.1   8.00  12.00      0", "");
  log = replaced(log, "  1073741824  268435456  float   sum   -1", "");
  const Result result = imported(log);
  EXPECT_EQ(result.rows.size(), 2U);
  EXPECT_THAT(result.failures, IsEmpty());
  EXPECT_THAT(result.warnings, Contains(StartsWith("line 13: looks like data")));
  EXPECT_THAT(result.warnings, Contains(StartsWith("line 14: looks like data")));
}

TEST(Nccl, ReportsAGarbledRowByItsLine) {
  for (const char* garbled : {"1O4.9", "104,9", "", "-104.9", "???"}) {
    const Result result = imported(replaced(sample("nccl"), "104.9", garbled));
    EXPECT_EQ(result.rows.size(), 4U) << garbled;
    EXPECT_THAT(result.failures, IsEmpty());
    EXPECT_THAT(result.warnings, Contains(StartsWith("line 13: looks like data"))) << garbled;
  }
}

TEST(Nccl, ARunThatDiedIsNotHiddenByTheNext) {
  for (const char* end : {"#   ", "# Out of"}) {
    const std::string log = sample("nccl");
    const Result result = imported(log.substr(0, log.find(end)) + "a1: Bus error\n" + log);
    EXPECT_FALSE(result.complete);
    EXPECT_THAT(result.stopped, HasSubstr("Bus error"));
  }
}

TEST(Nccl, ATimeOfZeroHasNoRow) {
  const Result result = imported(replaced(sample("nccl"), "25.60   0.04", "0.00    inf"));
  EXPECT_EQ(result.rows.size(), 5U);
  EXPECT_EQ(result.unavailable.size(), 1U);
}

// One row of 4 MB, on four ranks.
std::string table(std::string_view count_to_root, std::string_view half,
                  std::string_view in_place) {
  return fmt::format(
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "4000000 {0} {1} 0 {1} {2}\n# Out of bounds values : 0 OK\n",
      count_to_root, half, in_place);
}

TEST(Nccl, UnnamedTablesShareANameOnlyIfTheirRowsShowOneCollective) {
  struct Shape {
    std::string left;
    double bus_factor;
    std::string in_place;
    bool shown;
  };
  std::set<std::string> names;
  for (const auto& [left, factor, in_place, shown] :
       std::vector<Shape>{{"1000000 float sum -1", 1.5, "0", true},     // all_reduce
                          {"250000 float sum -1", 0.75, "0", true},     // reduce_scatter
                          {"1000000 float sum -1", 1, "N/A", true},     // sendrecv
                          {"250000 float none -1", 0.75, "0", true},    // all_gather
                          {"250000 float none -1", 0.75, "N/A", true},  // alltoall
                          {"1000000 float none 0", 1, "0", true},       // broadcast
                          {"1000000 float sum 0", 1, "0", true},        // reduce
                          {"250000 float none 0", 0.75, "0", false},    // gather or scatter
                          {"250000 float none -1", 1, "0", false}}) {   // hypercube
    const auto name_at = [&](double rate) {
      const std::string half =
          fmt::format("{:.1f} {:.2f} {:.2f}", 4000 / rate, rate, rate * factor);
      return imported(table(left, half, in_place), {.ranks = 4}).rows.at(0).run_name;
    };
    EXPECT_EQ(name_at(10) == name_at(40), shown) << name_at(10);
    EXPECT_TRUE(names.insert(name_at(10)).second) << name_at(10);
  }
}

TEST(Nccl, ATableWithoutATitleIsNamedOnlyIfItsRowsSettleIt) {
  struct Shape {
    const char* left;
    const char* half;
    const char* in_place;
    int ranks;
    std::string name;
  };
  for (const auto& [left, half, in_place, ranks, name] : std::vector<Shape>{
           {"1000000 float sum -1", "400.0 10.00 17.50", "0", 8, "all_reduce"},
           {"1000000 float sum -1", "400.0 10.00 10.00", "N/A", 2, "sendrecv"},
           {"1000000 float none 0", "400.0 10.00 10.00", "0", 4, "broadcast"},
           {"1000000 float sum 0", "400.0 10.00 10.00", "0", 4, "reduce"},
           {"250000 float none -1", "400.0 10.00 7.50", "N/A", 4, "alltoall"},
           {"250000 float none -1", "400.0 10.00 7.50", "0", 4, "unknown"},     // or alltoall
           {"250000 float none 0", "400.0 10.00 7.50", "0", 4, "unknown"},      // gather or scatter
           {"1000000 float sum -1", "400.0 10.00 10.00", "0", 2, "unknown"},    // or sendrecv
           {"1000000 float sum -1", "400.0 10.00 0.00", "0", 1, "unknown"},     // or reduce_scatter
           {"1000000 float sum -1", "400000 0.01 0.02", "0", 8, "unknown"}}) {  // too few digits
    const Result result = imported(table(left, half, in_place), {.ranks = ranks});
    EXPECT_THAT(result.rows.at(0).run_name, StartsWith("nccl/" + name + "/")) << left << half;
    EXPECT_EQ(result.warnings.size(), name == "unknown" ? 1U : 0U) << left << half;
  }
  const Result oldest_all_gather = imported(
      "# bytes N type time algbw busbw res\n8000000 2000000 float 0.800 10.00 10.00 0e+00\n");
  EXPECT_THAT(oldest_all_gather.rows.at(0).run_name, StartsWith("nccl/unknown/"));
  const Result contradicted = imported(bare_table(), {.collective = "sendrecv"});
  EXPECT_THAT(contradicted.rows.at(0).run_name, StartsWith("nccl/all_reduce/"));
  EXPECT_THAT(contradicted.warnings, Contains(HasSubstr("does not apply")));
}

std::string one_host() { return replaced(without_lines(sample("nccl"), {"mpirun"}), "b2", "a1"); }

bool is_loopback(const Row& row) {
  const bool named = name_of(row).ends_with("/ranks:4/via:network");
  EXPECT_EQ(row.description->component, named ? Component::network : Component::gpu_links);
  return named;
}

TEST(Nccl, OneHostWithoutP2pAndSharedMemoryTestsItsNics) {
  const std::string info = "a1:11:11 [0] NCCL INFO ";
  const std::vector<std::string> settings{
      "mpirun -np 4 -x NCCL_P2P_DISABLE=1 -x NCCL_SHM_DISABLE=1 all_reduce_perf -g 1",
      "mpirun -np 4 \\\n  -x NCCL_P2P_DISABLE=1 \\\n  -x NCCL_SHM_DISABLE=1 ./run.sh",
      "mpiexec -n 4 -genv NCCL_P2P_DISABLE 1 -genv NCCL_SHM_DISABLE 1 all_reduce_perf",
      "srun -n4 --export=ALL,NCCL_P2P_DISABLE=1,NCCL_SHM_DISABLE=1 all_reduce_perf",
      "$ env NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 mpirun -np 4 all_reduce_perf",
      "# NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 mpirun -np 4 all_reduce_perf",
      "+ export NCCL_P2P_DISABLE=1\n+ NCCL_P2P_DISABLE=1\nexport NCCL_SHM_DISABLE=\"1\"",
      "NCCL_SHM_DISABLE=1\nHOME=/root\nNCCL_P2P_DISABLE=1",
      info + "NCCL_P2P_DISABLE set by environment to 1.\n" + info +
          "NCCL_SHM_DISABLE set by environment to 1.",
      info + "NCCL_P2P_LEVEL set by environment to LOC\n" + info +
          "NCCL_SHM_DISABLE set by environment to 1."};
  for (const std::string& setting : settings) {
    const Result result = imported("start\n" + setting + "\n" + one_host());
    EXPECT_TRUE(is_loopback(result.rows.at(0))) << setting;
    EXPECT_EQ(fact_or(result.environment, "NCCL_SHM_DISABLE"), "1") << setting;
  }
}

TEST(Nccl, NothingLessIsALoopback) {
  const std::string both = "export NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1\n";
  for (const std::string& setting :
       Names{"export NCCL_P2P_DISABLE=1\n", "# " + both, both + "unset NCCL_SHM_DISABLE\n",
             both + "NCCL_P2P_DISABLE=0 mpirun -np 4 all_reduce_perf\n",
             both + "a1:11:11 [0] NCCL INFO Connected NVLS tree\n"}) {
    EXPECT_FALSE(is_loopback(imported(setting + one_host()).rows.at(0))) << setting;
  }
  EXPECT_THAT(name_of(imported(both + sample("nccl")).rows.at(0)), EndsWith("/ranks:4"));
}

TEST(Nccl, AVariableServesOneCommandUnlessItIsExported) {
  const std::string run = "mpirun -np 4 all_reduce_perf\n" + one_host();
  const std::string both = "NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1";
  const Result once = imported(run + both + " " + run + run);
  EXPECT_FALSE(is_loopback(once.rows.at(0)));
  EXPECT_TRUE(is_loopback(once.rows.at(6)));
  EXPECT_FALSE(is_loopback(once.rows.at(12)));
  EXPECT_EQ(once.environment.at("NCCL_P2P_DISABLE"), "1, unset");
  const Result exported = imported(run + "export " + both + "\n" + run + run);
  EXPECT_FALSE(is_loopback(exported.rows.at(0)));
  EXPECT_TRUE(is_loopback(exported.rows.at(12)));
}

TEST(Nccl, AHalfThatTheToolCannotCheckNeitherFailsNorLeavesTheRunUnchecked) {
  const std::string alltoall = table("250000 float none -1", "400.0 10.00 7.50", "N/A");
  const std::string old_sendrecv =
      "# size count type time algbw busbw error time algbw busbw error\n"
      "4000000 1000000 float 400.0 10.00 10.00 0e+00 400.0 10.00 10.00 2e+02\n";
  for (const Result& result :
       {imported(alltoall), imported(alltoall, {.collective = "alltoall"}), imported(old_sendrecv),
        imported(old_sendrecv, {.collective = "sendrecv"})}) {
    EXPECT_TRUE(result.checked);
    EXPECT_THAT(result.failures, IsEmpty());
    EXPECT_FALSE(result.rows.at(1).counters.contains("wrong"));
  }
  EXPECT_EQ(imported(replaced(old_sendrecv, "0e+00", "1e+02")).failures.size(), 1U);
  // Nor does its error explain a failure, whose own row may have been lost.
  EXPECT_EQ(imported(old_sendrecv + "# Out of bounds values : 1 FAILED\n").failures.size(), 1U);
  EXPECT_FALSE(imported(replaced(alltoall, "7.50 0", "7.50 N/A")).checked);
}

TEST(Nccl, TasksThatEachHaveARankZeroAreIncomplete) {
  const auto job = [](const std::string& host, const std::string& label = "") {
    const std::string log =
        "# nThread 1 nGpus 1 minBytes 8 maxBytes 8\n# Rank 0 Group 0 Pid 7 on " + host +
        " device 0 [0x10] NVIDIA H100\n" + table("1000000 float sum -1", "400.0 10.00 0.00", "0");
    return label + replaced(log, "\n", "\n" + label) + "\n";
  };
  const std::string first = job("a1");
  const std::string second = job("b2");
  std::string alternating;
  for (std::size_t i = 0; i < split(first, '\n').size(); ++i)
    alternating += fmt::format("{}\n{}\n", split(first, '\n')[i], split(second, '\n')[i]);
  for (const std::string& log :
       {alternating, job("a1", "0: ") + job("b2", "1: "),
        fmt::format("mpirun -np 2 ./all_reduce_perf -g 1\n{}{}", first, second)}) {
    EXPECT_THAT(imported(log).stopped, HasSubstr("separate jobs")) << log;
  }
  for (const char* launcher : {"srun -N2", "mpirun -H a1,b2"}) {
    const std::string log = fmt::format("{} all_reduce_perf -g 1\n{}{}", launcher, first, second);
    EXPECT_THAT(imported(log).stopped, HasSubstr("separate jobs")) << launcher;
  }
  EXPECT_TRUE(imported(first + second).complete);
  EXPECT_TRUE(imported(job("a1", "a1: ") + job("b2", "b2: ")).complete);
}

TEST(Nccl, SeparateJobsAreCalledSoEvenIfTheLogIsCutShort) {
  const std::string settings = "# nThread 1 nGpus 2 minBytes 8 maxBytes 8\n";
  const auto rank = [](int number, const char* host) {
    return fmt::format("# Rank {0} Group 0 Pid 7 on {1} device {0} [0x10] NVIDIA H100\n", number,
                       host);
  };
  const std::string a = settings + rank(0, "a1") + rank(1, "a1");
  const std::string b = settings + rank(0, "b2") + rank(1, "b2");
  const std::string header =
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
  const std::string row = "4000 1000 float sum -1 4.00 1.00 1.00 0 4.00 1.00 1.00 0\n";
  const auto labelled = [](const std::string& label, const std::string& log) {
    return label + replaced(log, "\n", "\n" + label) + "\n";
  };
  const std::vector<std::string> mixed{
      settings + settings + rank(0, "a1") + rank(0, "b2") + rank(1, "b2") + rank(1, "a1"),
      a + b + header + header, a + header + b + header + row + row,
      a + b + header + header + row + "JOB 7 CANCELLED AT 10:00 DUE TO TIME LIMIT\n",
      labelled("0: ", a + header + row) + labelled("1: ", b + header)};
  for (const std::string& log : mixed)
    EXPECT_THAT(imported(log).stopped, HasSubstr("separate jobs")) << log;
  // One job died, and then another ran.
  const std::vector<std::string> in_turn{a + b + header + row, a + header + row + b + header + row};
  for (const std::string& log : in_turn)
    EXPECT_THAT(imported(log).stopped, HasSubstr("before its footer")) << log;
}

TEST(Nccl, ACountOfWrongValuesFailsEvenWhereMostVersionsCannotCheck) {
  const Result result = imported(
      "# Collective test starting: sendrecv_perf\n"
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "  1000000 250000 float sum -1 100.0 10.00 10.00 0 100.0 10.00 10.00 7\n");
  EXPECT_EQ(result.rows.size(), 1U);
  EXPECT_THAT(result.failures, ElementsAre(Field(&Failure::name, HasSubstr("place:in"))));
}

TEST(Nccl, TakesLabelsInsideARow) {
  for (const std::string label : {"[0] ", "0: ", " 0: ", "[rank0]:", "[1,0]<stdout>:"}) {
    std::string log = label;
    log += replaced(sample("nccl"), "\n", "\n" + label);
    log = replaced(log, " -1", fmt::format(" -1{}", label));
    log = replaced(log, "      0 ", fmt::format("      0{} ", label));
    const Result result = imported(log);
    EXPECT_EQ(result.rows.size(), 6U) << label;
    EXPECT_TRUE(result.checked && result.failures.empty() && result.warnings.empty()) << label;
  }
}

TEST(Nccl, RecordsTheLibrarysVersionAndWhatItChose) {
  const std::string info = "a1:11:11 [0] NCCL INFO ";
  const std::string chosen =
      info + "Channel 00/0 : 1[1] -> 2[0] [send] via NET/IB/0/GDRDMA\n" + info +
      "AllReduce: 1024 Bytes -> Algo TREE proto LL channel{Lo..Hi}={0..0}\n" + info +
      "AllReduce: 1073741824 Bytes -> Algo RING proto SIMPLE channel{Lo..Hi}={0..15}\n";
  const Result result = imported(
      "# nccl-tests version 2.17.6 nccl-headers=22705 nccl-library=22807\n" +
      replaced(sample("nccl"), "Init COMPLETE\n", "Init COMPLETE\n" + chosen) + sample("nccl"));
  EXPECT_EQ(result.environment.at("nccl"), "2.28.7");
  EXPECT_EQ(result.environment.at("nccl_transport"), "IB");
  EXPECT_EQ(result.rows.at(0).details.at("algorithm"), "TREE");
  EXPECT_FALSE(result.rows.at(2).details.contains("algorithm"));
  EXPECT_EQ(result.rows.at(5).details, (Attributes{{"algorithm", "RING"},
                                                   {"channels", "16"},
                                                   {"nccl_gpudirect", "on"},
                                                   {"nccl_transport", "IB"},
                                                   {"protocol", "SIMPLE"}}));
  EXPECT_THAT(result.rows.at(6).details, IsEmpty());
}

TEST(Nccl, AJobThatEndsBeforeItsNextRunIsIncomplete) {
  const std::string command = "+ srun -n 4 ./alltoall_perf -b 8\n";
  const std::string limit =
      "slurmstepd: error: *** JOB 7 ON a1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\n";
  EXPECT_THAT(imported(sample("nccl") + command + limit).stopped,
              HasSubstr("alltoall_perf printed nothing"));
  EXPECT_THAT(imported(sample("nccl") + limit).stopped, HasSubstr("time limit"));
  EXPECT_FALSE(imported(command + "srun: error: a1: task 0: Killed\n" + sample("nccl")).complete);
  for (const char* end : {"=>> PBS: job killed: walltime 61\n", "bash: srun: command not found\n"})
    EXPECT_FALSE(imported(sample("nccl") + command + end).complete) << end;
  EXPECT_TRUE(imported(command + "bash: module: command not found\n" + sample("nccl")).complete);
}

}  // namespace
}  // namespace assay::test
