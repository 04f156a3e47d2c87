#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tools/assay/triage/finding.h"

namespace assay::triage {

// What compute-sanitizer and cuda-memcheck put in front of every line.
inline constexpr std::string_view kMarker = "=========";

// The lines that `assay sanitize` adds to a log are "========= assay: KEY: VALUE".
inline constexpr std::string_view kNotePrefix = "assay: ";

// One line of the tool's output, after the marker. Indentation plays no part: mail and web pages
// lose it.
struct ToolMessage {
  enum class Type {
    ignored,
    blank,
    unknown,  // the start of a report if a location follows, else the program's own output
    banner,
    summary,
    leak_summary,
    stop,
    warning,
    note,
    report,
    // The lines of a report:
    location,
    other_access,
    hazard_access,
    device_frame,
    backtrace,
    host_frame,
    module,
  };

  Type type = Type::ignored;
  std::string_view text;      // a report's title, or what follows the keyword
  std::string_view location;  // of a race, whose title line has one
  Kind kind = Kind::other;
  Stop stop = Stop::unchecked;
  std::uint64_t count = 0;      // errors, hazards or bytes
  std::uint64_t unprinted = 0;  // hazards that a summary counts but did not display
};

ToolMessage parse_tool_message(std::string_view text);

// The plainer the words, the likelier it is that the program printed them.
enum class Weight {
  decides,
  decides_at_end,  // unless a summary follows it
  exit_status,     // as decides_at_end, but --error-exitcode explains it where there are reports
  explains,        // only says why a run that is unfinished anyway stopped
};

// A line in which Slurm, a launcher, the kernel or a shell says that the job ended early.
struct JobMessage {
  Stop stop;
  Weight weight = Weight::decides;
  std::string_view evidence;
};

std::optional<JobMessage> parse_job_message(std::string_view line);

// The N of an echoed "srun -n N compute-sanitizer", or of mpirun's.
std::optional<int> ranks_launched(std::string_view line);

}  // namespace assay::triage
