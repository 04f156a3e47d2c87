#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/harness/catalogue.h"
#include "support/harness/startup/discovery.h"

// Checks before any work. Those with a Lockstep are collective, and throw CaseError with the fix.
namespace assay {

// "a is 1 here, but 2 THERE" for each key that differs.
std::vector<std::string> differences(const Attributes& here, const Attributes& there,
                                     std::string_view where_there);

void require_same_flags(const Options& options, Lockstep& lockstep);
void require_same_cases(const std::vector<Case>& cases, Lockstep& lockstep);
// Adds a warning if NCCL's flags were given, and no case uses NCCL.
void warn_of_idle_flags(const Selection& selection, const std::vector<Case>& cases, Result& result);
void require_back_ends(const Options& options, const Job& job, const std::vector<Case>& cases,
                       Lockstep& lockstep);

// Opens the GPU if a case needs it, unless ranks share one by accident.
void claim_gpu(const Options& options, const std::vector<Case>& cases, Discovery& discovery,
               Lockstep& lockstep, const Communicator& node);

// True for what a failed start leaves, whether Assay or a script wrote it.
bool never_started(const Result& result);

// The finished cases of an earlier run's file; none if there is no file yet. Notes in `present`
// what must not be forgotten about that run. Throws UsageError if it had another configuration.
Result finished_earlier(const std::filesystem::path& file,
                        const std::vector<std::string>& case_names, Result& present);

}  // namespace assay
