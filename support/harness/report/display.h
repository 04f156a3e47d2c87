#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/errors.h"
#include "support/core/results/result.h"

namespace assay {

struct Verdict {
  ExitCode code = ExitCode::passed;
  std::string line;
};

// Shows a run as it goes, on rank 0. `result` holds everything up to that moment. A program
// replaces the console with a Display of its own like this:
//
//   suite.display = [](Display::Print print) { return std::make_unique<MyTable>(print); };
class Display {
 public:
  using Print = std::function<void(const std::string&)>;

  Display() = default;
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  virtual ~Display() = default;

  virtual void begin(const Result& result, const std::vector<std::string>& case_names) = 0;
  virtual void show(const Result& result, const std::vector<Row>& rows) = 0;  // of one case
  virtual void show(const Result& result, const Failure& failure) = 0;
  virtual void show(const Result& result, const Skipped& skipped) = 0;
  virtual void end(const Result& result, const Verdict& verdict) = 0;

  // Asked after end(), for a display that has a check or an output of its own.
  virtual ExitCode exit_code() const { return ExitCode::passed; }
};

using MakeDisplay = std::function<std::unique_ptr<Display>(Display::Print)>;

Verdict verdict_on(const Result& result);

// "rank 2 (node7, GPU 2)"
std::string rank_label(const Result& result, int rank);

// One line on standard error.
void print_error(std::string_view text);

}  // namespace assay
