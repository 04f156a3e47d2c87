#pragma once

#include "support/harness/report/display.h"

namespace assay {

// The table that people read.
class Console final : public Display {
 public:
  Console(Print print, bool colour, std::string time_unit);

  void begin(const Result& result, const std::vector<std::string>& case_names) override;
  void show(const Result& result, const std::vector<Row>& rows) override;
  void show(const Result& result, const Failure& failure) override;
  void show(const Result& result, const Skipped& skipped) override;
  void end(const Result& result, const Verdict& verdict) override;

 private:
  std::string painted(const std::string& text, int colour) const;
  std::string time_text(double nanoseconds) const;
  void print_line(const std::string& label, const std::vector<std::string>& cells,
                  const std::string& notes = {});
  void show_row(const Result& result, const Row& row);
  void show_ranks(const Result& result, const Row& row);
  void show_groups(const Row& row);
  void end_skips();

  Print print_;
  bool colour_;
  std::string time_unit_;
  std::size_t name_width_ = 0;
  std::string skip_reason_;  // a run of cases with one reason is folded
  std::size_t skips_folded_ = 0;
};

// The lines above the table: ranks, devices, versions, what is absent, and warnings.
std::string console_header(const Result& result);

// The lines below a row of ordered pairs. Empty if its matrix is too wide for them.
std::string console_matrix(const Result& result, const Row& row);

}  // namespace assay
