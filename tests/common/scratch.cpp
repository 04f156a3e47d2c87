#include "tests/common/scratch.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/core/files.h"

namespace assay::test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "assay-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Scratch::path(std::string_view name) const { return folder_ / name; }

std::string Scratch::write(std::string_view name, std::string_view content) const {
  fs::create_directories((folder_ / name).parent_path());
  write_file(folder_ / name, content);
  return path(name);
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::string source_path(std::string_view relative) { return fs::path(ASSAY_SOURCE_DIR) / relative; }

std::string build_path(std::string_view relative) {
  // From the test program's own place where it has one, so that a build tree can be moved.
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return (folder.filename() == "tests" ? folder.parent_path() : ASSAY_BINARY_DIR) / relative;
}

}  // namespace assay::test
