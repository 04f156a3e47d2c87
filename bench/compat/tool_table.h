#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>
#include <string>

#include <fmt/core.h>

#include "bench/compat/tool_command.h"
#include "support/core/lists.h"
#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "support/core/version.h"

namespace assay::compat {

// How a case ended. With neither a row nor wrong data, it was not measured.
struct Outcome {
  std::optional<Row> row;
  std::uint64_t wrong_elements = 0;

  bool has_cells() const { return row || wrong_elements > 0; }
  double figure(std::string_view key) const { return row ? figure_or_zero(row->counters, key) : 0; }
};

// What the tools' tables share: whatever Assay has to add is a comment line.
class ToolTable : public Display {
 public:
  // `Table` derives from this class, and is constructed from the settings.
  template <class Table>
  static MakeDisplay make(const ToolCommand& command, const auto&... settings) {
    return [=, line = command.line()](Print print) {
      std::unique_ptr<ToolTable> table = std::make_unique<Table>(settings...);
      table->print_ = std::move(print);
      table->command_line_ = line;
      return table;
    };
  }

  // The importer takes from the first line what no tool's table states, such as the rank count.
  void begin(const Result& result, const std::vector<std::string>& case_names) final {
    std::string text =
        fmt::format("# Assay {} produced this table, in place of: mpirun -np {} {}\n", version(),
                    result.ranks.size(), printable(command_line_));
    if (!result.drill.empty()) text += comment("this is a drill: --inject=" + result.drill);
    if (result.timings_meaningless) text += comment("sanitizer mode: the timings are meaningless");
    for (const std::string& warning : result.warnings) text += comment(warning);
    const auto parsed = [](const std::string& name) { return CaseName::parse(name).value(); };
    print_(text + head(result, transformed(case_names, parsed)));
  }

  void show(const Result& /*result*/, const std::vector<Row>& rows) final {
    print_(body(CaseName::parse(rows.at(0).run_name).value(), {rows.at(0)}));
  }

  void show(const Result& result, const Failure& failure) final {
    Outcome outcome;
    // A check that does not count has found at least one.
    const auto count = failure.mismatches.empty() ? 1 : failure.mismatches[0].count.value_or(1);
    if (failure.kind == Failure::Kind::wrong)
      outcome.wrong_elements = std::max<std::uint64_t>(count, 1);
    const std::string where = failure.rank ? " on " + rank_label(result, *failure.rank) : "";
    print_(body(CaseName::parse(failure.name).value(), outcome) +
           comment(fmt::format("{} failed{}: {}", failure.name, where, failure.reason)));
  }

  void show(const Result& /*result*/, const Skipped& skipped) final {
    if (reasons_given_.insert(skipped.reason).second)
      print_(comment("rows are left out: " + skipped.reason));
    print_(body(CaseName::parse(skipped.name).value(), {}));
  }

  // A good run ends as the tool's does, for scripts that read its last lines.
  void end(const Result& result, const Verdict& verdict) final {
    print_(foot(result, verdict.code) +
           (verdict.code == ExitCode::passed ? "" : comment(verdict.line)));
  }

 private:
  // Each returns the text to print.
  virtual std::string head(const Result& result, const std::vector<CaseName>& cases) = 0;
  virtual std::string body(const CaseName& name, const Outcome& outcome) = 0;
  virtual std::string foot(const Result& /*result*/, ExitCode /*code*/) { return {}; }

  static std::string comment(std::string_view text) {
    return fmt::format("# Assay: {}\n", printable(text));
  }

  Print print_;
  std::string command_line_;
  std::set<std::string> reasons_given_;
};

// Empty if there is none.
inline std::string fact_of(const Attributes& facts, std::string_view key) {
  return printable(fact_or(facts, key));
}

// Empty where --benchmark_min_time gives a duration.
inline std::optional<std::string> planned_iterations(const Result& result) {
  const std::string pace = fact_of(result.configuration, "benchmark_min_time");
  return pace.ends_with('x') ? std::optional(pace.substr(0, pace.size() - 1)) : std::nullopt;
}

inline std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

}  // namespace assay::compat
