#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_sanitize(CLI::App& app);

}  // namespace assay
