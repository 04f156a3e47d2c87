#include <gmock/gmock.h>

#include "tests/common/process.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// A repository whose "benchmark" is a script that reports a time fixed by the commit.
class CompareRevisions : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_path("git") || !on_path("cmake")) GTEST_SKIP() << "needs git and cmake";
    scratch_.write("a repo/bench.in", R"(#!/bin/sh
echo "@TIME@ $1" >>"$ORDER"
for flag; do case $flag in --benchmark_out=*) out=${flag#*=} ;; --bad) exit 2 ;; esac; done
echo '{"benchmarks": [{"name": "a", "real_time": @TIME@}]}' >"$out"
exit @STATUS@
)");
    git({"init"});
    commit("set(TIME 100)");
  }

  void commit(const std::string& settings) const {
    scratch_.write("a repo/CMakeLists.txt",
                   "cmake_minimum_required(VERSION 3.22)\nproject(Tiny NONE)\nset(STATUS 0)\n" +
                       settings +
                       "\nconfigure_file(bench.in bin/assay_bench @ONLY FILE_PERMISSIONS "
                       "OWNER_READ OWNER_WRITE OWNER_EXECUTE)\n");
    git({"add", "."});
    git({"-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "change"});
  }

  std::string git(const Arguments& arguments) const {
    const Finished done = in_repository(Arguments{"git"} + arguments);
    EXPECT_EQ(done.status, 0) << done;
    return done.out;
  }

  Finished helper(const Arguments& arguments) const {
    return in_repository(Arguments{source_path("tools/compare-revisions"), "--work", work(),
                                   "--assay=" + build_path("bin/assay")} +
                         arguments);
  }

  std::string work() const { return scratch_.path("work"); }
  std::string order() const { return read_file(scratch_.path("order")); }

 private:
  // Without what a git hook that runs the tests would pass down.
  Finished in_repository(const Arguments& command) const {
    return run(Arguments{"env", "-u", "GIT_DIR", "-u", "GIT_INDEX_FILE", "-u", "GIT_WORK_TREE",
                         "-C", scratch_.path("a repo")} +
                   command,
               {{"ORDER", scratch_.path("order")}, {"GIT_CONFIG_GLOBAL", "/dev/null"}});
  }

  Scratch scratch_;
};

TEST_F(CompareRevisions, AlternatesAndCatchesTheCommitThatRegressed) {
  commit("set(TIME 120)");
  const Finished done = helper({"--launches=3", "--", "two words"});
  EXPECT_EQ(done.status, 1) << done;
  EXPECT_THAT(done.out, AllOf(HasSubstr("+20.0%"), HasSubstr("3 base, 3 new")));
  EXPECT_EQ(order(),
            "100 two words\n120 two words\n120 two words\n100 two words\n100 two words\n"
            "120 two words\n");
  EXPECT_EQ(git({"status", "--porcelain"}), "");
  EXPECT_EQ(helper({"--launches=1", "--threshold=30%"}).status, 0);
  EXPECT_EQ(helper({"--launches=1", "HEAD", "HEAD~1"}).status, 0);
}

TEST_F(CompareRevisions, ABrokenBuildOrLaunchNeverPasses) {
  commit("set(TIME 100)\nset(STATUS 139)");
  EXPECT_EQ(helper({"--launches=1"}).status, 3);
  commit("message(FATAL_ERROR typo)");
  const Finished done = helper({});
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.err, AllOf(HasSubstr("typo"), HasSubstr("did not build")));
}

TEST_F(CompareRevisions, LeadsABisectPastARevisionThatDoesNotBuild) {
  for (const char* settings : {"set(TIME 101)", "set(TIME 102)", "message(FATAL_ERROR typo)",
                               "set(TIME 103)", "set(TIME 130)", "set(TIME 131)"}) {
    commit(settings);
  }
  const std::string culprit = git({"rev-parse", "HEAD~1"}).substr(0, 40);
  git({"bisect", "start", "--term-old=fast", "--term-new=slow", "HEAD", "HEAD~6"});
  EXPECT_EQ(helper({"--launches=1"}).status, 125);
  EXPECT_EQ(helper({"--threshold=lots", "HEAD~1", "HEAD~1"}).status, 255);
  EXPECT_THAT(git({"bisect", "run", source_path("tools/compare-revisions"), "--launches=1",
                   "--work=" + work(), "--assay=" + build_path("bin/assay")}),
              HasSubstr(culprit + " is the first slow commit"));
}

TEST_F(CompareRevisions, BadUsageIsExitTwo) {
  for (const Arguments& arguments : std::vector<Arguments>{{"nonesuch"},
                                                           {"--launches=0", "HEAD"},
                                                           {"--sizes=8", "HEAD"},
                                                           {"--threshold=lots", "HEAD"},
                                                           {"HEAD", "-o"},
                                                           {"--target=nonesuch", "HEAD"},
                                                           {"--target=a>b", "HEAD"},
                                                           {"HEAD", "--", "--bad"}}) {
    const Finished done = helper(arguments);
    EXPECT_EQ(done.status, 2) << done;
  }
}

}  // namespace
}  // namespace assay::test
