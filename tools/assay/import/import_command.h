#pragma once

#include "tools/assay/command.h"

namespace assay {

Command add_import(CLI::App& command);

}  // namespace assay
