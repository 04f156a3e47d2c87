#pragma once

#include <optional>
#include <set>
#include <string>

#include "bench/compat/tool_command.h"
#include "support/core/results/case_name.h"

namespace assay::compat {

// How a case ended. With neither a row nor wrong data, it was not measured.
struct Outcome {
  std::optional<Row> row;
  std::uint64_t wrong_elements = 0;

  bool has_cells() const { return row || wrong_elements > 0; }
  double figure(std::string_view counter) const;  // 0 if there is none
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

  void begin(const Result& result, const std::vector<std::string>& case_names) final;
  void show(const Result& result, const std::vector<Row>& rows) final;
  void show(const Result& result, const Failure& failure) final;
  void show(const Result& result, const Skipped& skipped) final;
  void end(const Result& result, const Verdict& verdict) final;

 private:
  // Each returns the text to print.
  virtual std::string head(const Result& result, const std::vector<CaseName>& cases) = 0;
  virtual std::string body(const CaseName& name, const Outcome& outcome) = 0;
  virtual std::string foot(const Result& /*result*/, ExitCode /*code*/) { return {}; }

  Print print_;
  std::string command_line_;
  std::set<std::string> reasons_given_;
};

// Empty where --benchmark_min_time gives a duration.
std::optional<std::string> planned_iterations(const Result& result);

std::string fact_of(const Attributes& facts, std::string_view key);  // printable, or empty
std::string upper_case(std::string text);

}  // namespace assay::compat
