#pragma once

#include <string>

#include "support/judge/changes/history.h"

namespace assay {

std::string to_text(const History& history);
std::string to_markdown(const History& history);
std::string to_json(const History& history);
std::string to_html(const History& history);

}  // namespace assay
