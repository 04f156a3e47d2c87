#pragma once

#include "support/harness/report/display.h"

namespace assay {

inline constexpr std::size_t kConsoleWidth = 120;

// The table that people read.
class Console final : public Display {
 public:
  // `result_file` is empty unless the run writes JSON.
  Console(Print print, bool colour, std::string time_unit, std::string result_file = {});

  void begin(const Result& result, const std::vector<std::string>& case_names) override;
  void show(const Result& result, const std::vector<Row>& rows) override;
  void show(const Result& result, const Failure& failure) override;
  void show(const Result& result, const Skipped& skipped) override;
  void end(const Result& result, const Verdict& verdict) override;

 private:
  std::string painted(const std::string& text, int colour) const;
  std::string time_text(double nanoseconds) const;
  void begin_table(const std::string& case_name);
  void print_line(const std::string& label, const std::vector<std::string>& cells,
                  const std::string& notes = {}, int colour = 0);
  void print_text(const std::string& text, std::size_t indent, int colour = 0);
  std::vector<std::string> notes_on(const Row& row) const;
  std::string spread_of_ranks(const Result& result, const Row& row) const;
  void show_row(const Row& row, const std::string& spread);
  void show_groups(const Row& row);
  void end_skips();

  Print print_;
  bool colour_;
  std::string time_unit_;
  std::string result_file_;
  // Cases among ranks have longer names and fewer figures, so they get a table of their own.
  std::map<bool, std::size_t> name_widths_;
  std::optional<bool> among_ranks_;  // of the table so far
  std::string skip_reason_;          // a run of cases with one reason is folded
  std::size_t skips_folded_ = 0;
};

// The lines above the table: ranks, devices, versions, what is absent, and warnings.
std::string console_header(const Result& result);

// The lines below a row of ordered pairs. Empty if its matrix is too wide for them.
std::string console_matrix(const Result& result, const Row& row);

}  // namespace assay
