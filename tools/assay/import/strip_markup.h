#pragma once

#include <string>
#include <string_view>

namespace assay::logs {

// A line without what web pages, JSON strings and launchers leave in the middle of it: tags,
// entities, "\n", spelt-out colour codes and "[1,0]<stdout>:". The result may point into `space`.
std::string_view strip_markup(std::string_view line, std::string& space);

}  // namespace assay::logs
