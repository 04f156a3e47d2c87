#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/sample_results.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(CheckCommand, NamesTheSuspectOfAFolderAsJson) {
  const Scratch scratch;
  scratch.write("a.json", to_json(node("a", {100, 100})));
  scratch.write("b.json", to_json(node("b", {100, 80})));
  const Finished done = run_assay({"check", scratch.folder(), "--format=json"});
  EXPECT_EQ(done.status, 1) << done;
  const auto json = nlohmann::json::parse(done.out);
  const auto& suspects = json.at("suspects");
  ASSERT_EQ(suspects.size(), 1U);
  EXPECT_EQ(suspects[0].at("host").get<std::string>(), "b");
  EXPECT_EQ(suspects[0].at("device"), 1);
  EXPECT_EQ(suspects[0].at("rank"), 1);
  EXPECT_EQ(suspects[0].at("case").get<std::string>(), kTriad);
  EXPECT_THAT(suspects[0].at("reason").get<std::string>(),
              AllOf(HasSubstr("80.00 GB/s"), HasSubstr("100.0")));
  EXPECT_EQ(run_assay({"check", scratch.folder(), "--threshold=25%"}).status, 0);
}

TEST(CheckCommand, TellsTheSameOrdinalOfTwoHostsApartInImportedRows) {
  Result log{.complete = true, .checked = true};
  for (const std::string host : {"a", "b"}) {
    for (int device = 0; device < 2; ++device) {
      const double rate = host == "b" && device == 1 ? 80 : 100;
      log.ranks.push_back(
          {static_cast<int>(log.ranks.size()), host, device, {{"device_name", "Acme G1"}}});
      log.rows.push_back({.run_name = kTriad,
                          .time_ns = 1e9 / rate,
                          .counters = {{"GBps", rate}},
                          .details = {{"host", host}},
                          .device = device});
    }
  }
  const Scratch scratch;
  const auto json = nlohmann::json::parse(
      run_assay({"check", scratch.write("log.json", to_json(log)), "--format=json"}).out);
  const auto& suspects = json.at("suspects");
  ASSERT_EQ(suspects.size(), 1U);
  EXPECT_EQ(suspects[0].at("host").get<std::string>(), "b");
}

TEST(CheckCommand, TakesABaselineAndRangesAndCanRequireOne) {
  const Scratch scratch;
  const std::string lone = scratch.write("lone.json", to_json(node("a", {100})));
  const std::string golden = scratch.write("golden.json", to_json(node("g", {120})));
  const std::string range = R"({"ranges": [{"devices": ["Acme G1"], "cases": ["stream/"],
      "counter": "GBps", "high": 200, "source": "the contract", "low": )";
  EXPECT_EQ(run_assay({"check", lone, "--require_reference=false"}).status, 0);
  EXPECT_EQ(run_assay({"check", lone}).status, 3);
  EXPECT_EQ(run_assay({"check", lone, "--require_reference"}).status, 3);
  EXPECT_EQ(run_assay({"check", "--baseline", golden, lone}).status, 1);
  for (const auto& [end, status] :
       {std::pair{"90}]}", 0}, {"110}]}", 1}, {"300}]}", 2}, {"9", 2}}) {
    const std::string ranges = scratch.write("ranges.json", range + end);
    EXPECT_EQ(run_assay({"check", lone, "--require_reference", "--ranges", ranges}).status, status);
  }
}

TEST(CheckCommand, ARangeCapsATimeAndOneThatJudgedNothingIsNamed) {
  const Scratch scratch;
  const std::string pair = scratch.write("a.json", to_json(node("a", {100, 100})));
  const auto with = [&](const std::string& range) {
    return run_assay({"check", pair, "--expect",
                      scratch.write("order.json", R"({"ranges": [{)" + range + "}]}")});
  };
  EXPECT_EQ(with(R"("cases": ["stream/"], "counter": "real_time", "high": 7e6)").status, 0);
  EXPECT_EQ(with(R"("cases": ["stream/"], "counter": "real_time", "high": 5e6)").status, 1);
  const Finished unused = with(R"("cases": ["stream/traid/"], "counter": "GBps", "low": 1)");
  EXPECT_EQ(unused.status, 3);
  EXPECT_THAT(unused.out, HasSubstr("'stream/triad/'"));
}

TEST(CheckCommand, AMalformedOrderGetsThePlaceAndTheCause) {
  const Scratch scratch;
  const std::string good = scratch.write("a.json", to_json(node("a", {100})));
  for (const auto& [order, words] : {std::pair{R"({"gpu": 8})", "Did you mean 'gpus'"},
                                     {R"({"gpus": "eight"})", "gpus"},
                                     {R"({"hosts": "n[4-1]"})", "'hosts'"},
                                     {R"({"ranges": [{"cases": []}]})", "range 1"},
                                     {R"({"ranges": [{"each": [3]}]})", "each"},
                                     {R"({"hosts": ["a")", "cut off"}}) {
    const Finished done =
        run_assay({"check", good, "--expect", scratch.write("order.json", order)});
    EXPECT_EQ(done.status, 2);
    EXPECT_THAT(done.err, AllOf(HasSubstr("order.json"), HasSubstr(words)));
  }
}

