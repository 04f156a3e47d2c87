#pragma once

#include <string_view>

#include "support/core/results/result.h"
#include "tools/assay/import/cursor.h"

namespace assay::logs {

// The variables that take NVLink and shared memory from NCCL, as a log shows them being set.
class NcclVariables {
 public:
  // `before` is the line up to the variable's name, and the cursor is behind the name.
  void read(std::string_view before, std::string_view name, Cursor at);

  // Those that hold now: a command's or a run's own, and those that the shell exports.
  Attributes current() const;
  void end_command() { passing_.clear(); }

 private:
  Attributes exported_;
  Attributes passing_;  // for the next command or run only
};

// Whether they leave NCCL only the network, even between the GPUs of one host.
bool force_the_network(const Attributes& variables);

}  // namespace assay::logs
