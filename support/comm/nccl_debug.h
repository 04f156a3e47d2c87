#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "support/core/results/result.h"

namespace assay {

// The NCCL_DEBUG settings that the user made, and which lines of a fuller log they ask for.
class NcclDebugSettings {
 public:
  explicit NcclDebugSettings(const Attributes& variables);

  // From the environment, or else from the nccl.conf files that NCCL reads.
  static NcclDebugSettings of_this_process();

  // The user's values of NCCL_DEBUG and NCCL_DEBUG_SUBSYS, widened to take in what Assay reads.
  std::string level() const;
  std::string subsystems(bool with_tuning) const;

  const std::string& file() const { return file_; }  // empty for standard output
  std::string shown(std::string_view line);          // what the user gets of it, with a newline

 private:
  enum class Level { none, version, warn, info, trace };

  Level level_ = Level::none;
  std::string subsystems_;
  std::string file_;
  bool info_after_warning_ = false;
  bool in_warning_ = false;  // a message may have several lines
};

// NCCL says what it chose only in its log. This returns what it logs during the calls, and must be
// the first to use NCCL. The tuning lines name each call's algorithm. They would slow every call,
// so only an NCCL that can turn them off again (2.24 or later) is asked for them.
std::string record_nccl_log(const std::function<void()>& calls, bool with_tuning);

void flush_nccl_log();  // after that: passes on all that NCCL has logged so far

}  // namespace assay
