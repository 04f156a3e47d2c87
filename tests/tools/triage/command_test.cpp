#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/common/process.h"
#include "tests/tools/triage/logs.h"
#include "tools/assay/triage/messages.h"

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

TEST(Triage, AGapAmongTheLogsIsNoPass) {
  using Files = std::map<std::string, std::string>;
  const std::string clean = banner() + summary(0);
  const std::string of_three = clean + marked({std::string(triage::kNotePrefix) + "ranks: 3"});
  for (const auto& [files, status, says] : std::vector<std::tuple<Files, int, std::string>>{
           {{{"rank0.log", clean}, {"rank1.log", clean}}, 0, "clean"},
           {{{"rank0.log", clean}, {"rank3.log", clean}}, 3, "from ranks 1-2"},
           {{{"rank1.log", clean}}, 3, "from rank 0"},
           {{{"rank0.log", clean}, {"rank1.err", ""}}, 3, "from rank 1"},
           {{{"rank0.log", of_three}, {"rank1.log", of_three}}, 3, "from rank 2"},
           {{{"memcheck.rank0.log", clean},
             {"memcheck.rank1.log", clean},
             {"racecheck.rank0.log", clean}},
            3,
            "no racecheck output from rank 1"},
           {{{"job.out", labelled("0: ", clean) + labelled("2: ", clean)}}, 3, "from rank 1"},
           {{{"job.out", clean}, {"job.err", "srun: error: n1: task 0: Killed\n"}}, 3, "Killed"},
           {{{"job.out", "PASS\n"}, {"job.err", banner() + race("blur()")}}, 1, "blur"},
           {{{"job.out", clean}, {"job.err", "Loading modules\n"}},
            0,
            "no sanitizer output in job.err"},
           {{{"notes.txt", "to do\n"}}, 2, "holds no sanitizer log"}}) {
    const Scratch scratch;
    for (const auto& [name, text] : files) scratch.write(name, text);
    const Finished finished = run_assay({"triage", scratch.folder()});
    EXPECT_EQ(finished.status, status) << finished;
    EXPECT_THAT(finished.text(), HasSubstr(says));
  }
  const Scratch scratch;
  EXPECT_EQ(run_assay({"triage", scratch.write("rank5.log", clean)}).status, 0);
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

}  // namespace
}  // namespace assay::test
