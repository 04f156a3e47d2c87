#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/judge/finding.h"
#include "tools/assay/import/hints.h"

// Finds the results among the paths that a command is given.
namespace assay {

// A folder stands for the JSON files in it, or without any for its logs, and so does each of its
// subfolders. A file named twice counts once. An order or a saved verdict is left out, with a line
// on standard error. What may hide a result, such as a pipe in a folder, adds a gap to `findings`.
// Throws UsageError for a path that does not exist, or a folder without any result.
std::vector<std::string> result_files(const std::vector<std::string>& arguments,
                                      Findings& findings);

bool named_as_json(const std::filesystem::path& path);
bool named_as_compressed(const std::filesystem::path& path);
ImportHints hints_for(const std::filesystem::path& path);

// Adds the gap, and says it on standard error too, since a list of hosts has no place for it.
void note_unread(const std::string& problem, Findings& findings);

}  // namespace assay
