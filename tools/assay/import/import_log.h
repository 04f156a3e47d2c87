#pragma once

#include "support/core/results/result.h"
#include "tools/assay/import/findings.h"
#include "tools/assay/logs/line_reader.h"

// Reads the logs of nccl-tests, OSU, STREAM and their kin. docs/import.md has the rules.
// All throw UsageError, naming the known formats, if the input holds none of them.
namespace assay {

Result import_log(LineReader lines, const ImportHints& hints = {});

// The same with the rows still packed, for a caller that needs only one at a time.
logs::Findings read_log(LineReader& lines, const ImportHints& hints);

}  // namespace assay
