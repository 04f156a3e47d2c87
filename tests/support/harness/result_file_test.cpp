#include "support/harness/report/result_file.h"

#include <fstream>

#include <gmock/gmock.h>

#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/results/result_reader.h"
#include "tests/common/scratch.h"

namespace assay::test {
namespace {

void add_case(Result& result, int number) {
  const std::string name = "case/" + std::to_string(number);
  if (number % 7 == 0) {
    result.failures.push_back({name, 0, "a reason", Failure::Kind::error});
  } else if (number % 5 == 0) {
    result.unavailable.push_back({name, std::string(300, 'x')});
  } else {
    result.rows.push_back({.run_name = name,
                           .time_ns = 1.5,
                           .details = {{"text", std::string(600, 'y')}},
                           .description = Description{}});
  }
}

std::uint64_t bytes_written_by_this_process() {
  std::ifstream counts("/proc/self/io");
  std::string word;
  while (counts >> word && word != "wchar:") continue;
  std::uint64_t bytes = 0;
  counts >> bytes;
  return bytes;
}

// As two hosts do that share a folder and, by chance, a process id.
TEST(ResultFile, IsNotDisturbedByAnotherBeingWrittenBesideIt) {
  const Scratch scratch;
  write_file_with(scratch.path("other.json"), [&](int descriptor) {
    ResultFile(scratch.path("result.json")).replace({});
    write_all(descriptor, "other", "other.json");
  });
  EXPECT_EQ(read_file(scratch.path("result.json")), to_json(Result{}));
  EXPECT_EQ(read_file(scratch.path("other.json")), "other");
}

TEST(ResultFile, HoldsEveryCaseAfterEachAdditionAndLeavesNothingBehind) {
  const Scratch scratch;
  const std::string path = scratch.path("result.json");
  Result result;
  {
    ResultFile file(path);
    for (int number = 0; number < 700; ++number) {
      add_case(result, number);
      file.extend(result);
      if (number % 9 == 0 || number > 690) {
        ASSERT_EQ(to_json(read_result(path)), to_json(result)) << number;
      }
    }
    result.complete = true;
    file.replace(result);
  }
  EXPECT_EQ(read_file(path), to_json(result));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.folder()), {}), 1);
}

TEST(ResultFile, WritesBytesInProportionToItsSize) {
  const Scratch scratch;
  ResultFile file(scratch.path("result.json"));
  Result result;
  const std::uint64_t before = bytes_written_by_this_process();
  if (before == 0 && !std::filesystem::exists("/proc/self/io"))
    GTEST_SKIP() << "this kernel does not count writes";
  for (int number = 0; number < 10'000; ++number) {
    add_case(result, number);
    file.extend(result);
  }
  // Rewriting it each time would be 5,000 times its size.
  EXPECT_LT(bytes_written_by_this_process() - before, 30 * to_json(result).size());
}

}  // namespace
}  // namespace assay::test
