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
std::string words_of(std::string_view function) {
  std::string words = " ";
  unsigned char previous = 0;
  for (const unsigned char c : readable_name(function)) {
    if (std::isupper(c) != 0 && std::islower(previous) != 0) words += ' ';
    words += static_cast<char>(std::isalpha(c) != 0 ? std::tolower(c) : ' ');
    previous = c;
  }
  return words + " ";
}

// init_weights allocates for the program, where acme_init and init_device do for the library.
bool names_start_up(std::string_view function, bool handles_memory) {
  // The loader runs these: a file's static constructors, and the registration of its kernels.
  if (has_any(function, {"_GLOBAL__sub_I_", "__cudaRegister", "__sti__"})) return true;
  const std::string words = words_of(function);
  for (const char* verb : {" init ", " initiali", " probe ", " discover", " detect ", " startup ",
                           " start up ", " open device "}) {
    const auto at = words.find(verb);
    if (at == std::string::npos) continue;
    const bool has_object = !trim(std::string_view(words).substr(words.find(' ', at + 1))).empty();
    if (!handles_memory || !has_object ||
        has_any(words, {" device", " context", " ctx", " runtime", " driver", " cuda", " gpu",
                        " backend", " plugin", " thread", " comm", " probe "})) {
      return true;
    }
  }
  return false;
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
  const bool handles_memory = has_any(call, {"Malloc", "Alloc", "Free"});
  if (names_start_up(caller.function, handles_memory)) return true;
  for (const Site& frame : record.outer_frames()) {
    if (!is_library(module_of(frame))) break;
    if (names_start_up(frame.function, handles_memory)) return true;
  }
  return false;
}

}  // namespace assay::triage
