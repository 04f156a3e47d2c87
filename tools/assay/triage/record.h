#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/triage/messages.h"

namespace assay::triage {

// A point in device or host code. Every part is cut to a bounded size, and may be empty.
struct Site {
  std::string function;  // without return type and parameters
  std::string source;    // file:line
  std::string offset;
  std::string module;  // the program or shared library of a host frame

  bool empty() const { return function.empty() && offset.empty() && module.empty(); }
  auto operator<=>(const Site&) const = default;
};

// "camera::get_ray" for a mangled name, any other name as it is.
std::string readable_name(std::string_view function);

std::string_view file_name(std::string_view path);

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
