#include "support/harness/report/result_file.h"

#include <fstream>

#include <gmock/gmock.h>

#include "support/core/files.h"
#include "support/core/results/result_json.h"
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

// On a clock by which every write takes 10 ns.
class GrowingFile : public testing::Test {
 protected:
  void add(int cases) {
    for (int i = 0; i < cases; ++i) add_case(result, number++);
    file.extend(result);
  }

  Scratch scratch;
  std::string path = scratch.path("result.json");
  std::int64_t now = 0;
  ResultFile file{path, [this] { return now += 10; }};
  Result result;
  int number = 0;
};

TEST_F(GrowingFile, HoldsEveryCaseWhileSmallAndThenWaitsInProportionToAWrite) {
  for (int i = 0; i < 10; ++i) {
    add(1);
    ASSERT_EQ(read_file(path), to_json(result));
  }
  add(300);
  const std::string large = to_json(result);
  add(1);
  EXPECT_EQ(read_file(path), large);
  now += 90;
  add(1);
  EXPECT_EQ(read_file(path), to_json(result));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch.folder()), {}), 1);
}

TEST_F(GrowingFile, ASlowReaderKeepsTheVersionThatItOpened) {
  add(300);
  const std::string opened = read_file(path);
  std::ifstream reader(path);
  for (int i = 0; i < 4; ++i) {
    now += 1000;
    add(1);
  }
  EXPECT_EQ(std::string(std::istreambuf_iterator(reader), {}), opened);
  EXPECT_NE(read_file(path), opened);
}

}  // namespace
}  // namespace assay::test
