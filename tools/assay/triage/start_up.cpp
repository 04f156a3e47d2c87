#include "tools/assay/triage/start_up.h"

#include <algorithm>
#include <cctype>

#include "support/core/text.h"
#include "tools/assay/triage/scan.h"

namespace assay::triage {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

// cuda-memcheck prints a module without a path as other versions print a function.
std::string_view module_of(const Site& frame) {
  return file_name(frame.module.empty() ? frame.function : frame.module);
}

// Python is left out: its frames run the user's script, and "init" there is any constructor.
bool is_library(std::string_view module) {
  return (module.ends_with(".so") || has(module, ".so.") || module.ends_with(".dll")) &&
         !module.starts_with("libpython");
}

// "cudaInitDevice" has the words " cuda init device ".
bool names_start_up(std::string_view function) {
  std::string words = " ";
  unsigned char previous = 0;
  for (const unsigned char c : readable_name(function)) {
    if (std::isupper(c) != 0 && std::islower(previous) != 0) words += ' ';
    words += static_cast<char>(std::isalpha(c) != 0 ? std::tolower(c) : ' ');
    previous = c;
  }
  return has_any(words + " ",
                 {" init ", " initiali", " probe ", " discover", " detect ", " startup "});
}

}  // namespace

bool in_library_start_up(const Record& record) {
  const Site& caller = record.caller();
  if (record.kind != Kind::api_error || !is_library(module_of(caller))) return false;
  const std::string_view call = after(record.what, "CUDA API call to ");
  // Work that fails is the program's, even in a function that initialises its arrays.
  if (has_any(call, {"Launch", "Memcpy", "Memset", "Synchronize"})) return false;
  // A stripped library shows no function, but these calls only ask what the machine has.
  const bool stripped = caller.function.empty() || caller.module.empty();
  if (stripped && has_any(call, {"cuInit", "GetDeviceCount", "DeviceGet", "CtxGet", "GetVersion",
                                 "GetProcAddress", "GetDriverEntryPoint"})) {
    return true;
  }
  if (names_start_up(caller.function)) return true;
  for (const Site& frame : record.outer_frames()) {
    if (!is_library(module_of(frame))) break;
    if (names_start_up(frame.function)) return true;
  }
  return false;
}

}  // namespace assay::triage
