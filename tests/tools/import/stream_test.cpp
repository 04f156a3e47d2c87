#include <algorithm>
#include <array>
#include <random>

#include <gmock/gmock.h>

#include "support/core/text.h"
#include "tests/tools/import/samples.h"

namespace assay::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

TEST(Stream, TheTimeIsTheBestPass) {
  const Result result = imported(sample("stream"));
  const Row& row = result.rows.at(3);
  EXPECT_EQ(name_of(row), "stream/triad/host/f64/bytes:800000000");
  EXPECT_DOUBLE_EQ(row.time_ns, 16e6);
  EXPECT_EQ(row.statistic, statistic::kBest);
  EXPECT_EQ(row.counters, (Metrics{{"GBps", 150}, {"best_GBps", 150}, {"wrong", 0}}));
  EXPECT_TRUE(result.complete && result.checked);
}

TEST(Stream, AWrongArrayFailsEveryKernel) {
  const Result result =
      imported(replaced(sample("stream"), "Solution Validates", "Failed Validation on array b[]"));
  EXPECT_THAT(result.failures, SizeIs(4));
  EXPECT_THAT(result.rows, SizeIs(0));
  EXPECT_TRUE(result.complete);
}

TEST(Stream, ARateThatContradictsItsTimeIsKeptAndReported) {
  const Result result = imported(replaced(sample("stream"), "100000.0", "50000.0"));
  EXPECT_EQ(name_of(result.rows.at(0)), "stream/copy/host/f64/bytes:800000000");
  EXPECT_DOUBLE_EQ(result.rows.at(0).time_ns, 32e6);
  EXPECT_THAT(result.warnings, ElementsAre(StartsWith("line 6: a rate does not fit")));
}

TEST(Stream, ReportsAGarbledRowByItsLine) {
  const Result result = imported(replaced(sample("stream"), "80000.0", "80,000.0"));
  EXPECT_THAT(result.rows, SizeIs(3));
  EXPECT_THAT(result.warnings, Contains(StartsWith("line 7: looks like data")));
}

