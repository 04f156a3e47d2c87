#pragma once

#include <memory>
#include <utility>

#include <fmt/core.h>

#include "support/core/collectives/nccl_log.h"
#include "tools/assay/import/command_line.h"
#include "tools/assay/logs/line_reader.h"

namespace assay::logs {

// What NCCL's INFO lines say about one run.
struct NcclChoices {
  NcclTransports transports;
  std::map<std::uint64_t, Attributes> algorithms;  // by bytes; empty where calls differed

  void read(std::string_view text) {
    constexpr std::size_t kMostSizes = 4096;
    transports.read(text);
    if (!contains(text, " Bytes -> ")) return;
    for (const NcclAlgorithm& call : nccl_algorithms(text)) {
      if (algorithms.size() == kMostSizes && !algorithms.contains(call.bytes)) continue;
      Attributes& details = algorithms.try_emplace(call.bytes, call.details).first->second;
      if (details != call.details) details.clear();  // types or operations that share a size
    }
  }
};

// What shells, launchers and NCCL print around the tables, from whichever rank.
class ImportContext : public PhraseReader {
 public:
  explicit ImportContext(ImportHints given) : PhraseReader(phrases()), hints(std::move(given)) {}

  void start_line(std::uint64_t number, Cursor at) {
    line = number;
    line_start = at.skip_blanks().rest().data();
    commands.start_line(at.rest());
    at.take("[");
    if (at.name().empty() || at.peek() != '@') return;
    at.advance(1);
    const std::string_view host = at.text({":", " "});
    if (at.find("$ ", 200) || at.find("# ", 200)) prompt_host = host;
  }

  // Marks the log as cut short, with the last sign of death since `first_line` if there is one.
  void cut_short(std::uint64_t first_line, std::uint64_t last_line, std::string_view what) {
    if (!died_since(first_line)) return findings.cut_short(last_line, what);
    findings.cut_short(death_line_, fmt::format("{}: {}", what, death_));
  }

  bool died_since(std::uint64_t first_line) const { return last_death_line_ >= first_line; }

  // The count that the log states, or else that of --ranks. Warns if they differ, or both lack.
  std::optional<int> rank_count(std::uint64_t first_line, std::optional<int> stated) {
    const auto hint = hints.ranks;
    if (stated && hint && stated != hint)
      findings.warn(first_line, fmt::format("the log says {} ranks, so --ranks={} does not apply",
                                            *stated, *hint));
    if (!stated && !hint)
      findings.warn(first_line, "the rank count is unknown; give it with --ranks");
    return stated ? stated : hint;
  }

  // What NCCL has logged since the last call. The environment keeps the sum of all runs.
  NcclChoices take_nccl_choices() {
    all_transports_.merge(nccl_choices.transports.facts());
    return std::exchange(nccl_choices, {});
  }

  Findings finish() {
    take_nccl_choices();
    for (const auto& [key, value] : all_transports_.facts()) findings.note_environment(key, value);
    Attributes ever_set;
    for (const Attributes& run : nccl_variables) ever_set.insert(run.begin(), run.end());
    for (const auto& [key, value] : ever_set) {
      for (const Attributes& run : nccl_variables)
        findings.note_environment(key, fact_or(run, key, "unset"));
    }
    if (time_limit_line_ > 0)
      findings.cut_short(time_limit_line_, "the job reached its time limit");
    if (failed_launch_line_ > 0 && !commands.unanswered().empty())
      findings.cut_short(failed_launch_line_,
                         commands.unanswered() + " did not start: " + failed_launch_);
    if (hints.is_error_stream && !findings.recognised() && !death_.empty())
      findings.cut_short(death_line_, death_);
    return std::move(findings);
  }

  ImportHints hints;
  Findings findings;
  CommandLines commands;
  std::uint64_t line = 0;
  const char* line_start = nullptr;
  std::string prompt_host;
  std::optional<int> communicator_ranks;  // from NCCL's own lines, for the current run
  bool rccl = false;                      // likewise
  NcclChoices nccl_choices;               // likewise
  std::set<Attributes> nccl_variables;    // of each nccl-tests run
  std::optional<std::pair<int, std::string>> last_table;  // its task, and its rank 0's host:pid

