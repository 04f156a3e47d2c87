#include <memory>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "support/core/collectives/collective.h"
#include "support/core/files.h"
#include "support/core/lists.h"
#include "support/core/results/inference.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tools/assay/command.h"
#include "tools/assay/import/import_log.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

constexpr std::size_t kBlock = 65536;
constexpr std::size_t kMostShown = 20;

struct ImportOptions {
  std::string log;
  ImportHints hints;
  Output output;
};

void write_result(const Result& summary, const logs::RowStore& rows, int descriptor,
                  const std::string& name) {
  std::string text;
  const auto write = [&](const std::string& piece) {
    text += piece;
    if (text.size() >= kBlock) write_all(descriptor, std::exchange(text, {}), name);
  };
  std::vector<std::string> cases;
  write_json(summary, write, [&](const AddText& add) {
    rows.for_each(host_count(summary), [&](const Row& row) {
      if (row.repetition_index == 0) cases.push_back(case_json(row));
      add(to_json(row, cases[static_cast<std::size_t>(row.family_index)]));
    });
  });
  write_all(descriptor, text, name);
}

void tell(const Result& summary, std::size_t rows) {
  for (const std::string& warning : summary.warnings) say("warning: " + warning);
  for (std::size_t i = 0; i < std::min(summary.failures.size(), kMostShown); ++i) {
    say(fmt::format("wrong data in {}: {}", summary.failures[i].name, summary.failures[i].reason));
  }
  if (!summary.complete) say("cut short: " + summary.stopped);
  say(fmt::format("imported {} and {} from {}", counted(rows, "row"),
                  counted(summary.failures.size(), "failure"),
                  summary.context.facts.at("imported_from")));
}

ExitCode run_import(const ImportOptions& options) {
  options.output.require_usable({options.log});
  LineReader lines(options.log);
  const logs::Findings findings = read_log(lines, options.hints);
  const Result summary = findings.summary();
  const std::string& path = options.output.path;
  if (path.empty()) {
    write_result(summary, findings.rows(), STDOUT_FILENO, "standard output");
  } else {
    write_file_with(path, [&](int file) { write_result(summary, findings.rows(), file, path); });
  }
  tell(summary, findings.rows().size());
  if (!summary.failures.empty()) return ExitCode::bad_verdict;
  return summary.complete ? ExitCode::passed : ExitCode::incomplete;
}

void add_hints(CLI::App& command, ImportHints& hints) {
  constexpr std::int64_t kLargestCount = std::int64_t{1} << 50U;
  const auto names =
      transformed(collectives(Library::nccl), [](auto& one) { return std::string(one.name); });
  CLI::App& group = *command.add_option_group("Where the log does not say");
  group.add_option("--collective", hints.collective, "What an nccl-tests table measured")
      ->check(CLI::IsMember(names));
  group.add_option("--ranks", hints.ranks, "The number of ranks")
      ->check(CLI::Range(1, static_cast<int>(kMostRanks)).description(""));
  group.add_option("--type", hints.type, "The data type")
      ->check(CLI::IsMember(spellings(DataType{})));
  group.add_option("--where", hints.where, "Where the buffers were")
      ->check(CLI::IsMember({"host", "cuda", "rocm"}));
  group.add_option("--elements", hints.elements, "The elements of one STREAM array")
      ->check(CLI::Range(std::int64_t{1}, kLargestCount).description(""));
  group.add_option("--calls", hints.calls, "The GEMM calls that one simpleCUBLAS time covers")
      ->check(CLI::Range(std::int64_t{1}, kLargestCount).description(""));
}

}  // namespace

Command add_import(CLI::App& app) {
  const auto options = std::make_shared<ImportOptions>();
  app.description("Turn a log of nccl-tests, OSU, STREAM, BabelStream or simpleCUBLAS into JSON");
  app.add_option("LOG", options->log, "The log, or - for standard input")->required();
  options->output.add_flags(app);
  app.get_option("--format")->description("No effect: the result is always JSON");
  add_hints(app, options->hints);
  app.footer(
      "Exit codes: 1 the log records wrong data, 3 it is cut short. The JSON is still written.\n\n"
      "Examples:\n"
      "  assay import slurm-4711.out -o baseline.json\n"
      "  assay import table.txt --collective=all_reduce --ranks=16\n"
      "  zcat osu.log.gz | assay import - --ranks=64 -o osu.json");
  return [options] { return run_import(*options); };
}

}  // namespace assay
