#include "support/core/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "support/core/text.h"

namespace assay {
namespace {

// Levenshtein's, one row at a time.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  constexpr std::size_t kMostEdits = 3;
  const std::string word = lower_case(typed);
  std::size_t too_far = std::min(kMostEdits, (word.size() + 3) / 4) + 1;
  std::string nearest;
  for (const std::string& candidate : known) {
    if (candidate == typed) return {};
    if (word.size() > candidate.size() + kMostEdits) continue;
    if (const std::size_t edits = edit_distance(word, lower_case(candidate)); edits < too_far) {
      too_far = edits;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : ". Did you mean '" + nearest + "'?";
}

}  // namespace assay
