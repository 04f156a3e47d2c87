#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// A JSON file that is valid at every moment, at a cost linear in its size. A small one is simply
// replaced. A large one has a hidden twin: new entries go into blank room in the twin, and then
// the two change places. Every method throws WriteError.
class ResultFile {
 public:
  explicit ResultFile(const std::filesystem::path& path);
  ~ResultFile();
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;

  // For a result that has only gained rows, failures and unavailable cases since the last call.
  void extend(const Result& result);

  // For any other change, and at the end.
  void replace(const Result& result);

 private:
  struct Patch {
    std::size_t offset;
    std::string text;
  };
  struct List {
    std::size_t entries = 0;
    std::size_t end = 0;    // of its text
    std::size_t limit = 0;  // of its room
  };

  void lay_out(const Result& result);
  bool change_places() const;
  void drop_twin();

  std::filesystem::path path_;
  std::filesystem::path twin_;
  bool has_twin_ = false;
  bool can_have_twin_ = true;
  std::array<List, 3> lists_;  // failures, unavailable, rows
  std::vector<Patch> twin_lacks_;
};

}  // namespace assay
