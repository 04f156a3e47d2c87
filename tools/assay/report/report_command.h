#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_report(CLI::App& app);

}  // namespace assay
