// How the commands find, read and write their files.

#include <filesystem>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/sample_results.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

class Inputs : public Test {
 protected:
  std::string write(const std::string& name, const std::string& content) const {
    fs::create_directories(fs::path(scratch.path(name)).parent_path());
    return scratch.write(name, content);
  }

  std::string write_node(const std::string& name, const std::string& host, double second_gpu = 100,
                         const std::string& date = "2020-01-01") const {
    Result result = node(host, {100, second_gpu});
    result.context.facts["date"] = date;
    return write(name, to_json(result));
  }

  // In the scratch folder, where `assay` is "$0".
  Finished shell(const std::string& script) const {
    return run({"sh", "-c", "cd \"$1\" && " + script, build_path("bin/assay"), scratch.folder()});
  }

  Scratch scratch;
  std::string fleet = scratch.path("fleet");
  std::string first = write_node("fleet/a.json", "a");
};

TEST_F(Inputs, SubfoldersAreReadOnceHoweverTheyAreLinked) {
  const std::string slow = write_node("fleet/rack2/row1/b.json", "b", 60);
  write_node("fleet/.old/c.json", "c", 60);
  const Finished alone = run_assay({"check", fleet});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.out, HasSubstr("2 nodes"));
  fs::create_directory_symlink(fleet, fleet + "/rack2/up");
  fs::create_hard_link(slow, fleet + "/rack2/row1/copy.json");
  EXPECT_EQ(run_assay({"check", fleet}).out, alone.out);
}

TEST_F(Inputs, WhatMayBeANodesResultIsNamedAndDoesNotPass) {
  for (const auto& [name, content] :
       std::map<std::string, std::string>{{"b.json", ""},
                                          {"c.json", "{}"},
                                          {"d.json", "srun: error"},
                                          {"e.json", R"({"error": "timed out"})"},
                                          {"f.json.gz", "\x1f\x8b"},
                                          {"sub/g.JSON.zst", "\x28\xb5"}}) {
    const std::string file = write("fleet/" + name, content);
    for (const Arguments& command : {Arguments{"check", fleet},
                                     {"check", fleet, "--latest"},
                                     {"check", first, file},
                                     {"check", first, "--baseline", fleet},
                                     {"report", fleet, "-o", scratch.path("page.html")},
                                     {"compare", first, fleet}}) {
      const Finished finished = run_assay(command);
      EXPECT_EQ(finished.status, 3) << finished;
      EXPECT_THAT(finished.out, HasSubstr(name));
    }
    EXPECT_EQ(run_assay({"check", file}).status, 2);
    fs::remove(file);
  }
  EXPECT_EQ(run_assay({"check", first, fleet + "/typo.json"}).status, 2);
}

TEST_F(Inputs, TheRestAreJudgedBesideAPipeAndACompressedFile) {
  write_node("fleet/b.json", "b", 60);
  write("fleet/c.json.gz", "\x1f\x8b");
  ASSERT_EQ(mkfifo((fleet + "/d.json").c_str(), 0600), 0);
  const Finished finished = run_assay({"check", fleet});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, AllOf(HasSubstr("gunzip"), HasSubstr("d.json': it is no regular")));
}

TEST_F(Inputs, AnArchiveALinkToNothingOrAPipeInAListDoesNotPass) {
  for (const std::string make :
       {"touch fleet/b.tar.gz", "ln -s /absent fleet/b", "mkfifo fleet/b.json"}) {
    const Finished finished =
        shell("rm -f fleet/b*; " + make + R"(; "$0" check fleet fleet/*.json)");
    EXPECT_EQ(finished.status, 3) << finished;
  }
}

