#include "tools/assay/triage/vendor_code.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>
#include <fnmatch.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::triage {
namespace {

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

// Adds what a shell makes of "volta_{s,d}gemm". False unless that is a few plain names.
bool add_alternatives(const std::string& pattern, std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 10'000;
  if (names.size() > kMostNames || std::ranges::count(pattern, '{') > 4) return false;
  const std::size_t open = pattern.find('{');
  const std::size_t close = pattern.find('}', open);
  if (close == kNowhere) {
    names.push_back(pattern);
    return !pattern.empty() && pattern.find_first_of("*?[,=:<{}") == kNowhere;
  }
  const std::string choices = pattern.substr(open + 1, close - open - 1);
  return std::ranges::all_of(split(choices, ','), [&](std::string_view choice) {
    return add_alternatives(std::string(pattern).replace(open, close + 1 - open, choice), names);
  });
}

// cuda-memcheck prints a module without a path as other versions print a function.
std::string_view module_of(const Site& frame) {
  return file_name(frame.module.empty() ? frame.function : frame.module);
}

// Python is left out: its frames run the user's script, and "init" there is any constructor.
bool is_library(std::string_view module) {
  return (ends_with_any(module, {".so", ".dll"}) || contains(module, ".so.")) &&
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
  if (contains_any(function, {"_GLOBAL__sub_I_", "__cudaRegister", "__sti__"})) return true;
  const std::string words = words_of(function);
  for (const char* verb : {" init ", " initiali", " probe ", " discover", " detect ", " startup ",
                           " start up ", " open device "}) {
    const auto at = words.find(verb);
    if (at == std::string::npos) continue;
    const bool has_object = !trim(std::string_view(words).substr(words.find(' ', at + 1))).empty();
    if (!handles_memory || !has_object ||
        contains_any(words, {" device", " context", " ctx", " runtime", " driver", " cuda", " gpu",
                             " backend", " plugin", " thread", " comm", " probe "})) {
      return true;
    }
  }
  return false;
}

// Whether a shared library raised this API error while it started up. Runtimes find out what the
// machine has by making calls that may fail, and no list could name them all.
bool in_library_start_up(const Record& record) {
  const Site& caller = record.caller();
  if (record.kind != Kind::api_error || !is_library(module_of(caller))) return false;
  const std::string_view call = after(record.what, "CUDA API call to ");
  // Work that fails is the program's, even in a function that initialises its arrays.
  if (contains_any(call, {"Launch", "Memcpy", "Memset", "Synchronize"})) return false;
  // A stripped library shows no function, but these calls only ask what the machine has.
  const bool stripped = caller.function.empty() || caller.module.empty();
  if (stripped && contains_any(call, {"cuInit", "GetDeviceCount", "DeviceGet", "CtxGet",
                                      "GetVersion", "GetProcAddress", "GetDriverEntryPoint"})) {
    return true;
  }
  const bool handles_memory = contains_any(call, {"Malloc", "Alloc", "Free"});
  if (names_start_up(caller.function, handles_memory)) return true;
  for (const Site& frame : record.outer_frames) {
    if (!is_library(module_of(frame))) break;
    if (names_start_up(frame.function, handles_memory)) return true;
  }
  return false;
}

}  // namespace

VendorCode VendorCode::load(const std::vector<std::string>& extra_files) {
  VendorCode code;
  code.add(LineReader(data_file("vendor_code.txt").string()));
  for (const std::string& file : extra_files) code.add(LineReader(file));
  return code;
}

void VendorCode::add(LineReader list) {
  while (const auto line = list.next()) {
    const auto bad = [&](const std::string& why) {
      return UsageError(fmt::format("{}:{}: {}", list.name(), line->number, why));
    };
    std::string_view rest = trim(line->text);
    if (rest.empty() || rest.front() == '#') continue;
    const std::string word(take_word(rest).substr(0, 40));
    const std::string pattern(take_word(rest));
    const auto subject = enum_named<Subject>(word);
    if (!subject)
      throw bad("'" + word + "' is not one of kernel, closed_kernel, library, function and skip");
    if (rest.empty()) throw bad("write '" + word + " PATTERN REASON'; each entry needs its reason");
    if (subject != Subject::skip) {
      entries_.push_back({*subject, pattern, std::string(rest)});
    } else if (!add_alternatives(pattern, names_to_skip_)) {
      throw bad("skip takes a plain part of a mangled name");
    }
  }
}

std::string_view VendorCode::reason(Subject subject, const std::string& name) const {
  if (name.empty()) return {};
  for (const Entry& entry : entries_) {
    if (entry.subject == subject && fnmatch(entry.pattern.c_str(), name.c_str(), 0) == 0)
      return entry.reason;
  }
  return {};
}

std::string_view VendorCode::kernel_reason(const Site& site) const {
  for (const std::string& name : {readable_name(site.function), site.function}) {
    std::string_view found = reason(Subject::kernel, name);
    if (found.empty() && site.source.empty()) found = reason(Subject::closed_kernel, name);
    if (!found.empty() || name == site.function) return found;
  }
  return {};
}

std::string_view VendorCode::reason_for(const Record& record) const {
  if (const Site& caller = record.caller(); !caller.empty()) {
    std::string_view found = reason(Subject::library, std::string(module_of(caller)));
    if (found.empty()) found = reason(Subject::function, readable_name(caller.function));
    if (!found.empty()) return found;
    if (in_library_start_up(record)) return "a library's start-up, which handles the error";
  }
  if (!record.outermost.empty()) return kernel_reason(record.outermost);
  for (const Site& other : record.others) {
    if (kernel_reason(other).empty()) return {};
  }
  return kernel_reason(record.site);
}

}  // namespace assay::triage
