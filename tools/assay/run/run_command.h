#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_run(CLI::App& app);

}  // namespace assay