TEST_F(Inputs, AnOrderOrASavedVerdictIsNamedAndChangesNothing) {
  write("fleet/order.json", R"({"hosts": "a"})");
  for (const char* script : {R"("$0" check fleet --format=json >fleet/verdict.json)",
                             R"("$0" check fleet --format=json -o fleet/verdict.json)",
                             R"("$0" check fleet/*.json)", R"("$0" compare fleet fleet)"}) {
    const Finished finished = shell(script);
    EXPECT_EQ(finished.status, 0) << finished;
    EXPECT_THAT(finished.err, HasSubstr("left out 'fleet/order.json' and 1 other file"));
  }
}

TEST_F(Inputs, AHistoryWithAnUnreadableResultIsIncomplete) {
  for (const char day : {'2', '3', '4', '5', '6'})
    write_node(std::string("fleet/2020/") + day + ".json", "a", 100,
               std::string("2020-01-0") + day);
  EXPECT_EQ(run_assay({"history", fleet}).status, 0);
  write("fleet/2020/7.json", "");
  EXPECT_EQ(run_assay({"history", fleet}).status, 3);
}

TEST_F(Inputs, AScriptsStubIsAsLateAsItsFile) {
  write("fleet/stub.json", R"({"assay": {"stopped": "the run did not start",
      "ranks": [{"rank": 0, "host": "a"}]}, "benchmarks": []})");
  const Finished finished = run_assay({"check", fleet, "--latest"});
  EXPECT_EQ(finished.status, 3) << finished;
  write_node("fleet/later.json", "a", 100, "2200-01-01");
  EXPECT_EQ(run_assay({"check", fleet, "--latest"}).status, 0);
}

TEST_F(Inputs, AnOutputNeverReplacesAnInputOrALog) {
  const std::string before = read_file(first);
  for (const char* script : {R"("$0" check - -o fleet/a.json <fleet/a.json)",
                             R"("$0" report /dev/fd/3 -o fleet/a.json 3<fleet/a.json)",
                             R"("$0" compare - - -o fleet/a.json <fleet/a.json)",
                             R"("$0" check fleet -o /dev/stdout >>fleet/a.json)"}) {
    EXPECT_EQ(shell(script).status, 2) << script;
    EXPECT_EQ(read_file(first), before);
  }
  shell(R"({ echo first; "$0" check fleet -o /dev/stdout; echo last; } >log)");
  EXPECT_EQ(read_file(scratch.path("log")), "first\n" + run_assay({"check", fleet}).out + "last\n");
}

TEST_F(Inputs, LaunchesOfTwoSidesAreNotRankedAsSettings) {
  for (const std::string ending : {"/1.json", "/2.json", "-1.json", "-2.json"}) {
    write("before" + ending, to_json(launch({{kTriad, 1e6}})));
    write("after" + ending, to_json(launch({{kTriad, 2e6}})));
  }
  for (const char* sides :
       {"before/*.json after/*.json", "before/1.json after/*", "before-* after-*"}) {
    const Finished finished = shell(R"("$0" compare )" + std::string(sides));
    EXPECT_EQ(finished.status, 2) << finished;
    EXPECT_THAT(finished.err, HasSubstr("Give each side as a folder"));
  }
  EXPECT_EQ(shell(R"("$0" compare before after)").status, 1);
  EXPECT_EQ(shell(R"("$0" compare a=before/1.json b=before/2.json c=after/1.json)").status, 0);
  EXPECT_EQ(shell(R"(mv after before/ && "$0" compare before before/after)").status, 1);
}

TEST_F(Inputs, FilesThatDifferInAVariableAreRankedWithoutLabels) {
  for (const std::string name : {"auto", "sweep/nccl-ring", "sweep/nccl-tree", "sweep/default"}) {
    Result result = launch({{kTriad, 1e6}});
    result.environment["NCCL_ALGO"] = name;
    write(name + ".json", to_json(result));
  }
  EXPECT_EQ(shell(R"("$0" compare auto.json sweep/*)").status, 0);
  EXPECT_EQ(shell(R"("$0" compare sweep/*)").status, 0);
}

}  // namespace
}  // namespace assay::test
