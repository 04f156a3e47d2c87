#include <filesystem>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/lists.h"
#include "tools/assay/command.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/results/inputs.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

struct Options {
  std::vector<std::string> sides;
  CriteriaFlags criteria;
  Output output;
};

// LABEL=PATH, or a path. Either part may hold an equals sign, as in NCCL_ALGO=Tree=tree.json.
Setting parse_setting(const std::string& argument) {
  Setting setting{"", argument};
  std::error_code ignored;
  for (std::size_t sign = argument.find('=');
       sign != std::string::npos && !fs::exists(setting.path, ignored);
       sign = argument.find('=', sign + 1)) {
    setting = {argument.substr(0, sign), argument.substr(sign + 1)};
  }
  return setting;
}

// The folder of one side may lie inside that of another, which then does not include it.
void read_launches(Setting& own, const std::vector<Setting>& sides, const Output& output,
                   Findings& unread) {
  const auto lies_in = [](const std::string& path, const std::string& folder) {
    std::error_code ignored;
    const fs::path way = fs::relative(path, folder, ignored);
    return fs::is_directory(folder, ignored) && !way.empty() && way != "." && *way.begin() != "..";
  };
  std::vector<std::string> files = result_files({own.path}, unread);
  output.require_usable(files);
  for (const Setting& other : sides) {
    if (lies_in(other.path, own.path))
      std::erase_if(files, [&](const std::string& file) { return lies_in(file, other.path); });
  }
  for_each_result(files, unread, [&](const std::string& file, const Result& result) {
    own.launches.add(file, result);
  });
}

// The shell turns before/*.json after/*.json into many files. A ranking of those would pass any
// slowdown. They show as sets of files, by folder or by the first word of their names.
void refuse_sets_of_launches(const std::vector<Setting>& sides) {
  std::map<fs::path, std::vector<const Setting*>> by_folder;
  std::map<fs::path, std::vector<const Setting*>> by_word;
  for (const Setting& side : sides) {
    std::error_code ignored;
    if (!side.label.empty() || fs::is_directory(side.path, ignored)) continue;
    const fs::path path = side.path;
    const std::string name = path.filename();
    by_folder[path.parent_path()].push_back(&side);
    by_word[name.substr(0, name.find_first_of("-_.0123456789"))].push_back(&side);
  }
  const auto& sets = by_folder.size() > 1 ? by_folder : by_word;
  const auto has_several = [](const auto& set) { return set.second.size() > 1; };
  const bool are_full_folders = std::ranges::count_if(by_folder, has_several) > 1;
  for (const auto& [name, set] : sets) {
    if (set.size() < 2 || set.size() == sides.size()) continue;
    const auto changes = set[1]->launches.environment.changes_since(set[0]->launches.environment);
    const bool differ_in_a_variable = std::ranges::any_of(changes, &EnvironmentChange::is_variable);
    if (differ_in_a_variable && !are_full_folders) continue;  // as ring.json and tree.json do
    throw UsageError(fmt::format(
        "'{}' and '{}' look like launches of one side. Give each side as a folder, as in 'assay "
        "compare before/ after/'; or, to rank the files, give each as LABEL=PATH",
        set[0]->path, set[1]->path));
  }
}

template <class Judged>
ExitCode write_judged(Judged judged, const Findings& unread, const Output& output) {
  for (const Finding& finding : unread.all) judged.add(finding);
  if constexpr (std::is_same_v<Judged, Comparison>) {
    if (output.format == "junit") output.write(to_junit(judged));
  }
  if (output.format == "json") output.write(to_json(judged));
  if (output.format == "markdown") output.write(outline_of(judged).markdown());
  if (output.format == "text") output.write(outline_of(judged).text());
  if (output.format == "csv") {
    output.write(to_csv(judged));
    for (const std::string& line : remark_lines(judged)) say(line);  // no place in the table
  }
  return judged.exit_code();
}

ExitCode run(const Options& options) {
  if (options.sides.size() < 2) throw UsageError("compare needs BASE and NEW (see --help)");
  const bool junit = options.output.format == "junit";
  if (junit && options.sides.size() > 2) throw UsageError("--format=junit takes only BASE and NEW");
  const ChangeCriteria criteria = options.criteria.read();
  options.output.require_usable({options.criteria.thresholds_file});
  std::vector<Setting> sides = transformed(options.sides, parse_setting);
  Findings unread;
  for (Setting& side : sides) read_launches(side, sides, options.output, unread);
  if (sides.size() == 2)
    return write_judged(compare(sides[0].launches, sides[1].launches, criteria), unread,
                        options.output);
  refuse_sets_of_launches(sides);
  return write_judged(rank_settings(sides, criteria), unread, options.output);
}

}  // namespace

Command add_compare(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  app.description("Say which cases got slower or faster between two sets of results");
  app.add_option("RESULTS", options->sides,
                 "BASE and NEW: each a result file or log, or a folder with a file per launch. "
                 "Three or more, each as LABEL=PATH or a path, are ranked")
      ->required();
  options->criteria.add_flags(app);
  options->output.add_flags(app, {"text", "json", "markdown", "csv", "junit"});
  app.footer(
      "A regression exceeds both the threshold and the noise.\n"
      "Exit 1: a regression, a failed case or an uncorrected ECC error.\n"
      "Exit 3: a missing case or host, an incomplete file, or an inconclusive slowdown over "
      "50%.\n\n"
      "Examples:\n"
      "  assay compare before.json after.json\n"
      "  assay compare main/ branch/ --threshold=2% --format=junit -o compare.xml\n"
      "  assay compare default=auto.json ring=ring.json tree=tree.json --filter=all_reduce");
  return [options] { return run(*options); };
}

}  // namespace assay
