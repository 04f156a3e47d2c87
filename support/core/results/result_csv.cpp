
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "support/core/results/result_json.h"
#include "support/core/text.h"

namespace assay {

std::string to_csv(const Result& result) {
  std::set<std::string> counters;
  for (const Row& row : result.rows) {
    for (const auto& [name, value] : row.counters) counters.insert(name);
  }
  std::string text =
      "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
      "error_occurred,error_message";
  for (const std::string& name : counters) text += fmt::format(",{}", csv_text(name));
  text += '\n';
  for (const Row& row : result.rows) {
    text += fmt::format("{0},{1},{2},{2},ns,,,,,", csv_text(row_name(row)), row.iterations,
                        row.time_ns);
    for (const std::string& name : counters) {
      const auto found = row.counters.find(name);
      const bool present = found != row.counters.end() && std::isfinite(found->second);
      text += present ? fmt::format(",{}", found->second) : ",";
    }
    text += '\n';
  }
  for (const Failure& failure : result.failures) {
    text += fmt::format("{},,,,,,,,true,{}{}\n", csv_text(failure.name), csv_text(failure.reason),
                        std::string(counters.size(), ','));
  }
  return text;
}

}  // namespace assay
