#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/assay/triage/location.h"
#include "tools/assay/triage/tool_message.h"

namespace assay::triage {

// One report of the tool, gathered line by line.
class Record {
 public:
  Record(const ToolMessage& title, std::uint64_t first_line);

  // Takes one of the lines below the title.
  void add(const ToolMessage& detail);

  // Where ranks write to one file without labels, their lines alternate. True if the line can only
  // belong to a second report.
  bool conflicts_with(const ToolMessage& detail) const;

  bool has_details() const { return !site.empty() || in_backtrace_; }

  // The first host frame outside CUDA itself: who made the call or launched the kernel.
  const Site& caller() const;

  Kind kind;
  std::string what;
  std::uint64_t line;
  std::uint64_t count = 1;
  std::uint64_t amount;  // hazards or leaked bytes
  Site site;
  Site outermost;  // the last device frame, which is the kernel
  std::vector<Site> others;
  std::vector<Site> outer_frames;  // for an API error, a few of those that led to the caller

 private:
  void add_other(Site other);
  void add_host_frame(std::string_view text);

  Site frame_;
  bool in_backtrace_ = false;
  bool caller_known_ = false;
};

}  // namespace assay::triage
