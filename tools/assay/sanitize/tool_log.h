#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/tool_message.h"

namespace assay::sanitize {

// The log of one tool on one rank. What only the supervisor knows is added to it, so that
// `assay triage` comes to the same verdict later.
class ToolLog {
 public:
  ToolLog(const std::filesystem::path& folder, std::string tool, std::optional<int> rank)
      : tool_(std::move(tool)),
        path_(folder / (rank ? fmt::format("{}.rank{}.log", tool_, *rank) : tool_ + ".log")) {}

  const std::string& path() const { return path_; }
  const std::string& tool() const { return tool_; }

  // Stands for the tool until it starts, in case the job is killed first.
  void mark_not_started() const {
    remove();
    note(triage::Stop::unchecked, tool_ + " did not start");
  }

  void remove() const {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  // Both throw WriteError.
  void note(triage::Stop stop, std::string_view evidence) const { note(name_of(stop), evidence); }
  void note(std::string_view key, std::string_view value) const {
    std::ifstream old(path_);
    const bool mid_line = old.seekg(-1, std::ios::end) && old.get() != '\n';
    std::ofstream file(path_, std::ios::app);
    file << fmt::format("{}{} {}{}: {}\n", mid_line ? "\n" : "", triage::kMarker,
                        triage::kNotePrefix, key, value);
    file.close();
    if (!file) throw WriteError(fmt::format("cannot write '{}'", path_));
  }

 private:
  std::string tool_;
  std::string path_;
};

}  // namespace assay::sanitize
