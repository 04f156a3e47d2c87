#include "tools/assay/results/dates.h"

#include <ctime>

namespace assay {

std::optional<std::int64_t> date_of(const Result& result) {
  const std::string date = fact_or(result.context.facts, "date");
  for (const char* format : {"%FT%T%z", "%FT%T", "%F %T", "%F"}) {
    std::tm parts{};
    if (strptime(date.c_str(), format, &parts) == nullptr) continue;
    const std::int64_t offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
  }
  return std::nullopt;
}

}  // namespace assay
