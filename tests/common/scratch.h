#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace assay::test {

// A temporary folder that goes away with the test.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::filesystem::path& folder() const { return folder_; }
  std::string path(std::string_view name) const;
  std::string write(std::string_view name, std::string_view content) const;  // returns the path

 private:
  std::filesystem::path folder_;
};

std::string read_file(const std::filesystem::path& path);

// Paths in the checkout and in the build tree.
std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);

}  // namespace assay::test
