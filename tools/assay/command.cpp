#include "tools/assay/command.h"

#include <filesystem>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "support/core/files.h"

namespace assay {

void Output::add_flags(CLI::App& app, const std::vector<std::string>& formats) {
  app.add_option("--format", format, "Output format")
      ->check(CLI::IsMember(formats))
      ->capture_default_str();
  app.add_option("-o,--output", path, "Write to FILE instead of standard output")
      ->type_name("FILE");
}

void Output::require_usable(const std::vector<std::string>& inputs) const {
  if (path.empty()) return;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) &&
        std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, path, ignored)) {
      throw UsageError(fmt::format("the output '{}' is also an input", path));
    }
  }
  require_writable(path);
}

void Output::write(std::string_view content) const {
  if (path.empty()) {
    write_all(STDOUT_FILENO, content, "standard output");
  } else {
    write_file(path, content);
  }
}

}  // namespace assay
