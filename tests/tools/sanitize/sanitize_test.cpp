#include <chrono>
#include <csignal>
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/units.h"
#include "tests/common/process.h"

namespace assay::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// A shell command that reports a race, as the tool would.
std::string race_in(const std::string& kernel) {
  return "echo '========= Error: Race reported between Read access at " + kernel +
         "+0x10' >>\"$LOG\"";
}

std::string cause_of(const json& result) { return result["cause"].dump(); }

class Sanitize : public testing::Test {
 protected:
  Arguments command(const Arguments& flags, const Arguments& program) const {
    return Arguments{build_path("bin/assay"), "sanitize", "--format=json", "--log_dir=" + logs,
                     "--sanitizer=" + source_path("tests/tools/sanitize/stand_in.sh")} +
           flags + Arguments{"--"} + program;
  }

  Arguments script(const Arguments& flags, const std::string& text) const {
    return command(flags, {"sh", "-c", text});
  }

  json result_of(const Arguments& flags, const std::string& text, int status,
                 const Variables& variables = {}) const {
    const Finished finished = run(script(flags, text), variables);
    EXPECT_EQ(finished.status, status) << finished;
    return json::parse(finished.out);
  }

  std::string flags_of(const std::string& tool) const {
    return read_file(logs + "/" + tool + ".log.flags");
  }

  json triage_again() const {
    return json::parse(run_assay({"triage", "--format=json", logs}).out);
  }

