#include "tools/assay/results/inputs.h"

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>
#include <thread>

#include <fmt/chrono.h>
#include <sys/stat.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/lists.h"
#include "support/core/results/inference.h"
#include "support/core/results/json_document.h"
#include "support/core/results/result_json.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/import/import_log.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

bool ends_in(const fs::path& path, Wordings extensions) {
  return is_one_of(lower_case(path.extension().string()), extensions);
}

bool named_as_json(const fs::path& path) { return ends_in(path, {".json"}); }

bool named_as_compressed(const fs::path& path) {
  return ends_in(path, {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip", ".tgz", ".tar"});
}

ImportHints hints_for(const fs::path& path) { return {.is_error_stream = ends_in(path, {".err"})}; }

// Adds the gap, and says it on standard error too, since a list of hosts has no place for it.
void note_unread(const std::string& problem, Findings& findings) {
  say(problem);
  findings.add(gap(problem));
}

std::string unreadable(const std::string& path, std::string_view cause) {
  return fmt::format("cannot read '{}': {}", path, cause);
}

std::string head_of(const std::string& file, std::size_t length) {
  std::string head(length, ' ');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return head;
}

bool holds_a_table(const fs::path& log) {
  try {
    LineReader lines(log.string());
    read_log(lines, hints_for(log));
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

// An order, ranges, a saved verdict, or where the shell sends this one. Any other JSON may be what
// a broken node left.
bool is_no_result(const std::string& file) {
  std::error_code ignored;
  if (is_stream(file) || !named_as_json(file)) return false;
  if (fs::is_empty(file, ignored)) return fs::equivalent(file, "/dev/stdout", ignored);
  // This spares parsing each result twice.
  if (contains(head_of(file, 64), "\"context\"")) return false;
  try {
    const json::Parsed parsed = json::parse(read_json_text(file));
    const auto has = [&](const char* key) { return json::find(parsed.root, key) != nullptr; };
    return !has("benchmarks") && !has("assay") &&
           std::ranges::any_of(
               std::array{"verdict", "hosts", "gpus", "model", "rdma_ports", "ports", "ranges"},
               has);
  } catch (const UsageError&) {
    return false;
  }
}

void say_left_out(const Files& files, std::string_view why) {
  if (files.empty()) return;
  const std::string more =
      files.size() > 1 ? " and " + counted(files.size() - 1, "other file") : "";
  say(fmt::format("left out '{}'{}: {}", files.front(), more, why));
}

// What a folder and its subfolders hold, each in order of name.
struct FolderSearch {
  Files results;
  Files logs;
  Files logs_beside_results;  // mostly the console's copy of the same runs
  Files others;
  std::vector<std::string> problems;
  std::set<fs::path> visited;  // links may lead in a circle

  void add_file(const fs::path& path, Files& own_logs) {
    std::error_code ignored;
    const bool is_compressed = named_as_compressed(path);
    fs::path plain = is_compressed ? fs::path(path).replace_extension() : path;
    if (is_compressed && fs::exists(plain, ignored)) return;
    if (named_as_json(plain) && fs::is_other(path, ignored)) {
      problems.push_back(unreadable(path, "it is no regular file"));
    } else if (named_as_json(plain)) {
      (is_no_result(path) ? others : results).push_back(path);
    } else if (ends_in(plain, {".log", ".out", ".err", ".txt"})) {
      if (!fs::exists(plain.replace_extension(".json"), ignored) && !fs::is_other(path, ignored))
        own_logs.push_back(path);
    } else if (is_compressed) {
      problems.push_back(unreadable(path, "it is an archive; unpack it"));
    } else if (!fs::exists(path, ignored)) {  // as for a folder that is not mounted
      problems.push_back(unreadable(path, "it is a link to nothing"));
    }
  }

  void add_folder(const fs::path& folder) {
    std::error_code error;
    if (!visited.insert(fs::canonical(folder, error)).second) return;
    std::set<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && name != "lost+found") entries.insert(entry.path());
    }
    if (error) problems.push_back(unreadable(folder, error.message()));
    const std::size_t before = results.size();
    Files own_logs;
    Files subfolders;
    for (const fs::path& path : entries)
      fs::is_directory(path, error) ? subfolders.push_back(path) : add_file(path, own_logs);
    append(results.size() > before ? logs_beside_results : logs, own_logs);
    for (const std::string& subfolder : subfolders) add_folder(subfolder);
  }
};

Files results_in(const std::string& folder, Findings& findings) {
  FolderSearch search;
  search.add_folder(folder);
  // Among logs, a .log or an .out without a table is a node's that broke. Other text may be
  // anything.
  const bool only_logs = search.results.empty();
  for (const std::string& log : search.logs) {
    const bool counts = only_logs && (ends_in(log, {".log", ".out"}) || named_as_compressed(log));
    (counts || holds_a_table(log) ? search.results : search.others).push_back(log);
  }
  if (search.results.empty() && !search.problems.empty()) throw UsageError(search.problems.front());
  if (search.results.empty())
    throw UsageError(fmt::format("the folder '{}' has no .json file and no log of a run", folder));
  say_left_out(search.logs_beside_results, "a folder with .json files stands for those alone");
  say_left_out(search.others, "no benchmark output");
  for (const std::string& problem : search.problems) note_unread(problem, findings);
  return search.results;
}

bool starts_as_json(std::string_view text) {
  consume(text, "\xef\xbb\xbf");  // a byte order mark
  return trim(text).starts_with('{');
}

// A pipe cannot be read twice, so it is held whole while its kind is told.
Result read_pipe(const std::string& file) {
  return json::reading(fmt::format("cannot read '{}'", file), [&] {
    const std::string text = read_json_text(file);
    return starts_as_json(text) ? parse_result(text)
                                : import_log(LineReader::from_text(text, file));
  });
}

Result read_result_or_log(const std::string& file) {
  if (file == "-" || is_stream(file)) return read_pipe(file == "-" ? "/dev/stdin" : file);
  if (named_as_json(file)) return read_result(file);
  if (named_as_compressed(file))
    throw UsageError(unreadable(file, "it is compressed; unpack it, as with gunzip"));
  return starts_as_json(head_of(file, 4096)) ? read_result(file)
                                             : import_log(LineReader(file), hints_for(file));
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
    if (row.statistic.empty() && result.ranks.empty()) return false;  // not our counter
    const double wrong = figure_or_zero(row.counters, "wrong");
    if (wrong == 0) return false;
    if (row.aggregate.empty())
      result.failures.push_back({row.run_name, {}, fmt::format("{} wrong elements", wrong)});
    return true;
  });
  describe_cases(result);
  return result;
}

