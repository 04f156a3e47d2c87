#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tools/assay/import/command_line.h"
#include "tools/assay/import/cursor.h"
#include "tools/assay/import/findings.h"
#include "tools/assay/import/hints.h"
#include "tools/assay/import/nccl_choices.h"
#include "tools/assay/import/phrases.h"

namespace assay::logs {

// What shells, launchers and NCCL print around the tables, from whichever rank.
class ImportContext {
 public:
  explicit ImportContext(ImportHints given) : hints(std::move(given)) {}

  void start_line(std::uint64_t number, Cursor at);
  static void add_openings(Openings& openings);
  bool read(Cursor& at);

  // Marks the log as cut short, with the last sign of death since `first_line` if there is one.
  void cut_short(std::uint64_t first_line, std::uint64_t last_line, std::string_view what);
  bool died_since(std::uint64_t first_line) const { return last_death_line_ >= first_line; }

  void note_separate_jobs(std::uint64_t first_line);
  void note_variables(const Attributes& variables);  // those of one nccl-tests run

  // What NCCL has logged since the last call. The environment keeps the sum of all runs.
  NcclChoices take_nccl_choices();
  Findings finish();

  ImportHints hints;
  Findings findings;
  CommandLines commands;
  std::uint64_t line = 0;
  const char* line_start = nullptr;
  std::string prompt_host;
  std::optional<int> communicator_ranks;  // from NCCL's own lines, for the current run
  bool rccl = false;                      // likewise
  NcclChoices nccl_choices;               // likewise
  struct TableSource {
    int task = 0;           // as the launcher labels its lines
    std::string rank_zero;  // host and process
  };
  std::optional<TableSource> last_table;

 private:
  static const Phrases<ImportContext>& phrases();
  bool death(Cursor& at);
  bool time_limit(Cursor& at);
  bool failed_launch(Cursor& at);
  bool test_failure(Cursor& at);
  bool communicator(Cursor& at);
  bool nccl_version(Cursor& at);
  bool rccl_version(Cursor& at);
  bool library_code(Cursor& at);

  NcclTransports all_transports_;
  std::uint64_t nccl_runs_ = 0;
  std::map<std::string, std::uint64_t> runs_with_variable_;
  Cursor word_{""};
  std::uint64_t death_line_ = 0;
  std::uint64_t last_death_line_ = 0;
  std::uint64_t time_limit_line_ = 0;
  std::uint64_t failed_launch_line_ = 0;
  std::string failed_launch_;
  std::string death_;
};

// Reads the runs of one tool, from one rank or host.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual void add_openings(Openings& openings) const = 0;

  // Takes what it knows at the cursor, which is at a digit or one of its openings.
  virtual bool read(Cursor& at) = 0;
  virtual bool in_table() const = 0;

  // Ends the current run, if any, and hands over its measurements.
  virtual void close() = 0;
};

}  // namespace assay::logs
