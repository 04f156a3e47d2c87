#include <gmock/gmock.h>

#include "tests/common/process.h"
#include "tests/common/scratch.h"
#include "tests/tools/triage/logs.h"
#include "tools/assay/triage/finding.h"

namespace assay::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using triage::Stop;

TEST(Completeness, OnlyASummaryMakesARunClean) {
  EXPECT_EQ(verdict_of(banner() + summary(0)), "clean");
  EXPECT_EQ(verdict_of(race_summary(0)), "clean");
  for (const std::string& log :
       {banner(), banner() + vendor_race(), banner() + summary(0) + banner(),
        banner() + banner() + summary(0), banner() + summary(0) + vendor_race(),
        banner() + marked({"LEAK SUMMARY: 0 bytes leaked in 0 allocations"})}) {
    EXPECT_EQ(verdict_of(log), "incomplete") << log;
    EXPECT_THAT(outcome_of(log).cause(), HasSubstr("no summary line"));
  }
}

TEST(Completeness, ALogCutAtAnyByteNeverPasses) {
  const std::string log = banner() + vendor_race() + race_summary(1);
  for (std::size_t length = banner().size(); length < log.size() - 1; ++length) {
    EXPECT_NE(outcome_of(log.substr(0, length)).exit_code(false), ExitCode::passed) << length;
  }
}

TEST(Completeness, NamesTheRanksWithoutASummary) {
  const auto outcome = outcome_of(labelled("0: ", banner() + summary(0) + summary(0)) +
                                  labelled("1: ", banner()) + labelled("2: ", banner()));
  EXPECT_THAT(outcome.cause(), HasSubstr("no summary line from ranks 1-2"));
}

TEST(Completeness, AnEchoedCommandShowsThatTheLastRankIsMissing) {
  const std::string ranks =
      labelled("0: ", banner() + summary(0)) + labelled("1: ", banner() + summary(0));
  const Scratch scratch;
  for (const auto& [tasks, status] : {std::pair{2, 0}, {3, 3}}) {
    const std::string command = "+ srun -l -n " + std::to_string(tasks) + " compute-sanitizer a\n";
    EXPECT_EQ(run_assay({"triage", scratch.write("log", command + ranks)}).status, status);
  }
}

TEST(Completeness, GivesTheCauseThatTheLogShows) {
  for (const auto& [line, stop] : std::vector<std::pair<std::string, Stop>>{
           {"slurmstepd: error: Detected 2 oom-kill event(s) in step 7.0", Stop::out_of_memory},
           {"error: Detected 1 oom_kill event in StepId=7.batch.", Stop::out_of_memory},
           {"slurmstepd-n1: error: Job 7 exceeded memory limit (9 > 8)", Stop::out_of_memory},
           {"error: *** JOB 7 ON n1 CANCELLED AT 10:00 DUE TO TIME LIMIT ***", Stop::timed_out},
           {"n1 kernel: Out of memory: Killed process 4242 (app)", Stop::out_of_memory},
           {"=>> PBS: job killed: walltime 61 exceeded limit 60", Stop::timed_out},
           {"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 1 DUE TO PREEMPTION ***",
            Stop::killed},
           {"slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 10:00 ***", Stop::cancelled},
           {"srun: error: n1: tasks 0-3: Killed", Stop::killed},
           {"srun: error: n1: task 0: Segmentation fault (core dumped)", Stop::crashed},
           {"srun: error: n1: task 0: Exited with exit code 2", Stop::failed},
           {"mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 9 (Killed).",
            Stop::killed},
           {"/var/spool/job: line 12:  4242 Killed      compute-sanitizer ./app", Stop::killed},
           {"Killed", Stop::killed},
           {"STATUS=137", Stop::killed}}) {
    for (const std::string& earlier : {banner(), banner() + summary(0), std::string()}) {
      const auto outcome = outcome_of(earlier + labelled("[2026-01-02T03:04:05.678] ", line));
      EXPECT_EQ(name_of(outcome.verdict()), "incomplete") << earlier << line;
      EXPECT_EQ(outcome.causes.at(0).stop, stop) << line;
      EXPECT_THAT(outcome.cause(), HasSubstr(line));
    }
  }
}

