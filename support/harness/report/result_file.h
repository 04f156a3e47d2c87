#pragma once

#include <filesystem>
#include <functional>

#include "support/core/results/result.h"
#include "support/harness/measure/clock.h"

namespace assay {

// A JSON file that is valid at every moment. It is only ever replaced whole, so a reader that has
// it open keeps the version that it opened. Every method throws WriteError.
class ResultFile {
 public:
  explicit ResultFile(const std::filesystem::path& path,
                      std::function<std::int64_t()> clock = now_ns);

  // After each case. A large file skips some, so that writing takes a tenth of the time at most.
  void extend(const Result& result);

  // For what must not wait, and at the end.
  void replace(const Result& result);

 private:
  std::filesystem::path path_;
  std::function<std::int64_t()> clock_;
  std::int64_t next_write_ns_ = 0;
};

}  // namespace assay
