
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/errors.h"
#include "support/core/results/result_json.h"
#include "tests/common/scratch.h"

namespace assay {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

Result everything() {
  Row row{"mpi/allreduce/host/f32/bytes:8/ranks:2/manual_time", "", 3, 2, 1, 77, 1234.56789012345};
  row.statistic = statistic::kMaxOverRanks;
  row.counters = {{"GBps", 0.1 + 0.2}, {"wrong", 0}};
  row.details = {{"algorithm", "NaN \"tile\" \\ Infinity"}};
  row.device = 5;
  row.rank_times_ns = {1000.25, 1234.5};
  row.rank_best_times_ns = {990.5, 1200};
  row.rank_counters = {{{"sms_tested", 132}}, {}};
  row.description = {Scope::link, Component::host_link, Steadiness::steady};
  row.telemetry = {{1, {{"power_w", 699.5}}, {"power_cap", "hw_thermal"}}};
  row.groups = {{{0, 1}, 12.5, 11, {{"busbw_GBps", 3}}}};
  row.series = {{1, {{{"seconds", 1}, {"TFLOPS", 700.1}}, {{"seconds", 2}}}}};
  Row spread{row.run_name, "cv", 3, 2, 0, 2, 0.015};
  spread.description = row.description;
  const std::vector<Mismatch> mismatches{{"element 4", 2, 4, 0x7f0000000010, ~0ULL, 0, 131, 3, 1},
                                         {}};
  return {{{{"date", "today"}}, 4, 2100, true, {{"Data", 1, 32768, 2}}, {0.5, 1}},
          {row, spread},
          false,
          true,
          "slow:1",
          true,
          "SIGTERM in timing",
          9,
          {{0, "a", 3, {{"uuid", "GPU-1"}}, {{"pin_GBps", 3352.3}}}, {1, "b"}},
          {{"x", 1, "element 4", Failure::Kind::wrong, mismatches, row.telemetry},
           {"y", std::nullopt, "stuck", Failure::Kind::hang},
           {"z", 0, "lost", Failure::Kind::error}},
          {{"nccl", "not built"}},
          {{"s", Suspect::Kind::link, {0, 1}, "", "slow"}, {"t", Suspect::Kind::host, {1}, "b"}},
          {"a warning"},
          {{"NCCL_ALGO", "Ring"}},
          {{"sizes", "8"}},
          {{"gpu", "a", "0000:18:00.0", 0, {{"xids", "79"}}, {{"ecc_mode", 1}}, {{"ecc_mode", 0}}},
           {"node", "b", "", std::nullopt, {}, {{"gpus_on_bus", 8}}}}};
}

constexpr std::string_view kStock = R"({
  "context": {"host_name": "h", "num_cpus": 2, "json_schema_version": 1},
  "benchmarks": [
    {"name": "BM_a/8", "run_type": "iteration", "real_time": 1.5, "time_unit": "ms", "series": 2},
    {"name": "BM_a/8_cv", "run_type": "aggregate", "aggregate_name": "cv", "real_time": 0.02,
     "aggregate_unit": "percentage", "time_unit": "ms", "misses": NaN, "gain": -Infinity},
    {"name": "BM_a_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "big_o": "N"},
    {"name": "BM_old_mean", "real_time": 2, "time_unit": "us"},
    {"name": "BM_b", "error_occurred": true, "error_message": "no file", "real_time": 0},
    {"name": "BM_b", "error_occurred": true, "error_message": "no file", "real_time": 0},
    {"name": "BM_c", "skipped": true, "skip_message": "no AVX", "real_time": 0},
    {"name": "BM_d", "real_time": NaN}
  ]
})";

TEST(ResultReader, LosesNothingThatWasWritten) {
  const std::string text = to_json(everything());
  const Result read = parse_result(text);
  EXPECT_EQ(to_json(read), text);
  EXPECT_TRUE(read.checked);
  EXPECT_EQ(read.rows.at(0).counters, everything().rows.at(0).counters);
  EXPECT_EQ(read.ranks.at(0).facts, everything().ranks.at(0).facts);
  EXPECT_EQ(read.health.at(0).after, everything().health.at(0).after);
  EXPECT_EQ(to_json(parse_result(to_json(Result{}))), to_json(Result{}));
}

