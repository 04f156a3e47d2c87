#pragma once

#include "tools/assay/command.h"

namespace assay {

Action add_history(CLI::App& app);

}  // namespace assay
