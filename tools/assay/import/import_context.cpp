#include "tools/assay/import/import_context.h"

#include <utility>

#include <fmt/core.h>

namespace assay::logs {

void ImportContext::start_line(std::uint64_t number, Cursor at) {
  line = number;
  at.skip_blanks();
  line_start = at.rest().data();
  commands.start_line(at.rest());
  at.take("[");
  if (at.name().empty() || at.peek() != '@') return;
  at.advance(1);
  const std::string_view host = at.text({":", " "});
  if (at.find("$ ", 200) || at.find("# ", 200)) prompt_host = host;
}

const Phrases<ImportContext>& ImportContext::phrases() {
  using S = ImportContext;
  static constexpr Phrases<S> kPhrases{{"Segmentation fault", &S::death},
                                       {"Process received signal", &S::death},
                                       {"Caught signal", &S::death},
                                       {"exited on signal", &S::death},
                                       {"exited with non-zero status", &S::death},
                                       {"non-zero exit code", &S::death},
                                       {"Bus error", &S::death},
                                       {"core dumped", &S::death},
                                       {"Killed", &S::death},
                                       {"Terminated", &S::death},
                                       {"Out Of Memory", &S::death},
                                       {"Exited with exit code", &S::death},
                                       {"CANCELLED AT", &S::death},
                                       {"DUE TO TIME LIMIT", &S::time_limit},
                                       {"job killed: walltime", &S::time_limit},
                                       {"TERM_RUNLIMIT", &S::time_limit},
                                       {"job killed", &S::death},
                                       {"command not found", &S::failed_launch},
                                       {"No such file or directory", &S::failed_launch},
                                       {"error while loading shared", &S::failed_launch},
                                       {"not enough slots", &S::failed_launch},
                                       {"Unable to create step", &S::failed_launch},
                                       {"unable to launch", &S::failed_launch},
                                       {"BAD TERMINATION", &S::death},
                                       {"MPI_ABORT was invoked", &S::death},
                                       {"MPI_ERRORS_ARE_FATAL", &S::death},
                                       {"Fatal error in", &S::death},
                                       {"^C", &S::death},
                                       {"Test NCCL failure", &S::test_failure},
                                       {"Test CUDA failure", &S::test_failure},
                                       {"Test HIP failure", &S::test_failure},
                                       {"Test timeout (", &S::test_failure},
                                       {"nranks", &S::communicator},
                                       {"world_size=", &S::communicator},
                                       {"nccl-library=", &S::library_code},
                                       {"rccl-library=", &S::library_code},
                                       {"NCCL version", &S::nccl_version},
                                       {"RCCL version", &S::rccl_version}};
  return kPhrases;
}

void ImportContext::add_openings(Openings& openings) {
  phrases().add_to(openings);
  CommandLines::add_openings(openings);
}

bool ImportContext::read(Cursor& at) {
  word_ = at;
  return phrases().read(*this, at) || commands.read(at);
}

bool ImportContext::death(Cursor& at) {
  if (is_letter(at.peek())) return false;
  // The first message of a burst names the cause.
  constexpr std::uint64_t kBurst = 20;
  if (death_.empty() || line > last_death_line_ + kBurst) {
    death_line_ = line;
    death_ = word_.text({"*", " ("});
  }
  last_death_line_ = line;
  commands.variables.end_command();
  if (const std::string program = commands.unanswered(); !program.empty()) {
    findings.cut_short(line, fmt::format("{} printed nothing: {}", program, death_));
  }
  return true;
}

// Whatever the job had still to run is missing, even if every table so far is whole.
bool ImportContext::time_limit(Cursor& /*at*/) {
  time_limit_line_ = line;
  return true;
}

// A shell's start-up files print these too, so one counts only if no table follows.
bool ImportContext::failed_launch(Cursor& /*at*/) {
  if (commands.unanswered().empty()) return true;
  failed_launch_line_ = line;
  failed_launch_ = word_.text({":"});
  return true;
}

bool ImportContext::test_failure(Cursor& /*at*/) {
  findings.recognise("nccl-tests");
  findings.cut_short(line, word_.text({" .. "}));
  return true;
}

bool ImportContext::communicator(Cursor& at) {
  constexpr std::size_t kReach = 60;
  const auto count = at.integer();
  if (!count || *count == 0 || *count > kMostRanks) return false;
  const bool ending = Cursor(at).find("Destroy", kReach) || Cursor(at).find("Abort", kReach);
  if (!ending) communicator_ranks = static_cast<int>(*count);
  return true;
}

bool ImportContext::nccl_version(Cursor& at) {
  at.take(":");
  const std::string_view version = at.word();
  if (version.empty() || !is_digit(version[0])) return false;
  rccl = rccl || contains(version, "hip");
  findings.note_environment("nccl", version.substr(0, version.find_first_not_of("0123456789.")));
  return true;
}

bool ImportContext::rccl_version(Cursor& at) {
  rccl = true;
  return nccl_version(at);
}

// 22807 is 2.28.7. Before 2.9 the minor version had one digit.
bool ImportContext::library_code(Cursor& at) {
  const auto code = at.leading_integer();
  if (!code || *code < 2000 || at.at_cut()) return false;
  const std::uint64_t major = *code < 10'000 ? 1000 : 10'000;
  findings.note_environment(
      "nccl", fmt::format("{}.{}.{}", *code / major, *code % major / 100, *code % 100));
  return true;
}

void ImportContext::note_separate_jobs(std::uint64_t first_line) {
  findings.cut_short_above_all(
      first_line,
      "the tasks ran as separate jobs, each with its own rank 0, so nothing between "
      "them was measured; build nccl-tests with MPI=1 for the launcher's MPI");
}

void ImportContext::note_variables(const Attributes& variables) {
  ++nccl_runs_;
  for (const auto& [key, value] : variables) {
    findings.note_environment(key, value);
    ++runs_with_variable_[key];
  }
}

NcclChoices ImportContext::take_nccl_choices() {
  all_transports_.merge(nccl_choices.environment());
  return std::exchange(nccl_choices, {});
}

Findings ImportContext::finish() {
  take_nccl_choices();
  for (const auto& [key, value] : all_transports_.facts()) findings.note_environment(key, value);
  for (const auto& [key, runs] : runs_with_variable_) {
    if (runs < nccl_runs_) findings.note_environment(key, "unset");
  }
  if (time_limit_line_ > 0) findings.cut_short(time_limit_line_, "the job reached its time limit");
  if (const std::string program = commands.unanswered();
      failed_launch_line_ > 0 && !program.empty())
    findings.cut_short(failed_launch_line_,
                       fmt::format("{} did not start: {}", program, failed_launch_));
  if (hints.is_error_stream && !findings.recognised() && !death_.empty())
    findings.cut_short(death_line_, death_);
  return std::move(findings);
}

void ImportContext::cut_short(std::uint64_t first_line, std::uint64_t last_line,
                              std::string_view what) {
  if (died_since(first_line)) {
    findings.cut_short(death_line_, fmt::format("{}: {}", what, death_));
  } else {
    findings.cut_short(last_line, what);
  }
}

}  // namespace assay::logs