TEST(Completeness, AKillIsNotCalledAMemoryLimit) {
  const auto outcome = outcome_of(banner() + "allocating memory\nKilled\nexit code: 137\n");
  EXPECT_THAT(lower_case(render_text(outcome) + outcome.cause()), Not(HasSubstr("memory")));
}

TEST(Completeness, TheToolsOwnTroubleIsNeverClean) {
  for (const auto& [line, stop] : std::vector<std::pair<std::string, Stop>>{
           {"Error: Device not supported. Please refer to the manual", Stop::not_attached},
           {"Error: Target application terminated before first instrumented API call",
            Stop::not_attached},
           {"Internal Sanitizer Error: The Sanitizer didn't track the launch", Stop::unchecked},
           {"Warning: Maximum number of hazards reached.", Stop::unchecked},
           {"Error: Something that a later version says", Stop::unchecked},
           {"Error: process didn't terminate successfully", Stop::crashed}}) {
    for (const std::size_t errors : {0, 1}) {
      const auto outcome =
          outcome_of(banner() + marked({line}) + backtrace("solver") + summary(errors));
      EXPECT_EQ(name_of(outcome.verdict()), "incomplete") << line;
      EXPECT_EQ(outcome.causes.at(0).stop, stop) << line;
    }
  }
  EXPECT_EQ(verdict_of(banner() + marked({"Target application returned an error"}) + summary(0)),
            "incomplete");
}

TEST(Completeness, ErrorsThatWereNotPrintedMayBeTheUsers) {
  const std::string start = banner() + api_error("libnccl.so.2");
  EXPECT_EQ(verdict_of(start + summary(1)), "library_only");
  EXPECT_EQ(verdict_of(start + summary(5)), "incomplete");
  EXPECT_THAT(outcome_of(start + summary(5) +
                         marked({"ERROR SUMMARY: 4 errors were not printed. Use --print-limit"}))
                  .cause(),
              HasSubstr("--print-limit"));
  EXPECT_EQ(verdict_of(banner() + vendor_race() +
                       marked({"RACECHECK SUMMARY: 1 hazard displayed (9 errors, 0 warnings)"})),
            "incomplete");
  EXPECT_EQ(verdict_of(banner() + summary(3)), "errors");
  EXPECT_EQ(verdict_of(marked({"LEAK SUMMARY: 8 bytes leaked in 1 allocations"}) + summary(0)),
            "errors");
}

TEST(Completeness, TheProgramsOwnOutputDecidesNothing) {
  const std::string chatter =
      "Killed\nKilled 3 particles\nout of memory, using a smaller batch\nERROR SUMMARY: 5 errors\n"
      "error: time limit\nSTATUS=137\nInvalid __global__ write of size 4\nFAILED\n"
      "========= Results =========\n========= Invalid __global__ test =========\n"
      "========= Phase 2\n========= at last\n========== ERROR SUMMARY: 2 errors\n"
      "=============== Error: none\n==42== ERROR SUMMARY: 9 errors from 1 contexts\n";
  EXPECT_EQ(verdict_of(banner() + chatter + summary(0)), "clean");
  EXPECT_EQ(verdict_of(banner() + chatter + vendor_race() + race_summary(1)), "library_only");
  EXPECT_EQ(verdict_of(banner() + "PASS\nERROR SUMMARY: 0 errors\n"), "incomplete");
}

TEST(Completeness, AnErrorExitCodeAfterLibraryReportsIsNoFailure) {
  EXPECT_EQ(verdict_of(banner() + vendor_race() + race_summary(1) +
                       "srun: error: n1: task 0: Exited with exit code 1\n"),
            "library_only");
}

TEST(Completeness, ErrorsOutrankAKillAndKeepItsCause) {
  const auto outcome = outcome_of(banner() + race("blur()") + "srun: error: n1: task 0: Killed\n");
  EXPECT_EQ(outcome.exit_code(false), ExitCode::bad_verdict);
  EXPECT_THAT(outcome.cause(), HasSubstr("Killed"));
}

}  // namespace
}  // namespace assay::test