TEST(NvidiaStream, RowsNameTheirDevice) {
  const std::string log = sample("nvidia-stream");
  const Result result = imported(log + replaced(log, "Selected 1", "Selected 0"));
  ASSERT_THAT(result.rows, SizeIs(4));
  const Row& row = result.rows[1];
  EXPECT_EQ(name_of(row), "stream/triad/cuda/f32/bytes:100000000");
  EXPECT_EQ(row.device, 1);
  EXPECT_DOUBLE_EQ(row.time_ns, 100'000);
  EXPECT_DOUBLE_EQ(row.counters.at("peak_pct"), 75);
  EXPECT_EQ(result.rows[3].device, 0);
  EXPECT_EQ(result.rows[3].repetition_index, 1);
  EXPECT_EQ(result.rows[3].repetitions, 2);
  EXPECT_FALSE(result.checked);
}

TEST(BabelStream, ARoundedSizeIsNotTakenAsExact) {
  const Result rounded = imported(sample("babel"));
  ASSERT_THAT(rounded.rows, SizeIs(5));
  EXPECT_EQ(name_of(rounded.rows[1]), "stream/scale/cuda/f64/bytes:unknown/about:400MB");
  EXPECT_DOUBLE_EQ(rounded.rows[1].time_ns, 1e6);
  EXPECT_THAT(rounded.warnings, ElementsAre(HasSubstr("--elements")));
  for (const Result& exact : {imported(sample("babel"), {.elements = 50'000'001}),
                              imported("./cuda-stream -s 50000001\n" + sample("babel"))}) {
    EXPECT_EQ(name_of(exact.rows.at(1)), "stream/scale/cuda/f64/bytes:400000008");
  }
  EXPECT_EQ(imported(sample("babel"), {.elements = 50'100'000}).rows.at(1).run_name,
            rounded.rows[1].run_name);
}

TEST(BabelStream, APortableModelDoesNotSayWhere) {
  const std::string log = replaced(sample("babel"), "CUDA", "SYCL");
  EXPECT_THAT(name_of(imported(log).rows.at(0)), HasSubstr("/unknown/f64/"));
  EXPECT_THAT(name_of(imported(log, {.where = "rocm"}).rows.at(0)), HasSubstr("/rocm/f64/"));
}

TEST(BabelStream, ReadsCsvInItsOwnUnit) {
  const Row row = imported(sample("babel-csv")).rows.at(3);
  EXPECT_EQ(name_of(row), "stream/triad/rocm/f32/bytes:1073741824");
  EXPECT_DOUBLE_EQ(row.counters.at("GBps"), 1610.612736);
  EXPECT_DOUBLE_EQ(row.time_ns, 2e6);
}

TEST(BabelStream, ReportsAGarbledCsvRowByItsLine) {
  for (const char* garbled : {"Add,10,n/a,", "Mul,10,268,435,456,", "Sum,10,268435456,"}) {
    const Result result = imported(replaced(sample("babel-csv"), "Mul,10,268435456,", garbled));
    EXPECT_THAT(result.rows, SizeIs(4)) << garbled;
    EXPECT_THAT(result.warnings, Contains(StartsWith("line 5: looks like data"))) << garbled;
  }
}

TEST(BabelStream, AFaultBelongsToTheTableBelowIt) {
  const std::string log = sample("babel-csv");
  const Result result =
      imported(log + "Validation failed on sum. Error 1\n" + replaced(log, "HIP", "CUDA"));
  EXPECT_EQ(failed_names(result), Names{"stream/dot/cuda/f32/bytes:1073741824"});
  EXPECT_THAT(result.rows, SizeIs(9));
}

TEST(BabelStream, AFaultWithNoTableIsStillAFailure) {
  const std::string log = sample("babel");
  const Result result =
      imported(log.substr(0, log.find("Function")) + "FAILED validation of a[7]: 1\n");
  EXPECT_THAT(result.failures, SizeIs(1));
  EXPECT_FALSE(result.complete);
}

TEST(BabelStream, TriadAloneIsAMean) {
  const Result result = imported(
      "BabelStream\nVersion: 4.0\nImplementation: CUDA\nRunning triad 10 times\n"
      "Number of elements: 1000\nPrecision: float\nArray size: 4.0 KB (=0.0 MB)\n"
      "Runtime (seconds): 0.00001\nBandwidth (GB/s):  12.000\n");
  EXPECT_EQ(name_of(result.rows.at(0)), "stream/triad/cuda/f32/bytes:4000");
  EXPECT_DOUBLE_EQ(result.rows.at(0).time_ns, 1000);
  EXPECT_EQ(result.rows.at(0).statistic, statistic::kMean);
  EXPECT_TRUE(result.complete);
}

TEST(SimpleCublas, GivesNoRateWithoutTheNumberOfCalls) {
  const Result result = imported(sample("cublas"));
  ASSERT_THAT(result.rows, SizeIs(2));
  EXPECT_EQ(name_of(result.rows[0]), "gemm/nn/cuda/f32/m:1000/n:1000/k:1000/calls:unknown");
  EXPECT_DOUBLE_EQ(result.rows[0].time_ns, 1e7);
  EXPECT_EQ(result.rows[0].counters, (Metrics{{"wrong", 0}}));
  EXPECT_EQ(result.rows[1].counters, Metrics{});
  EXPECT_EQ(result.rows[1].device, 2);
  EXPECT_FALSE(result.checked);

  for (const Result& known :
       {imported(sample("cublas"), {.calls = 100}),
        imported(replaced(sample("cublas"), "cublasS", "cublasSgemm calls 100\ncublasS"))}) {
    EXPECT_EQ(name_of(known.rows.at(0)), "gemm/nn/cuda/f32/m:1000/n:1000/k:1000");
    EXPECT_DOUBLE_EQ(known.rows.at(0).time_ns, 1e5);
    EXPECT_DOUBLE_EQ(known.rows.at(0).counters.at("TFLOPS"), 20);
  }
}

TEST(SimpleCublas, AFailedTestHasNoRow) {
  const Result result = imported(replaced(sample("cublas"), "passed.", "failed."));
  EXPECT_THAT(failed_names(result), ElementsAre(HasSubstr("/m:1000/")));
  EXPECT_THAT(result.rows, SizeIs(1));
}

TEST(Stream, RunsThatPrintAtOnceWithoutLabelsAreAllRead) {
  std::mt19937 random(1);
  for (const char* name : {"stream", "babel", "nvidia-stream", "cuda-stream"}) {
    const std::string log = sample(name);
    const auto lines = split(trim(log), '\n');
    const Result alone = imported(log);
    for (int trial = 0; trial < 50; ++trial) {
      std::vector<std::size_t> turns(3 * lines.size());
      for (std::size_t i = 0; i < turns.size(); ++i) turns[i] = i % 3;
      std::ranges::shuffle(turns, random);
      std::array<std::size_t, 3> next{};
      std::string mixed;
      for (const std::size_t run : turns) mixed.append(lines[next.at(run)++]).append("\n");
      const Result result = imported(mixed);
      ASSERT_TRUE(result.complete) << result.stopped << "\n" << mixed;
      ASSERT_EQ(result.checked, alone.checked) << mixed;
      ASSERT_EQ(result.rows.size(), 3 * alone.rows.size()) << mixed;
      for (const Row& row : result.rows) ASSERT_EQ(row.repetitions, 3) << mixed;
      mixed.erase(mixed.rfind("\nTriad") + 1, 5);
      ASSERT_FALSE(imported(mixed).complete) << mixed;
    }
  }
}

}  // namespace
}  // namespace assay::test
