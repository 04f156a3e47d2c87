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
  for (const char* has_column : {"cpu_time", "bytes_per_second", "items_per_second"})
    counters.erase(has_column);
  std::string text =
      "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
      "error_occurred,error_message";
  for (const std::string& name : counters) text += fmt::format(",{}", csv_text(name));
  text += '\n';
  for (const Row& row : result.rows) {
    const auto cell = [&](const std::string& name) {
      const double figure = figure_or(row.counters, name, NAN);
      return std::isfinite(figure) ? fmt::format(",{}", figure) : ",";
    };
    const std::string label = fact_or(row.details, "label");
    text +=
        fmt::format("{},{},{},{},ns{}{},{},,", csv_text(row_name(row)), row.iterations, row.time_ns,
                    figure_or(row.counters, "cpu_time", row.time_ns), cell("bytes_per_second"),
                    cell("items_per_second"), label.empty() ? "" : csv_text(label));
    for (const std::string& name : counters) text += cell(name);
    text += '\n';
  }
  for (const Failure& failure : result.failures) {
    text += fmt::format("{},,,,,,,,true,{}{}\n", csv_text(failure.name), csv_text(failure.reason),
                        std::string(counters.size(), ','));
  }
  return text;
}

}  // namespace assay