// In memory a file takes ten times its size, so large ones are read one at a time.
std::future<Result> start_loading(const std::string& file) {
  std::error_code not_regular;
  const bool is_large = fs::file_size(file, not_regular) > 64 * kMiB && !not_regular;
  return is_large ? std::async(std::launch::deferred, load, file) : std::async(load, file);
}

}  // namespace

Files result_files(const Files& arguments, Findings& findings) {
  Files paths;
  Files others;  // as fleet/*.json names them
  for (const std::string& path : arguments) {
    std::error_code error;
    if (path != "-" && !fs::exists(fs::symlink_status(path, error)))
      throw UsageError(unreadable(path, error.message()));
    if (arguments.size() > 1 && named_as_json(path) && fs::is_fifo(path, error)) {
      note_unread(unreadable(path, "it is no regular file"), findings);
    } else {
      (is_no_result(path) ? others : paths).push_back(path);
    }
  }
  if (paths.empty()) return others;  // the reader says what is wrong with them
  say_left_out(others, "no benchmark output");
  return expand_folders(paths,
                        [&](const std::string& folder) { return results_in(folder, findings); });
}

void for_each_result(const Files& files, Findings& findings,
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
    for (; next != files.end() && pending.size() < ahead; ++next)
      pending.push_back(start_loading(*next));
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
