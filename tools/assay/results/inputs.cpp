#include "tools/assay/results/inputs.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "support/core/results/result_reader.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/import/import_log.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool named_as_json(const fs::path& path) {
  return lower_case(path.extension().string()) == ".json";
}

bool named_as_log(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".log" || extension == ".out" || extension == ".err" || extension == ".txt";
}

ImportHints hints_for(const fs::path& path) {
  return {.is_error_stream = lower_case(path.extension().string()) == ".err"};
}

// A node's .log or .out that holds no table is an error. An .err or a .txt may be anything.
bool is_other_text(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".log" || extension == ".out") return false;
  try {
    LineReader lines(path.string());
    read_log(lines, hints_for(path));
    return false;
  } catch (const UsageError&) {
    return true;
  }
}

void say_left_out(const std::vector<std::string>& files, std::string_view why) {
  if (files.empty()) return;
  const std::string more =
      files.size() == 1 ? "" : " and " + counted(files.size() - 1, "other file");
  fmt::print(stderr, "assay: left out '{}'{}: {}\n", printable(files.front()), more, why);
}

std::vector<std::string> results_in(const std::string& folder) {
  std::vector<std::string> results;
  std::vector<std::string> logs;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::error_code ignored;
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.') || entry.is_directory(ignored)) continue;
    if (named_as_json(path)) results.push_back(path.string());
    const bool has_result = fs::exists(fs::path(path).replace_extension(".json"), ignored);
    if (named_as_log(path) && !has_result && !entry.is_other(ignored))
      logs.push_back(path.string());
  }
  if (error) throw UsageError(fmt::format("cannot read '{}': {}", folder, error.message()));
  std::ranges::sort(results);
  std::ranges::sort(logs);
  if (!results.empty()) {  // logs beside them are mostly the console's copy of the same runs
    say_left_out(logs, "a folder with .json files stands for those alone");
    return results;
  }
  std::vector<std::string> others;
  for (const std::string& log : logs) (is_other_text(log) ? others : results).push_back(log);
  if (results.empty())
    throw UsageError(fmt::format("the folder '{}' has no .json file and no log", folder));
  say_left_out(others, "no benchmark output");
  return results;
}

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

Result load(const std::string& file) {
  Result result = read_result_or_log(file);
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

std::vector<std::string> result_files(const std::vector<std::string>& arguments) {
  return expand_folders(arguments, results_in);
}

void for_each_result(const std::vector<std::string>& files,
                     const std::function<void(const std::string&, const Result&)>& use) {
  const std::size_t ahead = std::clamp(std::thread::hardware_concurrency() + 1, 2U, 8U);
  std::deque<std::future<Result>> pending;
  auto next = files.begin();
  for (const std::string& file : files) {
    for (; next != files.end() && pending.size() < ahead; ++next) {
      const auto when =
          is_large(*next) ? std::launch::deferred : std::launch::async | std::launch::deferred;
      pending.push_back(std::async(when, load, *next));
    }
    try {
      use(file, pending.front().get());
    } catch (const std::bad_alloc&) {
      throw std::runtime_error(fmt::format("ran out of memory while reading '{}'", file));
    }
    pending.pop_front();
  }
}

}  // namespace assay