TEST(CheckCommand, LatestLeavesOutWhatANodeHasSinceRunAgain) {
  const Scratch scratch;
  for (const auto& [name, date, rate] : {std::tuple{"2.json", "2026-01-01T12:00:00+02:00", 50.0},
                                         {"1.json", "2026-01-01T11:00:00+00:00", 100.0}}) {
    Result result = node("a", {100, rate});
    result.context.facts["date"] = date;
    scratch.write(name, to_json(result));
  }
  EXPECT_EQ(run_assay({"check", scratch.folder()}).status, 1);
  EXPECT_EQ(run_assay({"check", scratch.folder(), "--latest"}).status, 0);
}

TEST(CheckCommand, EveryRangeOfAnOrderCountsAndAMisspeltKeyIsRefused) {
  const Scratch scratch;
  const std::string result =
      scratch.write("a.json", to_json(test::confirmed(node("a.example", {100, 100}))));
  const auto check = [&](const std::string& second) {
    const std::string range = R"({"cases": ["stream/"], "counter": "GBps", )";
    const std::string order =
        fmt::format(R"({{"hosts": "a", "ranges": [{0}"low": 50}}, {0}{1}}}]}})", range, second);
    return run_assay({"check", result, "--format=hostlist", "--expect", scratch.write("o", order)});
  };
  EXPECT_EQ(check(R"("low": 90, "comment": "")").status, 0);
  EXPECT_EQ(check(R"("low": 110)").out, "a\n");
  EXPECT_THAT(check(R"("low": 110, "device": [])").err, HasSubstr("Did you mean 'devices'"));
}

TEST(CheckCommand, GivesHostListsAndMetricsInWhichNamesStayText) {
  const Scratch scratch;
  for (const char* host : {"n01", "n02", "n03", "n04", "n05", kHostileName}) {
    const bool sound = host == std::string("n03") || host == std::string("n05");
    scratch.write("runs/" + std::to_string(std::hash<std::string>()(host)) + ".json",
                  to_json(test::confirmed(node(host, {100, 100, sound ? 100.0 : 50}))));
  }
  const Finished hosts = run_assay({"check", scratch.path("runs"), "--format=hostlist"});
  EXPECT_EQ(hosts.status, 1);
  EXPECT_EQ(hosts.out, "n[01-02,04]\n");
  EXPECT_THAT(hosts.err, HasSubstr("no plain host name"));
  const Finished metrics = run_assay({"check", scratch.path("runs"), "--format=prometheus"});
  EXPECT_THAT(metrics.out, AllOf(HasSubstr("assay_node_healthy{host=\"n03\"} 1\n"),
                                 HasSubstr("assay_node_healthy{host=\"n04\"} 0\n")));
  if (!on_path("promtool")) GTEST_SKIP() << "needs promtool";
  const Finished linted =
      Process({"promtool", "check", "metrics"}, {}, scratch.write("assay.prom", metrics.out))
          .wait();
  EXPECT_EQ(linted.status, 0) << linted;
}

TEST(CheckCommand, ARowWithWrongElementsIsAFailureAndNamesStayText) {
  const Scratch scratch;
  Result result = node(kHostileName, {100, 100});
  result.rows[0].counters["wrong"] = 3;
  const Finished done = run_assay({"check", scratch.write("a.json", to_json(result))});
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.out, AllOf(HasSubstr("wrong data"), Not(HasSubstr("\x1b"))));
}

TEST(CheckCommand, TakesLogsAndPipes) {
  const Scratch scratch;
  const auto log_at = [&](std::string_view name, const std::string& latency) {
    return scratch.write(name,
                         "# OSU MPI Latency Test v7.4\n# Datatype: MPI_CHAR.\n"
                         "# Size       Avg Latency(us)\n8          " +
                             latency + "\n");
  };
  const std::string fast = log_at("fast.log", "1.00");
  const std::string slow = log_at("slow.log", "2.00");
  EXPECT_EQ(run_assay({"compare", fast, slow}).status, 1);
  EXPECT_EQ(run_assay({"check", slow, "--baseline", fast}).status, 1);
  EXPECT_EQ(run_assay({"report", fast, "-o", scratch.path("page.html")}).status, 0);
  const std::string json = scratch.write("no-extension", to_json(node("a", {100, 50})));
  EXPECT_EQ(run_assay({"check", json}).status, 1);
  for (const std::string& input : {slow, json}) {
    const Finished done = run({"sh", "-c", R"(cat "$1" | "$0" check - --baseline "$2")",
                               build_path("bin/assay"), input, fast});
    EXPECT_EQ(done.status, 1) << done;
  }
  const Finished done = run_assay({"check", scratch.write("notes.txt", "hello\n")});
  EXPECT_EQ(done.status, 2);
  EXPECT_THAT(done.err, HasSubstr("notes.txt"));
}

TEST(CheckCommand, OneUnreadableFileOfManyIsNamed) {
  const Scratch scratch;
  for (int i = 0; i < 20; ++i) scratch.write(std::to_string(i) + ".json", to_json(node("a", {1})));
  scratch.write("13.json", R"({"assay": {"schema": 2}, "benchmarks": []})");
  const Finished done = run_assay({"check", scratch.folder()});
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, AllOf(HasSubstr("13.json"), HasSubstr("schema 2")));
}

}  // namespace
}  // namespace assay::test