// A real file of each schema. These must open, whole, in every later release.
TEST(ResultReader, OpensARealFileOfSchema1Whole) {
  const std::string path = test::source_path("tests/data/schema-1.json");
  const auto changes = nlohmann::json::diff(nlohmann::json::parse(test::read_file(path)),
                                            nlohmann::json::parse(to_json(read_result(path))));
  for (const auto& change : changes) {
    EXPECT_EQ(change["op"], "add") << change;
    EXPECT_THAT(change["path"].get<std::string>(),
                testing::ContainsRegex("/(scope|component|steadiness|parameters)$"));
  }
}

// The default run on an H100 and acceptance on an H200, with the cards' serial numbers blanked.
TEST(ResultReader, OpensARealFileOfEachLaterReleaseWhole) {
  for (const auto& [file, rows] :
       {std::pair{"release-1.1.json", 47U}, {"release-1.2.json", 129U}}) {
    const std::string path = test::source_path(std::string("tests/data/") + file);
    const Result result = read_result(path);
    EXPECT_EQ(result.rows.size(), rows);
    EXPECT_EQ(nlohmann::json::diff(nlohmann::json::parse(test::read_file(path)),
                                   nlohmann::json::parse(to_json(result))),
              nlohmann::json::array());
  }
}

TEST(ResultWriter, WritesParametersAsNumbersAndBitsAsHex) {
  const Row row{"a/b/host/f32/op:sum/bytes:17179869184/root:-1/share:0.5/x:nan/manual_time"};
  EXPECT_EQ(nlohmann::json::parse(to_json(row, case_json(row)))["parameters"],
            R"({"op": "sum", "bytes": 17179869184, "root": -1, "share": 0.5, "x": "nan"})"_json);
  EXPECT_EQ(nlohmann::json::parse(to_json(everything()))["assay"]["failures"][0]["mismatches"],
            R"([{"rank": 1, "device": 3, "sm": 131, "index": 4, "count": 2, "text": "element 4",
                 "address": "0x7f0000000010", "expected": "0xffffffffffffffff", "actual": "0x0"},
                {"rank": 0}])"_json);
}

TEST(ResultReader, InfersEachPartOfADescriptionThatIsAbsentOrUnknown) {
  const Result result = parse_result(R"({"assay": {}, "benchmarks": [{"real_time": 1,
    "name": "gemm/nn/cuda/f32/manual_time", "scope": "host", "component": "qubits"}]})");
  const Description description = result.rows.at(0).description.value();
  EXPECT_EQ(description.scope, Scope::host);
  EXPECT_EQ(description.component, Component::compute);
  EXPECT_EQ(description.steadiness, Steadiness::steady);
}

TEST(ResultReader, TakesAByteOrderMarkCrlfAndPadding) {
  const std::string text = to_json(everything());
  std::string saved = "\xef\xbb\xbf";
  for (const char c : text) saved += c == '\n' ? std::string(5000, ' ') + "\r\n" : std::string{c};
  EXPECT_EQ(to_json(parse_result(saved)), text);
}

TEST(ResultReader, ReadsStockGoogleBenchmark) {
  const Result result = parse_result(kStock);
  EXPECT_TRUE(result.complete);
  EXPECT_FALSE(result.checked);
  ASSERT_EQ(result.rows.size(), 3U);
  EXPECT_EQ(result.rows[0].time_ns, 1.5e6);
  EXPECT_EQ(result.rows[0].counters, (Metrics{{"series", 2}}));
  EXPECT_EQ(result.rows[1].run_name, "BM_a/8");
  EXPECT_EQ(result.rows[1].time_ns, 0.02);
  EXPECT_TRUE(result.rows[1].counters.empty());
  EXPECT_EQ(result.rows[2].run_name, "BM_old");
  EXPECT_EQ(result.rows[2].aggregate, "mean");
  ASSERT_EQ(result.failures.size(), 2U);
  EXPECT_EQ(result.failures[0].reason, "no file");
  EXPECT_EQ(result.failures[1].name, "BM_d");
  ASSERT_EQ(result.unavailable.size(), 1U);
  EXPECT_EQ(result.unavailable[0].reason, "no AVX");
}