  static void await_output(const Process& process) {
    for (int tries = 0; tries < 12000 && process.out().empty(); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  static Variables as_rank(int rank) {
    return {{"SLURM_PROCID", std::to_string(rank)}, {"SLURM_STEP_NUM_TASKS", "2"}};
  }

  Scratch scratch;
  std::string logs = scratch.path("100% logs");
  std::string output = scratch.path("verdict.json");
};

TEST_F(Sanitize, RunsEachToolAndTriagesTheirLogs) {
  const json result =
      result_of({"--tool=all"}, "if [ $TOOL = racecheck ]; then " + race_in("blur") + "; fi", 1);
  EXPECT_EQ(result["kernels"], json({"blur"}));
  EXPECT_EQ(result["cause"], nullptr);
  EXPECT_EQ(result["runs"].size(), 4U);
  EXPECT_THAT(flags_of("memcheck"), HasSubstr("--leak-check full"));
  EXPECT_EQ(triage_again()["findings"], result["findings"]);
}

TEST_F(Sanitize, TheProgramsOutputDecidesNothingAndStaysOutOfTheJson) {
  const Finished finished = run(script(
      {}, "echo '========= ERROR SUMMARY: 3 errors'; echo 'srun: error: n1: task 0: Killed' >&2"));
  EXPECT_EQ(json::parse(finished.out)["verdict"], "clean");
  EXPECT_THAT(finished.err, HasSubstr("3 errors"));
}

TEST_F(Sanitize, PassesArgumentsAsTheyAre) {
  const Arguments arguments{"",         "a b", "$HOME", "*",  "; true", "[1,2]",  "[]",
                            "--tool=x", "--",  "-h",    "++", "triage", "\"q\"\n"};
  std::string expected;
  for (const std::string& argument : arguments) expected += "<" + argument + ">";
  EXPECT_EQ(run(command({"-o", output}, Arguments{"printf", "<%s>"} + arguments)).out, expected);
}

TEST_F(Sanitize, ACommandThatFailsWithNoFindingIsIncomplete) {
  EXPECT_THAT(cause_of(result_of({}, "exit 7", 3)), HasSubstr("status 7"));
  EXPECT_EQ(triage_again()["verdict"], "incomplete");
  EXPECT_THAT(cause_of(result_of({}, "kill -9 $$", 3)),
              AllOf(HasSubstr("killed"), Not(HasSubstr("memory"))));
  EXPECT_THAT(cause_of(result_of({}, "kill -9 $PPID", 3)), HasSubstr("signal 9"));
  EXPECT_EQ(result_of({}, race_in("blur") + "; exit 7", 1)["verdict"], "errors");
}

TEST_F(Sanitize, AnEarlierRunsLogIsNotTakenForThisOnes) {
  result_of({}, "true", 0);
  const Finished finished =
      run_assay({"sanitize", "--log_dir", logs, "--sanitizer=true", "--", "true"});
  EXPECT_EQ(finished.status, 3) << finished;
}

TEST_F(Sanitize, TheTimeLimitEndsEveryProcess) {
  Process process(script({"--tool=all", "--timeout=0.5"}, "(trap '' TERM; sleep 600) & sleep 600"));
  const Finished finished = process.wait(120);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(cause_of(json::parse(finished.out)),
              AllOf(HasSubstr("timed out"), HasSubstr("racecheck did not start")));
  EXPECT_THAT(process.living(), testing::IsEmpty());
}

TEST_F(Sanitize, ASignalStillLeavesAVerdict) {
  Process process(script({"-o", output}, race_in("nvjet_a") + "; echo started; sleep 600"));
  await_output(process);
  kill(process.pid(), SIGTERM);
  EXPECT_EQ(process.wait(120).status, 3);
  const json result = json::parse(read_file(output));
  EXPECT_THAT(cause_of(result), HasSubstr("signal 15"));
  EXPECT_EQ(result["kernels"], json({"nvjet_a"}));
  EXPECT_THAT(process.living(), testing::IsEmpty());
}

TEST_F(Sanitize, TheLogsOfAKilledJobAreIncomplete) {
  Process process(script({"--tool=all", "-o", output}, "echo started; sleep 600"));
  await_output(process);
  kill(process.pid(), SIGKILL);
  process.wait();
  EXPECT_THAT(cause_of(triage_again()), HasSubstr("synccheck did not start"));
}

TEST_F(Sanitize, RecordsPeakMemoryAndTheLimit) {
  const json result = result_of({}, "dd if=/dev/zero of=/dev/null bs=96M count=1", 0,
                                {{"SLURM_MEM_PER_NODE", "200"}});
  EXPECT_GE(result["peak_memory_bytes"], 96 * kMiB);
  EXPECT_EQ(result["memory_limit_bytes"], 200 * kMiB);
}

TEST_F(Sanitize, FitsRacecheckAndLetsTheUserOverrideFlags) {
  result_of({"--tool=racecheck", "--sanitizer_flag=--print-limit=5"}, "true", 0,
            {{"SLURM_CPUS_PER_TASK", "1"}});
  EXPECT_THAT(flags_of("racecheck"),
              AllOf(HasSubstr("--racecheck-num-workers 1"), HasSubstr("--print-limit=5"),
                    Not(HasSubstr("--print-limit 0")), Not(HasSubstr("exclude"))));
}

TEST_F(Sanitize, SkipsLibrariesWithTheFlagThatTheVersionKnows) {
  const Arguments flags{"--tool=all", "--skip_libraries",
                        "--vendor_code=" + scratch.write("mine", "skip acme_ bought in")};
  result_of(flags, "true", 0);
  EXPECT_THAT(flags_of("racecheck"),
              AllOf(HasSubstr("--kernel-name-exclude kns=acme_"), Not(HasSubstr("nvjet_"))));
  EXPECT_THAT(flags_of("memcheck"), HasSubstr("kns=nvjet_"));
  EXPECT_THAT(flags_of("initcheck"), Not(HasSubstr("exclude")));
  result_of(flags, "true", 0, {{"STAND_IN_HELP", "--kernel-regex-exclude"}});
  EXPECT_THAT(flags_of("racecheck"), HasSubstr("--kernel-regex-exclude kns=acme_"));
}

TEST_F(Sanitize, SynccheckAlwaysSkipsNcclAndNothingElse) {
  result_of({"--tool=synccheck"}, "true", 0);
  EXPECT_THAT(flags_of("synccheck"),
              AllOf(HasSubstr("kns=ncclDevKernel_"), Not(HasSubstr("nvjet_"))));
}

TEST_F(Sanitize, SkippedLibrariesMayReadUnwrittenMemory) {
  const std::string read =
      "printf '========= Uninitialized __global__ memory read\\n========= at nvjet_a+0x1\\n' "
      ">>\"$LOG\"";
  EXPECT_EQ(result_of({"--tool=initcheck"}, read, 1)["verdict"], "errors");
  EXPECT_EQ(result_of({"--tool=initcheck", "--skip_libraries"}, read, 0)["verdict"],
            "library_only");
}

TEST_F(Sanitize, BadUsageRunsNothing) {
  const Arguments touch{"touch", scratch.path("ran")};
  for (const auto& [words, cause] : std::vector<std::pair<Arguments, std::string>>{
           {command({"--tool=memchek"}, touch), "memchek"},
           {command({"--timeout=soon"}, touch), "soon"},
           {command({"--sanitizer_flag=--log-file=x"}, touch), "--log-file"},
           {command({"-o", scratch.path("absent/out.json")}, touch), "absent/out.json"},
           {command({}, {"no-such-program"}), "no-such-program"},
           {command({}, {}), "--"},
           {command({"stray"}, touch), "not expected"},
           {Arguments{build_path("bin/assay"), "sanitize"} + touch, "after --"},
           {Arguments{build_path("bin/assay"), "sanitize", "--sanitizer=/absent", "--"} + touch,
            "CUDA toolkit"}}) {
    const Finished finished = run(words);
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_FALSE(fs::exists(touch[1]) || fs::exists(logs)) << cause;
  }
}

TEST_F(Sanitize, RanksGiveOneVerdictEvenOverAnEarlierRunsFiles) {
  for (const auto& [action, status] : {std::pair<std::string, int>{"true", 0}, {race_in("b"), 1}}) {
    Process second(script({"-o", output}, "echo started; sleep 0.5; " + action), as_rank(1));
    await_output(second);
    EXPECT_EQ(run(script({"-o", output}, "true"), as_rank(0)).status, status);
    EXPECT_EQ(second.wait().status, 0);
    EXPECT_EQ(json::parse(read_file(output))["runs"].size(), 2U);
  }
  EXPECT_EQ(json::parse(read_file(output))["findings"][0]["ranks"], json({1}));
}

TEST_F(Sanitize, AFailedRankReportsOnceForThoseThatHang) {
  Process hanging(script({"-o", output}, race_in("nvjet_a") + "; echo started; sleep 600"),
                  as_rank(0));
  await_output(hanging);
  EXPECT_EQ(run(script({"-o", output}, "exit 7"), as_rank(1)).status, 3);
  const std::string report = read_file(output);
  EXPECT_THAT(report, AllOf(HasSubstr("status 7"), HasSubstr("from rank 0"), HasSubstr("nvjet_a")));
  kill(hanging.pid(), SIGTERM);
  hanging.wait(120);
  EXPECT_EQ(read_file(output), report);
}

TEST_F(Sanitize, ARankThatSeesNoOtherReportsForItself) {
  EXPECT_EQ(run(script({"-o", output}, race_in("blur")), as_rank(1)).status, 1);
  EXPECT_FALSE(fs::exists(output));
  EXPECT_THAT(read_file(scratch.path("verdict.rank1.json")), HasSubstr("only rank 1 of 2"));
}

TEST_F(Sanitize, UnderMpirunAFindingOnOneRankDoesNotKillTheOthers) {
  if (!on_path("mpirun")) GTEST_SKIP() << "no mpirun";
  const std::string each = "if [ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 0 ]; then " +
                           race_in("early") + "; else sleep 3; " + race_in("late") + "; fi";
  const Finished finished = run(Arguments{"mpirun", "-n", "3"} + script({}, each),
                                {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                                 {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                                 {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                                 {"OMPI_MCA_orte_execute_quiet", "1"},
                                 {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"}});
  EXPECT_EQ(finished.status, 1) << finished;
  const json result = json::parse(finished.out);
  EXPECT_EQ(result["cause"], nullptr);
  EXPECT_EQ(result["findings"][1]["ranks"], json({1, 2}));
}

TEST_F(Sanitize, SeveralToolsOnAnMpiRankAreRefusedWithTheLoopToUse) {
  const std::string program = scratch.write("app", std::string("\177ELF\0libmpi.so.40\0", 18));
  fs::permissions(program, fs::perms::owner_all);
  const Finished finished = run(command({"--tool=all"}, {program}), as_rank(0));
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("for tool in memcheck racecheck initcheck synccheck"));
}

}  // namespace
}  // namespace assay::test
