#pragma once

#include <functional>
#include <string>

#include <gmock/gmock.h>

#include "support/core/results/result.h"
#include "tests/common/process.h"

namespace assay::test {

// For tests that wait for the watchdog. Start-up must fit in it, and is slow under ASan.
#ifdef ASSAY_ASAN
inline constexpr int kShortSeconds = 10;
#else
inline constexpr int kShortSeconds = 3;
#endif
inline std::string short_timeout() { return "--timeout=" + std::to_string(kShortSeconds); }

// Runs a benchmark program as a user would, with its result file in a scratch folder.
class BenchTest : public testing::Test {
 protected:
  BenchTest();

  static Arguments mpirun(int ranks);

  // One rank runs with no launcher. Cases get three iterations unless the flags say otherwise.
  Arguments command(int ranks, const Arguments& flags) const;
  Finished bench(int ranks, const Arguments& flags) const;

  // Under mpirun, one rank for each list of flags, which follow the shared ones.
  Finished bench_apart(const Arguments& shared, const std::vector<Arguments>& own) const;

  // Fails the test unless the run exits 0.
  Result passing(int ranks, const Arguments& flags) const;
  std::vector<std::string> listed(int ranks, const Arguments& flags) const;

  // Throws unless the file is strictly valid JSON.
  Result result() const;

  Scratch scratch;
  Scratch mpi_files;  // Open MPI 4's jobs share one folder, and one that ends may remove it
  std::string file = scratch.path("result.json");
  std::string program = build_path("bin/assay_bench");
  Variables variables;  // keeps MPI on loopback, and hides any GPU
};

std::vector<std::string> row_names(const Result& result);
const Row& row_named(const Result& result, std::string_view part);  // the first that has it
std::size_t occurrences(std::string_view text, std::string_view part);

// Waits for something that another process does. False if it never happens.
bool eventually(const std::function<bool()>& happened);

// The benchmark process with that rank among those that `launch` started; 0 if there is none.
pid_t process_of_rank(const Process& launch, int rank);
void signal_rank(const Process& launch, int rank, int signal);

// NOLINTNEXTLINE(readability-identifier-naming): spelt as GoogleMock's own matchers are
MATCHER_P(ExitsWith, status, "") { return arg.status == status; }

}  // namespace assay::test
