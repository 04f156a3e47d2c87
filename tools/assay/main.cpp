#include <csignal>
#include <map>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/version.h"
#include "tools/assay/command.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

ExitCode run(int argc, char** argv) {
  CLI::App app("Tests a node, and turns results and sanitizer logs into verdicts.", "assay");
  app.set_version_flag("--version", fmt::format("assay {} ({})", version(), commit()));
  app.require_subcommand(1);
  app.footer(
      "Exit codes: 0 passed, 1 bad verdict, 2 bad usage or unreadable input, 3 incomplete.\n"
      "Run 'assay COMMAND --help' for its flags and examples.");
  std::map<std::string, Command> commands;
  commands["run"] = add_run(*app.add_subcommand("run"));
  commands["compare"] = add_compare(*app.add_subcommand("compare"));
  commands["history"] = add_history(*app.add_subcommand("history"));
  commands["check"] = add_check(*app.add_subcommand("check"));
  commands["report"] = add_report(*app.add_subcommand("report"));
  commands["import"] = add_import(*app.add_subcommand("import"));
  commands["triage"] = add_triage(*app.add_subcommand("triage"));
  commands["sanitize"] = add_sanitize(*app.add_subcommand("sanitize"));

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitCode::passed;
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && !commands.contains(argv[1])) {
      const auto names = transformed(commands, [](const auto& entry) { return entry.first; });
      throw UsageError(
          fmt::format("there is no subcommand '{}'{}", argv[1], did_you_mean(argv[1], names)));
    }
    throw UsageError(fmt::format("{} (see --help)", error.what()));
  }
  return commands.at(app.get_subcommands().front()->get_name())();
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file-size limit is then a failed write like any other
  try {
    return static_cast<int>(assay::run(argc, argv));
  } catch (const assay::UsageError& error) {
    assay::say(error.what());
    return static_cast<int>(assay::ExitCode::usage);
  } catch (const std::bad_alloc&) {
    assay::say("ran out of memory; give it fewer or smaller files");
  } catch (const std::exception& error) {
    assay::say(error.what());
  }
  return static_cast<int>(assay::ExitCode::incomplete);
}
