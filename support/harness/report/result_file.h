#pragma once

#include <filesystem>
#include <functional>

#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/units.h"
#include "support/harness/measure/clock.h"

namespace assay {

// A JSON file that is valid at every moment. It is only ever replaced whole, so a reader that has
// it open keeps the version that it opened. Every method throws WriteError.
class ResultFile {
 public:
  explicit ResultFile(const std::filesystem::path& path,
                      std::function<std::int64_t()> clock = now_ns)
      : path_(link_target(path)), clock_(std::move(clock)) {}

  // After each case. A large file skips some, so that writing takes a tenth of the time at most.
  void extend(const Result& result) {
    if (clock_() >= next_write_ns_) replace(result);
  }

  // For what must not wait, and at the end.
  void replace(const Result& result) {
    constexpr std::size_t kSmall = 128 * kKiB;
    constexpr std::int64_t kPauseOverWrite = 9;
    const std::int64_t start = clock_();
    const std::string text = to_json(result);
    write_file(path_, text);
    const std::int64_t end = clock_();
    next_write_ns_ = text.size() <= kSmall ? 0 : end + kPauseOverWrite * (end - start);
  }

 private:
  std::filesystem::path path_;
  std::function<std::int64_t()> clock_;
  std::int64_t next_write_ns_ = 0;
};

}  // namespace assay
