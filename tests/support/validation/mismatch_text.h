#pragma once

#include <optional>
#include <string>

#include "support/core/results/mismatch.h"

namespace assay {

// For the matchers of strings.
inline std::optional<std::string> text_of(const std::optional<Mismatch>& mismatch) {
  return mismatch ? std::optional(mismatch->text) : std::nullopt;
}

}  // namespace assay
