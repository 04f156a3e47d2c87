#include <filesystem>

#include "support/core/text.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Readme : public BenchTest {};

std::vector<std::string> shell_lines(const std::string& markdown) {
  std::vector<std::string> lines;
  bool inside = false;
  for (const std::string_view line : split(markdown, '\n')) {
    if (line.starts_with("```")) {
      inside = line == "```sh";
    } else if (inside) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

// tools/test is what runs this, and tools/run has a test of its own.
TEST_F(Readme, ItsCommandsWorkAsTyped) {
  std::filesystem::create_directory_symlink(build_path(""), scratch.path("build"));
  variables["OMPI_MCA_rmaps_base_oversubscribe"] = "1";
  int commands = 0;
  for (const std::string& line : shell_lines(read_file(source_path("README.md")))) {
    if (line.starts_with("tools/")) continue;
    const Finished finished = run({"env", "-C", scratch.folder(), "bash", "-c", line}, variables);
    // A busy machine may really be slower the second time.
    const bool slower = line.find(" compare ") != std::string::npos &&
                        finished.out.find(" regression") != std::string::npos;
    EXPECT_THAT(finished, ExitsWith(slower ? 1 : 0)) << line;
    ++commands;
  }
  EXPECT_GE(commands, 5);
}

TEST_F(Readme, ToolsRunMeasuresTheHostOnTwoRanksAndSaysWhereTheResultIs) {
  variables["ASSAY_BUILD_DIR"] = build_path("");
  variables["BENCHMARK_OUT"] = file;
  const Finished finished =
      run({source_path("tools/run"), "--sizes=64K", "--benchmark_min_time=3x"}, variables);
  EXPECT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out, HasSubstr(" is unavailable: "));
  EXPECT_THAT(finished.err, HasSubstr("the result is in " + file));
  EXPECT_THAT(result().ranks, SizeIs(2));
  EXPECT_THAT(row_names(result()),
              IsSupersetOf({StartsWith("stream/dot/host"), StartsWith("gemm/nn/host"),
                            StartsWith("mpi/allgather/host")}));
}

}  // namespace
}  // namespace assay::test
