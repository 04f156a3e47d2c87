#pragma once

#include <optional>
#include <string_view>

#include "tools/assay/triage/finding.h"

namespace assay::triage {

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
  Weight weight;
  std::string_view evidence;
};

std::optional<JobMessage> parse_job_message(std::string_view line);

// The N of an echoed "srun -n N compute-sanitizer", or of mpirun's.
std::optional<int> ranks_launched(std::string_view line);

}  // namespace assay::triage
