#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_compare(CLI::App& app);

}  // namespace assay
