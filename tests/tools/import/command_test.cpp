#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/import/samples.h"

namespace assay::test {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

TEST(ImportCommand, WritesTheResultFormat) {
  const Scratch scratch;
  const std::string log = scratch.write("log", sample("nccl") + sample("nvidia-stream"));
  const Finished printed = run_assay({"import", log});
  EXPECT_EQ(printed.status, 0) << printed;
  EXPECT_EQ(printed.out, to_json(import_log(LineReader(log))));
  EXPECT_EQ(Process({build_path("bin/assay"), "import", "-"}, {}, log).wait().out, printed.out);
  EXPECT_EQ(run_assay({"import", log, "--format=text", "-o", scratch.path("out")}).out, "");
  EXPECT_EQ(read_file(scratch.path("out")), printed.out);
}

TEST(ImportCommand, CheckTakesAFolderOfLogsAndAdvisesNoFlagThatItLacks) {
  const Scratch scratch;
  scratch.write("a.out", sample("nccl"));
  scratch.write("a.err", "Loading modules\n");
  // With this bus bandwidth, the rows show no collective.
  scratch.write("b.log", replaced(without_lines(sample("nccl"), {"mpirun"}), "150.00", "100.00"));
  const Finished checked = run_assay({"check", scratch.folder(), "--require_reference=false"});
  EXPECT_EQ(checked.status, 0) << checked;
  EXPECT_THAT(checked.out,
              testing::AllOf(HasSubstr("assay import"), testing::Not(HasSubstr("--collective"))));
  EXPECT_THAT(checked.err, HasSubstr("a.err"));
  scratch.write("a.err", "error: *** JOB 7 ON a1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\n");
  EXPECT_EQ(run_assay({"check", scratch.folder(), "--require_reference=false"}).status, 3);
  scratch.write("c.log", "");
  EXPECT_THAT(run_assay({"check", scratch.folder()}).err, HasSubstr("c.log' is empty"));
}

TEST(ImportCommand, BadNewsStillGivesTheJson) {
  const Scratch scratch;
  const std::string cut = without_lines(sample("nccl"), {"Out of", "Avg"});
  for (const auto& [log, status] :
       {std::pair(cut, 3), {replaced(cut, "12.00      0", "12.00 7"), 1}}) {
    const Finished finished =
        run_assay({"import", scratch.write("log", log), "-o", scratch.path("out")});
    EXPECT_EQ(finished.status, status) << finished;
    const Json result = Json::parse(read_file(scratch.path("out")));
    EXPECT_EQ(result["assay"]["complete"], false);
    EXPECT_EQ(result["benchmarks"].size(), status == 1 ? 5U : 6U);
  }
}

TEST(ImportCommand, BadInputTouchesNothing) {
  const Scratch scratch;
  const std::string out = scratch.write("out", "baseline");
  for (const auto& [log, cause] :
       {std::pair<std::string, std::string>(scratch.write("a", ""), "is empty"),
        {scratch.write("b", "Run all_reduce_perf or BabelStream.\nmatrix size 4\n8 2.50\n"),
         "no benchmark"},
        {build_path("bin/assay"), "binary"}}) {
    const Finished finished = run_assay({"import", log, "-o", out});
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_THAT(finished.err, HasSubstr("nccl-tests, rccl-tests, OSU"));
  }
  const std::string log = scratch.write("log", sample("osu"));
  for (const Arguments& arguments : std::vector<Arguments>{{scratch.path("absent")},
                                                           {scratch.folder()},
                                                           {log, "--ranks=0"},
                                                           {log, "--calls=-1"},
                                                           {log, "--collective=a/b"}}) {
    EXPECT_EQ(run_assay(Arguments{"import", "-o", out} + arguments).status, 2) << arguments.back();
  }
  EXPECT_EQ(read_file(out), "baseline");
  EXPECT_EQ(run_assay({"import", log, "-o", log}).status, 2);
  EXPECT_EQ(run_assay({"import", log, "-o", "/dev/full"}).status, 3);
}

TEST(ImportCommand, TextFromALogStaysText) {
  const Scratch scratch;
  const std::string log = replaced(sample("nccl"), "104.9", "\b\xff\"");
  const Finished finished = run_assay({"import", scratch.write("log", log)});
  EXPECT_THAT(finished.err, HasSubstr("\\x08\\xff"));
  EXPECT_TRUE(Json::accept(finished.out));
}

TEST(ImportCommand, TheVerdictCommandsTakeLogs) {
  const Scratch scratch;
  const std::string base = scratch.write("base.log", sample("nccl"));
  const std::string slow =
      scratch.write("slow.log", replaced(sample("nccl"), "20.48   0.05   0.08", "40.96 0.03 0.04"));
  EXPECT_EQ(run_assay({"compare", base, base}).status, 0);
  EXPECT_EQ(run_assay({"compare", base, slow}).status, 1);
  const std::string wrong =
      scratch.write("wrong.log", replaced(sample("nccl"), "12.00      0", "12.00 7"));
  EXPECT_EQ(run_assay({"check", wrong}).status, 1);
  run_assay({"report", base, "-o", scratch.path("report.html")});
  EXPECT_THAT(read_file(scratch.path("report.html")), HasSubstr("all_reduce"));
}

}  // namespace
}  // namespace assay::test
