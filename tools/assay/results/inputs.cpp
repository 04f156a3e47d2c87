#include "tools/assay/results/inputs.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include <fmt/chrono.h>
#include <sys/stat.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "support/core/results/result_reader.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/import/import_log.h"
#include "tools/assay/results/search.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool starts_as_json(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return trim(text).starts_with('{');
}

// A pipe cannot be read twice, so it is held whole while its kind is told.
Result read_pipe(const std::string& file) {
  try {
    const std::string text = read_json_text(file);
    return starts_as_json(text) ? parse_result(text)
                                : import_log(LineReader::from_text(text, file));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read '{}': {}", file, error.what()));
  }
}

Result read_result_or_log(const std::string& file) {
  if (file == "-" || is_stream(file)) return read_pipe(file == "-" ? "/dev/stdin" : file);
  if (named_as_json(file)) return read_result(file);
  if (named_as_compressed(file))
    throw UsageError(
        fmt::format("cannot read '{}': it is compressed; unpack it, as with gunzip", file));
  std::string head(4096, ' ');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return starts_as_json(head) ? read_result(file) : import_log(file, hints_for(file));
}

// Only `assay import` has the flags that its warnings advise.
void point_to_import(std::vector<std::string>& warnings) {
  for (std::string& warning : warnings) {
    const auto advice = warning.find("; give ");
    if (advice != std::string::npos)
      warning.replace(advice, std::string::npos, "; 'assay import' has a flag for it");
  }
}

// A script's stub for a node that never started has no date, but was written at the time.
void date_stub(const std::string& file, Result& result) {
  struct stat status{};
  if (result.complete || !result.rows.empty() || stat(file.c_str(), &status) != 0) return;
  result.context.facts.emplace("date", fmt::format("{:%FT%T}+00:00", fmt::gmtime(status.st_mtime)));
}

Result load(const std::string& file) {
  Result result = read_result_or_log(file);
  date_stub(file, result);
  if (result.context.facts.contains("imported_from")) point_to_import(result.warnings);
  std::erase_if(result.rows, [&](const Row& row) {
    const auto wrong = row.counters.find("wrong");
    if (row.statistic.empty() && result.ranks.empty()) return false;  // not our counter
    if (wrong == row.counters.end() || wrong->second == 0) return false;
    if (row.aggregate.empty()) {
      result.failures.push_back(
          {row.run_name, std::nullopt, fmt::format("{} wrong elements", wrong->second)});
    }
    return true;
  });
  describe_cases(result);
  return result;
}

// In memory a file takes ten times its size, so large ones are read one at a time.
bool is_large(const std::string& file) {
  std::error_code not_regular;
  return fs::file_size(file, not_regular) > 64 * kMiB && !not_regular;
}

}  // namespace

void for_each_result(const std::vector<std::string>& files, Findings& findings,
                     const std::function<void(const std::string&, const Result&)>& use) {
  const std::size_t ahead = std::clamp(std::thread::hardware_concurrency() + 1, 2U, 8U);
  std::deque<std::future<Result>> pending;
  std::vector<std::string> problems;
  const auto take = [&]() -> std::optional<Result> {
    try {
      return pending.front().get();
    } catch (const UsageError& error) {
      problems.emplace_back(error.what());
      return std::nullopt;
    }
  };
  auto next = files.begin();
  for (const std::string& file : files) {
    for (; next != files.end() && pending.size() < ahead; ++next) {
      const auto when =
          is_large(*next) ? std::launch::deferred : std::launch::async | std::launch::deferred;
      pending.push_back(std::async(when, load, *next));
    }
    try {
      if (const std::optional<Result> result = take()) use(file, *result);
    } catch (const std::bad_alloc&) {
      throw std::runtime_error(fmt::format("ran out of memory while reading '{}'", file));
    }
    pending.pop_front();
  }
  if (!files.empty() && problems.size() == files.size()) throw UsageError(problems.front());
  for (const std::string& problem : problems) note_unread(problem, findings);
}

}  // namespace assay
