#pragma once

#include <cstdio>
#include <string_view>

#include "support/core/text.h"

namespace assay {

// One line on standard error.
inline void print_error(std::string_view text) {
  std::fprintf(stderr, "assay_bench: %s\n", printable(text).c_str());
}

}  // namespace assay
