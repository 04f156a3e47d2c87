#include "support/core/collectives/collective.h"

#include <gtest/gtest.h>

#include "support/core/collectives/exchange.h"
#include "support/core/units.h"

namespace assay {
namespace {

const Collective& nccl(std::string_view name) { return *find_collective(Library::nccl, name); }
const Collective& mpi(std::string_view name) { return *find_collective(Library::mpi, name); }

TEST(Collective, AlltoallvSendsMoreToFartherRanksAndFitsItsBuffer) {
  using Counts = std::vector<std::uint64_t>;
  EXPECT_EQ(counts_by_distance(1200, DataType::f32, 4), (Counts{0, 800, 1600, 2400}));
  EXPECT_EQ(counts_by_distance(4, DataType::f32, 4), (Counts{0, 0, 4, 8}));
  EXPECT_EQ(counts_by_distance(8, DataType::f32, 1), Counts{8});
}

TEST(Collective, ReduceScatterAgreesWithNcclTests) {
  const Extent extent = extent_of(nccl("reduce_scatter"), 1417 * kMiB, DataType::f32, 8);
  EXPECT_EQ(extent.count, 46'432'256U);
  EXPECT_EQ(extent.named_bytes, 1'485'832'192U);
  const double algbw = static_cast<double>(extent.moved_bytes) / 49'997e3;
  EXPECT_NEAR(algbw, 29.72, 0.005);
  EXPECT_NEAR(algbw * bus_factor(Flow::reduce_scatter, 8), 26.00, 0.005);
}

TEST(Collective, NcclBlocksAreRoundedDownTo16Bytes) {
  const Extent extent = extent_of(nccl("all_gather"), kMiB, DataType::f32, 6);
  EXPECT_EQ(extent.count, 43'688U);
  EXPECT_EQ(extent.named_bytes, 1'048'512U);
  EXPECT_EQ(extent_of(nccl("alltoall"), 64, DataType::f32, 8).named_bytes, 0U);
  EXPECT_EQ(extent_of(nccl("all_reduce"), 10, DataType::f32, 8).named_bytes, 8U);
}

TEST(Collective, MpiSizesAreOsus) {
  for (const char* name : {"allgather", "gather", "scatter", "alltoall", "alltoallv"}) {
    const Extent extent = extent_of(mpi(name), 1024, DataType::i32, 3);
    EXPECT_EQ(extent.count, 256U) << name;
    EXPECT_EQ(extent.named_bytes, 1024U) << name;
    EXPECT_EQ(extent.moved_bytes, 3072U) << name;
  }
  for (const char* name : {"allreduce", "reduce", "reduce_scatter", "bcast"}) {
    EXPECT_EQ(extent_of(mpi(name), 1024, DataType::i32, 3).moved_bytes, 1024U) << name;
  }
}

TEST(Collective, BusFactors) {
  EXPECT_DOUBLE_EQ(bus_factor(Flow::all_reduce, 8), 1.75);
  for (const Flow flow : {Flow::broadcast, Flow::reduce, Flow::sendrecv}) {
    EXPECT_DOUBLE_EQ(bus_factor(flow, 8), 1);
  }
  for (const Flow flow :
       {Flow::all_gather, Flow::gather, Flow::reduce_scatter, Flow::scatter, Flow::alltoall}) {
    EXPECT_DOUBLE_EQ(bus_factor(flow, 8), 0.875);
  }
}

TEST(Collective, NamesHoldOnlyTheKeysThatApply) {
  CollectiveName parts{.where = "cuda", .type = "f32", .bytes = 64, .ranks = "8"};
  EXPECT_EQ(name_of(nccl("reduce"), parts).str(),
            "nccl/reduce/cuda/f32/op:sum/place:out/bytes:64/ranks:8/manual_time");
  parts.root = "3";
  EXPECT_EQ(name_of(nccl("broadcast"), parts).str(),
            "nccl/broadcast/cuda/f32/place:out/root:3/bytes:64/ranks:8/manual_time");
  EXPECT_EQ(name_of(mpi("allgather"), parts).str(),
            "mpi/allgather/cuda/f32/place:out/bytes:64/ranks:8/manual_time");
  EXPECT_EQ(name_of(mpi("bcast"), parts).str(),
            "mpi/bcast/cuda/f32/root:3/bytes:64/ranks:8/manual_time");
  EXPECT_EQ(name_of(mpi("barrier"), parts).str(), "mpi/barrier/host/none/ranks:8/manual_time");
  EXPECT_EQ(find_collective(Library::nccl, "allreduce"), nullptr);
}

}  // namespace
}  // namespace assay
