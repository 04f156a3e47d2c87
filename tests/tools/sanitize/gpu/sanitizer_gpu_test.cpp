#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/text.h"
#include "tests/common/gpu.h"
#include "tests/common/process.h"

namespace assay::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class RealSanitizer : public testing::Test {
 protected:
  void SetUp() override {
    ASSAY_REQUIRE_GPU();
    if (!on_path("compute-sanitizer")) GTEST_SKIP() << "compute-sanitizer is not on PATH";
  }

  // The logs are the only way to tell why a test failed.
  void TearDown() override {
    if (!HasFailure()) return;
    for (const auto& file : std::filesystem::directory_iterator(scratch_.folder())) {
      std::cout << "--- " << file.path() << "\n" << read_file(file).substr(0, 3000) << "\n";
    }
  }

  Arguments command(const Arguments& flags, const Arguments& program) const {
    return Arguments{build_path("bin/assay"),
                     "sanitize",
                     "--format=json",
                     "--timeout=5m",
                     "--log_dir",
                     scratch_.folder(),
                     "-o",
                     scratch_.path("verdict.json")} +
           flags + Arguments{"--"} + program;
  }

  json result_of(const Finished& finished, int status) const {
    EXPECT_EQ(finished.status, status) << finished;
    return json::parse(read_file(scratch_.path("verdict.json")));
  }

  json sanitize(const Arguments& flags, const Arguments& program, int status) const {
    return result_of(run(command(flags, program)), status);
  }

  static Arguments planted(const std::string& fault) {
    return {build_path("tests/planted_faults"), fault};
  }

  void expect_finding(const Arguments& flags, const std::string& fault, const std::string& kind,
                      const std::string& kernel) const {
    const json result = sanitize(flags, planted(fault), 1);
    EXPECT_EQ(result["verdict"], "errors");
    const json& first = result["findings"].at(0);
    EXPECT_EQ(first["kind"], kind);
    EXPECT_EQ(first["kernel"], kernel);
    EXPECT_EQ(first["origin"], "user");
    EXPECT_THAT(first["place"].dump(), HasSubstr("planted_faults.cu:"));
  }

 private:
  Scratch scratch_;
};

TEST_F(RealSanitizer, ACorrectProgramIsCleanUnderEveryTool) {
  const json result = sanitize({"--tool=all"}, planted("none"), 0);
  EXPECT_EQ(result["verdict"], "clean");
  EXPECT_EQ(result["runs"].size(), 4U);
  EXPECT_GT(result["peak_memory_bytes"], 0);
}

TEST_F(RealSanitizer, FindsARace) {
  expect_finding({"--tool=racecheck"}, "race", "race", "reverse");
}

TEST_F(RealSanitizer, FindsARaceWhileSkippingLibraries) {
  expect_finding({"--tool=racecheck", "--skip_libraries"}, "race", "race", "reverse");
}

TEST_F(RealSanitizer, FindsAWriteOutOfBounds) {
  expect_finding({"--tool=memcheck"}, "out_of_bounds", "invalid_access", "write_past_end");
}

TEST_F(RealSanitizer, FindsAnUninitialisedRead) {
  expect_finding({"--tool=initcheck"}, "uninitialised", "uninitialized", "read_unwritten");
}

TEST_F(RealSanitizer, FindsALeak) {
  const json result = sanitize({"--tool=memcheck"}, planted("leak"), 1);
  EXPECT_TRUE(
      std::any_of(result["findings"].begin(), result["findings"].end(), [](const json& finding) {
        return finding["kind"] == "leak" && finding["origin"] == "user" &&
               finding["leaked_bytes"] == 512;
      }));
}

TEST_F(RealSanitizer, ALoneGemmIsLibraryOnlyAndStillRunsWithLibrariesSkipped) {
  const Arguments gemm{build_path("tests/lone_gemm")};
  EXPECT_NE(sanitize({"--tool=all", "--skip_libraries"}, gemm, 0)["verdict"], "incomplete");
  const json result = sanitize({"--tool=racecheck"}, gemm, 0);
  // Before Hopper, racecheck has nothing to say about cuBLAS's kernel.
  EXPECT_EQ(result["verdict"], result["findings"].empty() ? "clean" : "library_only");
}

TEST_F(RealSanitizer, ARunKilledHalfWayIsIncomplete) {
  Process process(command({"--tool=racecheck"}, planted("stall")));
  for (int tries = 0; tries < 1200 && !process.out().ends_with('\n'); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  const auto program = parse_number<pid_t>(trim(process.out()));
  ASSERT_TRUE(program) << process.wait();
  kill(*program, SIGKILL);
  EXPECT_EQ(result_of(process.wait(), 3)["verdict"], "incomplete");
}

TEST_F(RealSanitizer, AProgramThatNeverCallsCudaIsIncomplete) {
  EXPECT_THAT(sanitize({}, {"true"}, 3)["cause"].dump(), HasSubstr("not attached"));
}

}  // namespace
}  // namespace assay::test
