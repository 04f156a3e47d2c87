#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_history(CLI::App& app);

}  // namespace assay
