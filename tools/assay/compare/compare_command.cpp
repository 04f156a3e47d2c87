#include "tools/assay/compare/compare_command.h"

#include <cstdio>
#include <filesystem>
#include <memory>

#include <CLI/CLI.hpp>

#include "support/core/text.h"
#include "tools/assay/compare/criteria_flags.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/results/inputs.h"

namespace assay {
namespace {

struct Options {
  std::vector<std::string> sides;
  CriteriaFlags criteria;
  Output output;
};

// LABEL=PATH, or a path. Either part may hold an equals sign, as in NCCL_ALGO=Tree=tree.json.
Setting read_setting(const std::string& argument, const Output& output) {
  Setting setting{"", argument};
  std::error_code ignored;
  for (std::size_t sign = argument.find('=');
       sign != std::string::npos && !std::filesystem::exists(setting.path, ignored);
       sign = argument.find('=', sign + 1)) {
    setting = {argument.substr(0, sign), argument.substr(sign + 1)};
  }
  const std::vector<std::string> files = result_files({setting.path});
  output.require_usable(files);
  for_each_result(files, [&](const std::string& file, const Result& result) {
    setting.launches.add(file, result);
  });
  return setting;
}

template <class Judged>
ExitCode write_judged(const Judged& judged, const Output& output) {
  if (output.format == "json") output.write(to_json(judged));
  if (output.format == "markdown") output.write(to_markdown(judged));
  if (output.format == "text") output.write(to_text(judged));
  if (output.format == "csv") {
    output.write(to_csv(judged));
    for (const std::string& line : remark_lines(judged))  // they have no place in the table
      std::fprintf(stderr, "assay: %s\n", printable(line).c_str());
  }
  return judged.exit_code();
}

ExitCode run(const Options& options) {
  if (options.sides.size() < 2) throw UsageError("compare needs BASE and NEW (see --help)");
  const bool junit = options.output.format == "junit";
  if (junit && options.sides.size() > 2) throw UsageError("--format=junit takes only BASE and NEW");
  const ChangeCriteria criteria = options.criteria.read();
  options.output.require_usable({options.criteria.thresholds_file});
  std::vector<Setting> sides;
  sides.reserve(options.sides.size());
  for (const std::string& side : options.sides) sides.push_back(read_setting(side, options.output));
  if (sides.size() > 2) return write_judged(rank_settings(sides, criteria), options.output);

  const Comparison comparison = compare(sides[0].launches, sides[1].launches, criteria);
  if (junit) options.output.write(to_junit(comparison));
  return write_judged(comparison, options.output);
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
