#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/common/process.h"
#include "tests/tools/triage/logs.h"

namespace assay::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

TEST(Triage, ExitCodesFollowTheVerdict) {
  const Scratch scratch;
  const auto status = [&](const std::string& log, const Arguments& flags = {}) {
    return run_assay(Arguments{"triage", scratch.write("a.log", log)} + flags).status;
  };
  const std::string library = banner() + vendor_race() + race_summary(1);
  EXPECT_EQ(status(banner() + summary(0), {"--strict"}), 0);
  EXPECT_EQ(status(library), 0);
  EXPECT_EQ(status(library, {"--strict"}), 1);
  EXPECT_EQ(status(banner()), 3);
  EXPECT_EQ(status(banner() + race("blur()")), 1);
  EXPECT_EQ(status(banner() + race("blur()"), {"-o", "/dev/full"}), 1);
  EXPECT_EQ(status(library, {"-o", "/dev/full"}), 3);
  EXPECT_EQ(status(race("blur()") + race_summary(1),
                   {"--vendor_code", scratch.write("mine.txt", "kernel blur bought in\r\n")}),
            0);
}

TEST(Triage, AFolderOfLogsIsOneJob) {
  const Scratch scratch;
  const std::string first = scratch.write("race.rank0.log", race("bl\xffur()") + race_summary(1));
  scratch.write("race.rank2.log", banner() + race("bl\xffur()"));
  const Finished finished = run_assay({"triage", "--format=json", scratch.folder(), first});
  const json result = json::parse(finished.out);
  EXPECT_EQ(result["findings"].size(), 1U);
  EXPECT_EQ(result["findings"][0]["count"], 2);
  EXPECT_EQ(result["findings"][0]["ranks"], json({0, 2}));
  EXPECT_THAT(result["cause"].get<std::string>(), HasSubstr("rank 2"));
}

TEST(Triage, ReadsStandardInput) {
  const Scratch scratch;
  Process process({build_path("bin/assay"), "triage", "-"}, {}, scratch.write("a", summary(0)));
  EXPECT_THAT(process.wait().out, testing::StartsWith("clean"));
}

TEST(Triage, BadInputIsNamedAndTouchesNothing) {
  const Scratch scratch;
  const std::string good = scratch.write("good.log", banner() + summary(0));
  const std::string output = scratch.write("verdict.txt", "earlier");
  for (const auto& [path, cause] : std::vector<std::pair<std::string, std::string>>{
           {scratch.write("1.log", ""), "is empty"},
           {build_path("bin/assay"), "binary"},
           {scratch.write("2.log", "========= test session starts\n3 passed\n"), "holds no output"},
           {scratch.path("absent.log"), "No such file"},
           {output, "also an input"}}) {
    const Finished finished = run_assay({"triage", "-o", output, good, path});
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_THAT(finished.err, testing::AllOf(HasSubstr(path), HasSubstr(cause)));
    EXPECT_EQ(read_file(output), "earlier");
  }
}

TEST(Triage, RealLogsGetTheirExpectedVerdicts) {
  const std::filesystem::path folder = source_path("../shared/logs");
  if (!exists(folder / "expected.json")) GTEST_SKIP() << "no collection of real logs here";
  const json all = json::parse(read_file(folder / "expected.json"));
  int checked = 0;
  for (const auto& [name, expected] : all.items()) {
    if (!expected.contains("verdict")) continue;
    SCOPED_TRACE(name);
    const json result = json::parse(run_assay({"triage", "--format=json", folder / name}).out);
    EXPECT_EQ(result["verdict"], expected["verdict"]);
    EXPECT_EQ(result["kernels"], expected["kernels"]);
    if (expected["cause"].is_null()) {
      EXPECT_EQ(result["cause"], nullptr);
    } else {
      EXPECT_THAT(result["cause"].dump(), HasSubstr(expected["cause"].get<std::string>()));
    }
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace assay::test
