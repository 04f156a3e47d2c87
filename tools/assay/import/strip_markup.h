#pragma once

#include <string>
#include <string_view>

namespace assay::logs {

// A line without what web pages, JSON strings and launchers leave in the middle of it: tags,
// entities, "\n", spelt-out colour codes and "[1,0]<stdout>:". The result may point into `space`.
std::string_view strip_markup(std::string_view line, std::string& space);

// Some launchers label each write, and the tools print a row cell by cell: "[0] 8 float[0] 1.5".
// `text` is the end of `line`, behind its prefixes.
std::string_view strip_inner_labels(std::string_view line, std::string_view text,
                                    std::string& space);

}  // namespace assay::logs