TEST(ResultReader, ACounterNamedLikeAFieldDoesNotReplaceIt) {
  const Result result = parse_result(R"({"benchmarks": [{"name": "a", "iterations": 7,
    "real_time": 2, "iterations": 0.5, "name": [{"b": 1}], "real_time": 9, "misses": 3}]})");
  EXPECT_EQ(result.rows.at(0).run_name, "a");
  EXPECT_EQ(result.rows.at(0).iterations, 7);
  EXPECT_EQ(result.rows.at(0).time_ns, 2);
  EXPECT_EQ(result.rows.at(0).counters, (Metrics{{"misses", 3}}));
}

TEST(ResultReader, ACutAnywhereKeepsOnlyWholeRowsAndIsIncomplete) {
  const std::size_t first_row_end = kStock.find("2},\n    {") + 2;
  for (std::size_t size = kStock.find("\"host_name"); size < kStock.size(); ++size) {
    const Result result = parse_result(kStock.substr(0, size));
    EXPECT_FALSE(result.complete) << size;
    EXPECT_EQ(result.rows.empty(), size < first_row_end) << size;
  }
}

TEST(ResultReader, NamesTheFileAndTheCause) {
  const test::Scratch scratch;
  std::string too_many_rows = R"({"benchmarks": [)";
  for (int row = 0; row <= 1'000'000; ++row) too_many_rows += "0,";
  const std::vector<std::pair<std::string, std::string>> inputs{
      {too_many_rows, "limit of 1000000 rows"},
      {" \n", "empty"},
      {"hello", "not valid JSON"},
      {"{\n\"benchmarks\": [}", "line 2"},
      {R"({"benchmarks": []} {"benchmarks": []})", "not valid JSON"},
      {R"({"benchmarks": [], "a": 01})", "not valid JSON"},
      {R"({"benchmarks": [], "a": 1.})", "not valid JSON"},
      {R"({"benchmarks": [], "a": 1e})", "not valid JSON"},
      {R"({"benchmarks": [], "a": "\x"})", "not valid JSON"},
      {R"({"benchmarks": [],})", "not valid JSON"},
      {"{\"benchmarks\": [], \"a\": \"\xff\"}", "not valid JSON"},
      {"[1]", "an object at the top level"},
      {R"({"cases": []})", "not a benchmark result"},
      {R"({"benchmarks": 3})", "a list in \"benchmarks\""},
      {R"({"benchmarks": [{"real_time": 1}]})", R"(expected "name" in "benchmarks")"},
      {R"({"benchmarks": [{"name": "a", "real_time": "1"}]})", "a number in \"real_time\""},
      {R"({"benchmarks": [{"name": "a", "real_time": 1, "time_unit": "h"}]})", "unit 'h'"},
      {R"({"benchmarks": [], "assay": {"schema": 2, "ranks": {}}})", "schema 2 is newer"},
      {R"({"benchmarks": [], "assay": {"ranks": [{"rank": 1e12}]}})", "smaller number"},
      {"{\"benchmarks\": " + std::string(100'000, '['), "limit of 32 levels"},
      {"\xff\xfe{", "UTF-16"}};
  for (const auto& [text, cause] : inputs) {
    const std::string path = scratch.write("bad.json", text);
    EXPECT_THAT([&] { read_result(path); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr(path), HasSubstr(cause))));
  }
  std::filesystem::resize_file(scratch.path("bad.json"), 1'100'000'000);
  EXPECT_THAT([&] { read_result(scratch.path("bad.json")); },
              ThrowsMessage<UsageError>(HasSubstr("limit of 1 GiB")));
  EXPECT_THAT([&] { read_result(scratch.path("absent.json")); },
              ThrowsMessage<UsageError>(HasSubstr("No such file")));
}

}  // namespace
}  // namespace assay
