#include <memory>

#include <CLI/CLI.hpp>

#include "tools/assay/command.h"
#include "tools/assay/compare/formats.h"
#include "tools/assay/logs/line_reader.h"
#include "tools/assay/results/inputs.h"

namespace assay {
namespace {

struct HistoryOptions {
  std::vector<std::string> results;
  std::string commits;
  CriteriaFlags criteria;
  Output output;
};

// The first word of each line, as `git rev-list` or `git log --oneline` prints it.
CommitList read_commits(const std::string& file) {
  CommitList list{file};
  if (file.empty()) return list;
  LineReader reader(file);
  while (const auto line = reader.next()) {
    const std::string_view text = trim(line->text);
    if (!text.empty())
      list.places.emplace(text.substr(0, text.find_first_of(" \t")), list.places.size());
  }
  return list;
}

ExitCode run(const HistoryOptions& options) {
  const Output& output = options.output;
  const ChangeCriteria criteria = options.criteria.read();
  Findings unread;
  const std::vector<std::string> files = result_files(options.results, unread);
  output.require_usable(files);
  output.require_usable({options.commits, options.criteria.thresholds_file});
  Timeline timeline;
  for_each_result(files, unread, [&](const std::string& file, const Result& result) {
    timeline.add(file, result);
  });
  timeline.put_in_order(read_commits(options.commits));
  History history = history_of(timeline, criteria);
  for (const Finding& finding : unread.all) history.add(finding);
  if (output.format == "text") output.write(outline_of(history).text());
  if (output.format == "json") output.write(to_json(history));
  if (output.format == "markdown") output.write(outline_of(history).markdown());
  if (output.format == "html") output.write(to_html(history));
  return history.exit_code();
}

}  // namespace

Command add_history(CLI::App& app) {
  const auto options = std::make_shared<HistoryOptions>();
  app.description("Find steps and slow drift in many results over time");
  app.add_option("RESULTS", options->results, "Five or more result files, or folders of them")
      ->required();
  app.add_option("--commits", options->commits,
                 "Order by these commits, oldest first, and not by date")
      ->type_name("FILE");
  options->criteria.add_flags(app);
  options->output.add_flags(app, {"text", "json", "markdown", "html"});
  app.footer(
      "It follows each case's time, and each GPU's temperature and remapped rows.\n"
      "Exit 1: a change for the worse stands, or the latest result failed. Exit 3: it is "
      "incomplete.\n\n"
      "Examples:\n"
      "  assay history nightly/ --threshold=3%\n"
      "  assay history runs/ --commits=<(git rev-list --reverse main) --format=html -o runs.html");
  return [options] { return run(*options); };
}

}  // namespace assay
