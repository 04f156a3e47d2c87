#pragma once

#include <memory>

#include "support/core/collectives/nccl_log.h"
#include "tools/assay/import/command_line.h"

namespace assay::logs {

// What NCCL's INFO lines say about one run.
struct NcclChoices {
  NcclTransports transports;
  std::map<std::uint64_t, Attributes> algorithms;  // by bytes; empty where calls differed

  void read(std::string_view text);
};

// What shells, launchers and NCCL print around the tables, from whichever rank.
class ImportContext : public PhraseReader {
 public:
  explicit ImportContext(ImportHints given) : PhraseReader(phrases()), hints(std::move(given)) {}

  void start_line(std::uint64_t number, Cursor at);

  // Marks the log as cut short, with the last sign of death since `first_line` if there is one.
  void cut_short(std::uint64_t first_line, std::uint64_t last_line, std::string_view what);
  bool died_since(std::uint64_t first_line) const { return last_death_line_ >= first_line; }

  // The count that the log states, or else that of --ranks. Warns if they differ, or both lack.
  std::optional<int> rank_count(std::uint64_t first_line, std::optional<int> stated);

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
  std::optional<std::pair<int, std::string>> last_table;  // its task, and its rank 0's host:pid

 private:
  static const Phrases& phrases();
  bool death(Cursor& at);
  bool time_limit(Cursor& at);
  bool failed_launch(Cursor& at);
  bool test_failure(Cursor& at);
  bool communicator(Cursor& at);
  bool nccl_version(Cursor& at);
  bool library_code(Cursor& at);

  NcclTransports all_transports_;
  std::uint64_t nccl_runs_ = 0;
  std::map<std::string, std::uint64_t> runs_with_variable_;
  std::uint64_t death_line_ = 0;
  std::uint64_t last_death_line_ = 0;
  std::uint64_t time_limit_line_ = 0;
  std::uint64_t failed_launch_line_ = 0;
  std::string failed_launch_;
  std::string death_;
};

// Reads the runs of one tool, from the lines of one rank or host.
class Reader : public PhraseReader {
 public:
  Reader(const Phrases& phrases, ImportContext& log, std::string_view host = {})
      : PhraseReader(phrases), log_(log), host_(host) {}
  virtual ~Reader() = default;

  // Takes the phrase or the row at the cursor.
  bool read(Cursor& at) {
    if (!read_phrase(at) && !read_row(at)) return false;
    last_line_ = log_.line;
    return true;
  }
  virtual bool in_table() const { return false; }

  // Ends the current run, if any, and hands over its measurements.
  virtual void close() = 0;

 protected:
  virtual bool read_row(Cursor& /*at*/) { return false; }

  std::vector<CommandLine> take_commands() { return log_.commands.take(commands_taken_); }
  const std::string& host() const { return host_.empty() ? log_.prompt_host : host_; }

  ImportContext& log_;
  std::uint64_t last_line_ = 0;  // that this reader understood

 private:
  std::string host_;
  std::uint64_t commands_taken_ = 0;
};

// `task` and `host` are what the lines are labelled with, or empty.
std::unique_ptr<Reader> nccl_reader(ImportContext& log, std::optional<int> task);
std::unique_ptr<Reader> osu_reader(ImportContext& log);
std::unique_ptr<Reader> stream_reader(ImportContext& log, std::string_view host);
std::unique_ptr<Reader> cublas_reader(ImportContext& log, std::string_view host);

}  // namespace assay::logs
