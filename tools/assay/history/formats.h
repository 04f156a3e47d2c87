#pragma once

#include <string>

#include "support/judge/changes/history.h"
#include "tools/assay/results/presentation.h"

namespace assay {

Outline outline_of(const History& history);
std::string to_json(const History& history);
std::string to_html(const History& history);

}  // namespace assay
