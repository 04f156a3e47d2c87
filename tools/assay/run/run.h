#pragma once

#include <functional>
#include <string>

#include "support/judge/assessment.h"
#include "tools/assay/report/page.h"
#include "tools/assay/run/launch.h"

namespace assay {

struct RunOptions {
  BenchCommand bench;
  std::string folder;
  bool judges = true;
  bool is_prolog = false;
  bool allows_partial = false;
  std::string metrics;
};

// What the result is judged by, and where the verdict goes.
struct Judge {
  Criteria criteria;
  const Ranges& ranges;
  const Fleet& baseline;
  Page& page;
  std::function<void(const Assessment&, const std::string& screen)> show;
};

// Measures this node, and judges it. Throws UsageError before anything on disk has changed.
ExitCode run_node(RunOptions options, Judge judge);

}  // namespace assay
