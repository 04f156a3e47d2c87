#pragma once

#include <vector>

#include "support/harness/catalogue.h"
#include "support/harness/startup/discovery.h"

// Checks before any work. Each is collective, and throws CaseError with a message that names the
// fix.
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

}  // namespace assay
