#pragma once

#include "tools/assay/triage/record.h"

namespace assay::triage {

// Whether a shared library raised this API error while it started up. Runtimes find out what the
// machine has by making calls that may fail, and no list could name them all.
bool in_library_start_up(const Record& record);

}  // namespace assay::triage
