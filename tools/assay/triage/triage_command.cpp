#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/files.h"
#include "support/core/scan.h"
#include "tools/assay/command.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/triage.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Job systems end their files' names in .out, .err, .o4711 and more, so only these are left out.
bool may_be_a_log(const fs::directory_entry& entry) {
  std::error_code ignored;
  return !entry.is_directory(ignored) && !entry.is_other(ignored) &&
         !entry.path().filename().string().starts_with('.') &&
         !is_one_of(entry.path().extension().string(), {".json", ".sh", ".sbatch", ".slurm"});
}

std::vector<std::string> logs_in(const std::string& folder) {
  std::vector<std::string> logs;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (may_be_a_log(entry)) logs.push_back(entry.path().string());
  }
  if (error) throw UsageError(fmt::format("cannot read '{}': {}", folder, error.message()));
  if (logs.empty()) throw UsageError(fmt::format("'{}' holds no log", folder));
  std::ranges::sort(logs);
  return logs;
}

// Of a job's .out and .err files, one may hold only the program's own output.
bool must_be_a_log(fs::path file) {
  std::error_code ignored;
  return file.extension() == ".log" ||
         (file.extension() == ".out" && !fs::exists(file.replace_extension(".err"), ignored));
}

ExitCode triage_logs(const std::vector<std::string>& arguments, const VerdictFlags& flags) {
  const std::set<std::string> named(arguments.begin(), arguments.end());
  const auto is_input = [&](const std::string& file) {
    return named.contains(file) || must_be_a_log(file);
  };
  std::vector<std::string> files = expand_folders(arguments, logs_in);
  std::erase_if(files, [&](const std::string& file) {  // an earlier verdict
    std::error_code ignored;
    return !is_input(file) && !file.ends_with(".err") &&
           fs::equivalent(file, flags.output.path, ignored);
  });
  flags.output.require_usable(files);
  flags.output.require_usable(flags.vendor_files);
  const auto vendor = triage::VendorCode::load(flags.vendor_files);
  triage::Triage triage(vendor);
  for (const std::string& file : files) {
    LineReader reader(file);
    if (is_input(file)) {
      triage.read(reader);
    } else {
      triage.read_if_log(reader);
    }
  }
  triage.require_every_rank(
      !std::ranges::all_of(files, [&](auto& file) { return named.contains(file); }));
  const triage::Outcome outcome = triage.outcome();
  if (outcome.logs.empty()) {
    throw UsageError(fmt::format("'{}' holds no sanitizer log", arguments.front()));
  }
  return flags.report(outcome);
}

}  // namespace

void VerdictFlags::add_to(CLI::App& app) {
  app.add_flag("--strict", strict, "Exit 1 for findings inside vendor libraries too");
  app.add_flag("--all", all, "List every finding in full, not one screen of them");
  app.add_option("--vendor_code", vendor_files, "A further list of vendor code; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  output.add_flags(app);
}

ExitCode VerdictFlags::report(const triage::Outcome& outcome) const {
  const ExitCode code = outcome.exit_code(strict);
  try {
    output.write(output.format == "json" ? render_json(outcome) : render_text(outcome, all));
  } catch (const WriteError& error) {
    say(error.what());
    return worse(code, ExitCode::incomplete);
  }
  return code;
}

Command add_triage(CLI::App& app) {
  const auto flags = std::make_shared<VerdictFlags>();
  const auto logs = std::make_shared<std::vector<std::string>>();
  app.description("Say what the logs of compute-sanitizer or cuda-memcheck mean");
  app.add_option("LOG", *logs, "Logs of one job, or a folder of them; - is standard input")
      ->required();
  flags->add_to(app);
  app.footer(
      "Verdicts: errors (exit 1), incomplete (3), library_only (0), clean (0).\n\n"
      "Examples:\n"
      "  assay triage slurm-489353.out\n"
      "  assay triage --format=json -o verdict.json racecheck.rank*.log\n"
      "  compute-sanitizer ./app 2>&1 | assay triage -");
  return [flags, logs] { return triage_logs(*logs, *flags); };
}

}  // namespace assay