 private:
  static const Phrases& phrases() {
    using S = ImportContext;
    static const Phrases table{
        {&S::time_limit, {"DUE TO TIME LIMIT", "job killed: walltime", "TERM_RUNLIMIT"}},
        {&S::death,
         {"Segmentation fault", "Process received signal", "Caught signal", "exited on signal",
          "exited with non-zero status", "non-zero exit code", "Bus error", "core dumped", "Killed",
          "Terminated", "Out Of Memory", "Exited with exit code", "CANCELLED AT", "job killed",
          "BAD TERMINATION", "MPI_ABORT was invoked", "MPI_ERRORS_ARE_FATAL", "Fatal error in",
          "^C"}},
        {&S::failed_launch,
         {"command not found", "No such file or directory", "error while loading shared",
          "not enough slots", "Unable to create step", "unable to launch"}},
        {&S::test_failure,
         {"Test NCCL failure", "Test CUDA failure", "Test HIP failure", "Test timeout ("}},
        {&S::communicator, {"nranks", "world_size="}},
        {&S::library_code, {"nccl-library=", "rccl-library="}},
        {&S::nccl_version, {"NCCL version", "RCCL version"}}};
    return table;
  }

  bool death(Cursor& at) {
    if (is_letter(at.peek())) return false;
    // The first message of a burst names the cause.
    constexpr std::uint64_t kBurst = 20;
    if (death_.empty() || line > last_death_line_ + kBurst) {
      death_line_ = line;
      death_ = phrase().text({"*", " ("});
    }
    last_death_line_ = line;
    commands.end_command();
    if (const std::string program = commands.unanswered(); !program.empty()) {
      findings.cut_short(line, fmt::format("{} printed nothing: {}", program, death_));
    }
    return true;
  }

  // Whatever the job had still to run is missing, even if every table so far is whole.
  void time_limit() { time_limit_line_ = line; }

  // A shell's start-up files print these too, so one counts only if no table follows.
  void failed_launch() {
    if (commands.unanswered().empty()) return;
    failed_launch_line_ = line;
    failed_launch_ = phrase().text({":"});
  }

  void test_failure() {
    findings.recognise("nccl-tests");
    findings.cut_short(line, phrase().text({" .. "}));
  }

  bool communicator(Cursor& at) {
    constexpr std::size_t kReach = 60;
    const auto count = at.integer();
    if (!count || *count == 0 || *count > kMostRanks) return false;
    const bool ending = Cursor(at).find("Destroy", kReach) || Cursor(at).find("Abort", kReach);
    if (!ending) communicator_ranks = static_cast<int>(*count);
    return true;
  }

  bool nccl_version(Cursor& at) {
    rccl = rccl || phrase().sees("RCCL");
    at.take(":");
    const std::string_view version = at.word();
    if (!starts_with_digit(version)) return false;
    rccl = rccl || contains(version, "hip");
    findings.note_environment("nccl", version.substr(0, version.find_first_not_of("0123456789.")));
    return true;
  }

  // 22807 is 2.28.7. Before 2.9 the minor version had one digit.
  bool library_code(Cursor& at) {
    const auto code = at.leading_integer();
    if (!code || *code < 2000 || at.at_cut()) return false;
    const std::uint64_t major = *code < 10'000 ? 1000 : 10'000;
    findings.note_environment(
        "nccl", fmt::format("{}.{}.{}", *code / major, *code % major / 100, *code % 100));
    return true;
  }

  NcclTransports all_transports_;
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
  Reader(const Phrases& phrases, ImportContext& log, const Unprefixed& label)
      : PhraseReader(phrases), log_(log), task_(label.rank), host_(label.host) {}
  virtual ~Reader() = default;

  // Takes the phrase or the row at the cursor.
  bool read(Cursor& at) {
    Cursor ahead = at;
    if (!read_phrase(ahead) && !read_row(ahead)) return false;
    at = ahead;
    last_line_ = log_.line;
    return true;
  }
  virtual bool in_table() const { return false; }

  // Ends the current run, if any, and hands over its measurements.
  virtual void close() = 0;

 protected:
  virtual bool read_row(Cursor& /*at*/) { return false; }  // may move if it fails

  std::vector<CommandLine> take_commands() { return log_.commands.take(commands_taken_); }
  const std::string& host() const { return host_.empty() ? log_.prompt_host : host_; }

  ImportContext& log_;
  std::optional<int> task_;
  std::uint64_t last_line_ = 0;  // that this reader understood

 private:
  std::string host_;
  std::uint64_t commands_taken_ = 0;
};

std::unique_ptr<Reader> nccl_reader(ImportContext& log, const Unprefixed& label);
std::unique_ptr<Reader> osu_reader(ImportContext& log, const Unprefixed& label);
std::unique_ptr<Reader> stream_reader(ImportContext& log, const Unprefixed& label);
std::unique_ptr<Reader> cublas_reader(ImportContext& log, const Unprefixed& label);

}  // namespace assay::logs
