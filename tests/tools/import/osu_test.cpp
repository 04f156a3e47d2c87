#include <gmock/gmock.h>

#include "tests/tools/import/samples.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string name_for(const std::string& above) {
  return name_of(imported(above + "\n# Size  Avg Latency(us)\n8  2.50\n").rows.at(0));
}

TEST(Osu, GivesNativeNamesAndThePrintedFigures) {
  const Result result = imported(sample("osu"));
  ASSERT_EQ(result.rows.size(), 9U);
  EXPECT_EQ(name_of(result.rows[0]), "mpi/allgather/cuda/i8/place:out/bytes:4/ranks:8");
  EXPECT_EQ(name_of(result.rows[3]), "mpi/allgather/cuda/i32/place:out/bytes:4/ranks:8");
  const Row& row = result.rows[8];
  EXPECT_EQ(name_of(row), "mpi/allgather/cuda/f32/place:out/bytes:16/ranks:8");
  EXPECT_DOUBLE_EQ(row.time_ns, 32'000);
  EXPECT_DOUBLE_EQ(row.counters.at("max_rank_time"), 33'000);
  EXPECT_DOUBLE_EQ(row.counters.at("algbw_GBps"), 0.004);
  EXPECT_EQ(row.iterations, 1000);
  EXPECT_TRUE(result.complete && result.checked);
  EXPECT_THAT(result.warnings, IsEmpty());
}

TEST(Osu, ATableWhoseHeaderIsDamagedGivesNoRowsAndIsAGap) {
  for (const char* damaged : {"MPI_INT.\nize", "MPI_INT.\n# Si?e", "MPI_INT.\n# Size ??"}) {
    const Result result = imported(replaced(sample("osu"), "MPI_INT.\n# Size", damaged));
    ASSERT_EQ(result.rows.size(), 6U) << damaged;
    EXPECT_EQ(name_of(result.rows[3]), "mpi/allgather/cuda/f32/place:out/bytes:4/ranks:8");
    EXPECT_THAT(result.stopped, HasSubstr("lacks the header of a table"));
  }
}

TEST(Osu, BandwidthGivesTheTimeOfAMessage) {
  const Result result = imported(sample("osu-bw"));
  const Row& row = result.rows.at(2);
  EXPECT_EQ(name_of(row), "mpi/bibw/rocm/i8/bytes:4096/ranks:2");
  EXPECT_DOUBLE_EQ(row.counters.at("GBps"), 2.048);
  EXPECT_DOUBLE_EQ(row.time_ns, 4000);
  EXPECT_FALSE(result.checked);
}

TEST(Osu, NamesComeFromTheTitle) {
  for (const auto& [title, name] : std::vector<std::pair<std::string, std::string>>{
           {"MPI Latency", "mpi/latency/host/i8/bytes:8/ranks:2"},
           {"MPI Broadcast Latency", "mpi/bcast/host/i8/bytes:8/ranks:unknown"},
           {"MPI Reduce_scatter Latency",
            "mpi/reduce_scatter/host/f32/op:sum/place:out/bytes:8/ranks:unknown"},
           {"MPI All-to-Allv Personalized Exchange Latency",
            "mpi/alltoallv/host/i8/place:out/bytes:8/ranks:unknown"},
           {"MPI-CUDA Non-blocking Allgather Latency",
            "mpi/iallgather/cuda/i8/place:out/bytes:8/ranks:unknown"},
           {"MPI Latency Persistent", "mpi/latency_persistent/host/i8/bytes:8/ranks:2"},
           {"MPI_Get-CUDA latency", "mpi/get_latency/cuda/i8/bytes:8/ranks:2"},
           {"NCCL-CUDA Latency", "osu/nccl_latency/cuda/i8/bytes:8/ranks:2"}}) {
    EXPECT_EQ(name_for("# OSU " + title + " Test v6.2"), name);
  }
}

TEST(Osu, TheCommandLineFillsInTheRest) {
  const std::string title = "\n# OSU MPI-CUDA Reduce Latency Test v7.4";
  EXPECT_EQ(
      name_for("mpiexec -n 6 \\\n -npernode 3 /x/osu_reduce -l -k fixed:2 -T mpi_int" + title),
      "mpi/reduce/cuda/i32/op:sum/place:in/root:2/bytes:8/ranks:6");
  EXPECT_EQ(name_for("mpirun -np 1 osu_reduce -d cuda : -np 2 osu_reduce -d rocm" + title),
            "mpi/reduce/mixed/unknown/op:sum/place:out/bytes:8/ranks:3");
  for (const std::string command :
       {"mpirun -np $N osu_reduce", "mpirun -np 4 osu_bcast", "srun -N 2 osu_reduce",
        "mpirun -np 4 osu_reduce\nmpirun -np 8 osu_reduce"}) {
    EXPECT_THAT(name_for(command + title), EndsWith("ranks:unknown")) << command;
  }
}

TEST(Osu, TheBuffersSayWhere) {
  const auto where = [](std::string_view from, std::string_view to) {
    return name_of(imported(replaced(sample("osu-bw"), from, to)).rows.at(0));
  };
  EXPECT_THAT(where("DEVICE (D)", "HOST (H)"), HasSubstr("/host/"));
  EXPECT_THAT(where("DEVICE (D) and", "HOST (H) and"), HasSubstr("/mixed/"));
}

TEST(Osu, ReadsBarriersAndOverlap) {
  const Result result = imported(
      "# OSU MPI Non-blocking Barrier Latency Test v7.4\n"
      "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n"
      "# Overall(us)  Compute(us)  Pure Comm.(us)  Overlap(%)\n  9.00  5.00  4.50  11.11\n",
      {.ranks = 4});
  ASSERT_EQ(result.rows.size(), 1U);
  EXPECT_EQ(name_of(result.rows[0]), "mpi/ibarrier/host/none/ranks:4");
  EXPECT_DOUBLE_EQ(result.rows[0].time_ns, 9000);
  EXPECT_DOUBLE_EQ(result.rows[0].counters.at("overlap_pct"), 11.11);
}

TEST(Osu, AFailedRowIsOneFailure) {
  const std::string log =
      replaced(sample("osu"), "33.00        1000              Pass", "33.00 1000 Fail");
  const Result result = imported(
      log + "DATA VALIDATION ERROR: ./osu_allgather exited with status 1 on message size 16.\n");
  EXPECT_EQ(failed_names(result), Names{"mpi/allgather/cuda/f32/place:out/bytes:16/ranks:8"});
  EXPECT_EQ(result.rows.size(), 8U);
  EXPECT_FALSE(result.complete);
}

TEST(Osu, KnowsAShortSweepWithoutItsCommand) {
  const std::string log = without_lines(sample("osu"), {"srun", "./osu"});
  EXPECT_TRUE(imported(log).complete);
  EXPECT_FALSE(imported(without_lines(log, {"32.00"})).complete);
  EXPECT_FALSE(imported(log + "srun: error: a1: task 3: Killed\n").complete);
}

TEST(Osu, ReportsAGarbledRowByItsLine) {
  for (const char* garbled : {"1000,25", "10#0.25", "1000.25 7.00", "nan"}) {
    const Result result = imported(replaced(sample("osu-bw"), "1000.25", garbled));
    EXPECT_EQ(result.rows.size(), 2U) << garbled;
    EXPECT_THAT(result.warnings, Contains(StartsWith("line 6: looks like data"))) << garbled;
  }
}

TEST(Osu, OtherOutputIsNoRow) {
  const Result result = imported(sample("osu-bw") + "took 12 3.50 s\n17\n18\nreal 0m2.50s\n");
  EXPECT_EQ(result.rows.size(), 3U);
  EXPECT_TRUE(result.complete);
}

}  // namespace
}  // namespace assay::test
