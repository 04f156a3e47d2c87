#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/core/enum_names.h"
#include "support/core/errors.h"

namespace assay::triage {

enum class Kind {
  invalid_access,  // also misalignment, a bad free and every hardware exception
  race,
  barrier,
  uninitialized,
  unused_memory,
  leak,
  api_error,
  other,
};
constexpr auto spellings(Kind) {
  return std::array{"invalid_access", "race", "barrier",   "uninitialized",
                    "unused_memory",  "leak", "api_error", "other"};
}

// Every report of one kind at one place in one kernel.
struct Finding {
  Kind kind = Kind::other;
  std::string what;                       // the tool's words, without addresses and sizes
  std::string kernel;                     // empty on the host
  std::string function;                   // where `place` is, if that is not the kernel itself
  std::string place;                      // file and line, or else an offset
  std::vector<std::string> other_places;  // the other side of a race
  std::string vendor_reason;              // empty in the user's code
  bool fails = true;                      // makes the verdict `errors`
  std::uint64_t count = 0;
  std::uint64_t hazards = 0;
  std::uint64_t leaked_bytes = 0;
  std::set<int> ranks;
  std::string log;  // where the first report is
  std::uint64_t line = 0;
};

// Why a run did not finish. The earlier ones explain the later ones.
enum class Stop {
  out_of_memory,
  timed_out,
  not_attached,
  killed,
  crashed,
  unchecked,
  failed,
  cancelled,
  no_summary,
};
constexpr auto spellings(Stop) {
  return std::array{"out_of_memory", "timed_out", "not_attached", "killed",    "crashed",
                    "unchecked",     "failed",    "cancelled",    "no_summary"};
}

struct Cause {
  Stop stop = Stop::no_summary;
  std::string evidence;  // as the log has it
  std::uint64_t count = 1;
};

// What `assay sanitize` recorded about one tool on one rank.
struct Run {
  std::string log;
  std::string tool;
  std::optional<int> rank;
  std::optional<std::uint64_t> peak_memory;
  std::optional<std::uint64_t> memory_limit;
  bool skipped_libraries = false;
};

enum class Verdict { errors, incomplete, library_only, clean };
constexpr auto spellings(Verdict) {
  return std::array{"errors", "incomplete", "library_only", "clean"};
}

struct Outcome {
  std::vector<Finding> findings;  // failing ones first, then in the order of the logs
  std::vector<Cause> causes;      // the most telling first
  std::vector<Run> runs;
  std::vector<std::string> logs;
  std::vector<std::string> notes;
  std::uint64_t summaries = 0;
  std::optional<std::uint64_t> peak_memory;   // the largest of any run
  std::optional<std::uint64_t> memory_limit;  // the smallest of any run

  Verdict verdict() const;
  ExitCode exit_code(bool strict) const;
  std::vector<std::string> kernels() const;
  std::string cause() const;  // one line; empty if every run finished
};

// "out of memory".
std::string in_words(Stop stop);

// At most 24 lines of 100 columns, unless `everything` is asked for.
std::string render_text(const Outcome& outcome, bool everything = false);

std::string render_json(const Outcome& outcome);

}  // namespace assay::triage
