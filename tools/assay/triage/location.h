#pragma once

#include <string>
#include <string_view>

namespace assay::triage {

// A point in device or host code. Every part is cut to a bounded size, and may be empty.
struct Site {
  std::string function;  // without return type and parameters
  std::string source;    // file:line
  std::string offset;
  std::string module;  // the program or shared library of a host frame

  bool empty() const { return function.empty() && offset.empty() && module.empty(); }
  bool operator==(const Site&) const = default;
};

std::string bounded_path(std::string_view path);  // keeps its end

// "0x70 in a.cu:6:scale(float*)" up to CUDA 12.2, "scale(float *)+0x70 in a.cu:6" since.
Site parse_device_location(std::string_view text);

// What follows "Device Frame:" and "Host Frame:", in the layouts of both tools.
Site parse_device_frame(std::string_view text);
Site parse_host_frame(std::string_view text);

// "camera::get_ray" for a mangled name, any other name as it is.
std::string readable_name(std::string_view function);

std::string_view file_name(std::string_view path);

}  // namespace assay::triage
