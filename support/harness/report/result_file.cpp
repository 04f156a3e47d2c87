#include "support/harness/report/result_file.h"

#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/units.h"

namespace assay {

ResultFile::ResultFile(const std::filesystem::path& path, std::function<std::int64_t()> clock)
    : path_(link_target(path)), clock_(std::move(clock)) {}

void ResultFile::extend(const Result& result) {
  if (clock_() >= next_write_ns_) replace(result);
}

void ResultFile::replace(const Result& result) {
  constexpr std::size_t kSmall = 128 * kKiB;
  constexpr std::int64_t kPauseOverWrite = 9;
  const std::int64_t start = clock_();
  const std::string text = to_json(result);
  write_file(path_, text);
  const std::int64_t end = clock_();
  next_write_ns_ = text.size() <= kSmall ? 0 : end + kPauseOverWrite * (end - start);
}

}  // namespace assay
