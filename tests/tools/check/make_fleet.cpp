// Writes made-up results of 200 cases on 8 GPUs each, for timing check and report at scale.
// One GPU of the first file is hot and slow.

#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tests/tools/sample_results.h"

int main(int argc, char** argv) try {
  const auto count = argc == 3 ? assay::parse_number<int>(argv[2]) : std::nullopt;
  if (!count) throw std::invalid_argument("usage: make_fleet FOLDER COUNT");
  const std::filesystem::path folder = argv[1];
  std::filesystem::create_directories(folder);
  std::mt19937 random(1);
  for (int i = 0; i < *count; ++i) {
    const std::string host = fmt::format("node{:04}", i);
    const assay::Result result = assay::test::full_node(host, random, i == 0 ? 5 : -1);
    assay::write_file(folder / (host + ".json"), assay::to_json(result));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
