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

struct CompareCommand : testing::Test {
  std::string save(std::string_view name, const Result& result) const {
    return scratch.write(name, to_json(result));
  }
  Scratch scratch;
};

TEST_F(CompareCommand, GivesEveryVerdictAsJson) {
  Result next = launch({{"same", 101}, {"regression", 110}, {"improvement", 50}, {"new", 1}});
  next.failures = {{"failed", 0, "wrong"}};
  const Result base = launch(
      {{"same", 100}, {"regression", 100}, {"improvement", 100}, {"failed", 1}, {"missing", 1}});
  const Finished done =
      run_assay({"compare", save("a.json", base), save("b.json", next), "--format=json"});
  EXPECT_EQ(done.status, 1) << done;
  const auto json = nlohmann::json::parse(done.out);
  const auto& cases = json.at("cases");
  ASSERT_EQ(cases.size(), 6U);
  for (const auto& item : cases)
    EXPECT_EQ(item.at("verdict").get<std::string>(), item.at("name").get<std::string>());
  EXPECT_NEAR(cases[1].at("change").get<double>(), 0.1, 1e-9);
  EXPECT_TRUE(json.at("environment_changes").empty());
}

TEST_F(CompareCommand, TakesFoldersOfLaunchesAndAThreshold) {
  for (int i = 0; i < 5; ++i) {
    save("base/" + std::to_string(i) + ".json", launch({{"a", 1000 + i}}));
    save("new/" + std::to_string(i) + ".json", launch({{"a", 1030 + i}}));
  }
  scratch.write("new/notes.txt", "not a result");
  const Arguments command{"compare", scratch.path("base"), scratch.path("new")};
  EXPECT_EQ(run_assay(command).status, 0);
  const Finished done = run_assay(command + Arguments{"--threshold=2%"});
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.out, AllOf(HasSubstr("+3.0%"), HasSubstr("5 base, 5 new")));
}

TEST_F(CompareCommand, FiltersCasesAndTakesThresholdsFromAFile) {
  const Arguments command{"compare", save("a.json", launch({{"x", 100}, {"y", 100}})),
                          save("b.json", launch({{"x", 103}, {"y", 120}}))};
  const auto with = [&](const char* lines) {
    return run_assay(command + Arguments{"--thresholds", scratch.write("thresholds", lines)});
  };
  EXPECT_EQ(run_assay(command + Arguments{"--filter=x"}).status, 0);
  EXPECT_EQ(with("\xef\xbb\xbf# noisy\r\ny 30%\r\n").status, 0);
  EXPECT_EQ(with("y 30%\nx 2%").status, 1);
  EXPECT_THAT(with("y 30%\nx").err, HasSubstr("line 2"));
}

TEST_F(CompareCommand, RanksThreeSettingsAndShowsRates) {
  const Finished done = run_assay({"compare", "ring=" + save("a.json", node("n", {100})),
                                   "tree=" + save("b.json", node("n", {150})),
                                   "auto=" + save("c.json", node("n", {120}))});
  EXPECT_EQ(done.status, 0) << done;
  EXPECT_THAT(done.out, testing::ContainsRegex("stream/triad.*tree"));
  EXPECT_THAT(run_assay({"compare", scratch.path("a.json"), scratch.path("b.json")}).out,
              HasSubstr("150.0 GB/s"));
}

TEST_F(CompareCommand, ConvertsUnitsAndCallsACutOffFileIncomplete) {
  const std::string row = R"({"benchmarks": [{"name": "a", "real_time": 2, "time_unit": "us"})";
  const std::string base = save("base.json", launch({{"a", 2000}}));
  EXPECT_EQ(run_assay({"compare", base, scratch.write("whole.json", row + "]}")}).status, 0);
  const Finished done = run_assay({"compare", base, scratch.write("cut.json", row + ", {\"na")});
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, HasSubstr("cut.json is incomplete"));
}

TEST_F(CompareCommand, NamesStayTextInEveryFormat) {
  Result next = launch({{kHostileName, 2}});
  next.environment = {{kHostileName, kHostileName}};
  const Arguments command{"compare", save("a.json", launch({{kHostileName, 1}})),
                          save("b.json", next)};
  const auto in = [&](const std::string& format) {
    const Finished done = run_assay(command + Arguments{"--format=" + format});
    EXPECT_EQ(done.status, 1) << done;
    EXPECT_THAT(done.out, Not(HasSubstr("\x1b")));
    return done.out;
  };
  EXPECT_THAT(in("text"), HasSubstr("\\x1b[2J\\x0a"));
  EXPECT_THAT(in("csv"), HasSubstr("\n\"'=1+1"));
  EXPECT_THAT(in("markdown"), AllOf(HasSubstr("&gt;\\|\\*"), Not(HasSubstr("<script"))));
  EXPECT_THAT(in("junit"), AllOf(HasSubstr("failures=\"1\""), HasSubstr("&quot;&amp;"),
                                 Not(HasSubstr("<script")), Not(HasSubstr("]]>"))));
  const auto json = nlohmann::json::parse(in("json"));
  EXPECT_EQ(json.at("cases").at(0).at("name").get<std::string>(), kHostileName);
}

TEST_F(CompareCommand, MarkdownKeepsAnApostrophe) {
  const std::string file = save("a.json", launch({{"Ada's", 1}}));
  EXPECT_THAT(run_assay({"compare", file, file, "--format=markdown"}).out, HasSubstr("| Ada's |"));
}

TEST_F(CompareCommand, OnlyARecordedEnvironmentIsCalledUnchanged) {
  const std::string rows = R"("benchmarks": [{"name": "a", "real_time": 2}]})";
  const auto against_itself = [&](const std::string& text) {
    return run_assay({"compare", scratch.write("a.json", text), scratch.write("b.json", text)}).out;
  };
  EXPECT_THAT(against_itself("{" + rows), AllOf(HasSubstr("passed"), Not(HasSubstr("unchanged"))));
  EXPECT_THAT(against_itself(R"({"context": {"num_cpus": 2}, )" + rows), HasSubstr("unchanged"));
}

TEST_F(CompareCommand, JunitShowsAnIncompleteInputAsAnError) {
  Result next = launch({{"a", 1}});
  const std::string base = save("a.json", next);
  next.complete = false;
  const Finished done = run_assay({"compare", base, save("b.json", next), "--format=junit"});
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out, AllOf(HasSubstr("errors=\"1\""), HasSubstr("<error ")));
}

TEST_F(CompareCommand, BadInputIsExitTwoAndTouchesNothing) {
  const std::string good = save("runs/good.json", launch({{"a", 1}}));
  const std::string before = read_file(good);
  const std::string output = scratch.write("output", "precious");
  std::filesystem::create_directory(scratch.path("empty"));
  const std::vector<std::pair<Arguments, std::string>> attempts{
      {{good, scratch.write("bad.json", "{]"), "-o", output}, "bad.json"},
      {{good, scratch.path("absent"), "-o", output}, "absent"},
      {{good, scratch.path("empty"), "-o", output}, "no .json file"},
      {{good, good, "--threshold=5", "-o", output}, "such as 5%"},
      {{good, good, "--threshold=nan%", "-o", output}, "bad threshold"},
      {{scratch.path("runs"), scratch.path("runs"), "-o", good}, "also an input"}};
  for (const auto& [arguments, cause] : attempts) {
    const Finished done = run_assay(Arguments{"compare"} + arguments);
    EXPECT_EQ(done.status, 2) << done;
    EXPECT_THAT(done.err, HasSubstr(cause));
  }
  EXPECT_EQ(read_file(output), "precious");
  EXPECT_EQ(read_file(good), before);
}

}  // namespace
}  // namespace assay::test
