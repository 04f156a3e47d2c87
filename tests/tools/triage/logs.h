#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "support/core/text.h"
#include "tests/common/scratch.h"
#include "tools/assay/triage/triage.h"

// Pieces of logs, in the tool's layouts.
namespace assay::test {

inline std::string marked(std::initializer_list<std::string> lines) {
  std::string text;
  for (const std::string& line : lines) text += "========= " + line + "\n";
  return text;
}

inline std::string labelled(std::string_view label, std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(trim(lines), '\n')) {
    text.append(label).append(line).push_back('\n');
  }
  return text;
}

inline std::string banner() { return marked({"COMPUTE-SANITIZER"}); }

inline std::string summary(std::size_t errors) {
  return marked({"ERROR SUMMARY: " + counted(errors, "error")});
}

inline std::string race_summary(std::size_t hazards) {
  return marked({"RACECHECK SUMMARY: " + counted(hazards, "hazard") + " displayed (" +
                 counted(hazards, "error") + ", 0 warnings)"});
}

inline std::string race(const std::string& kernel, const std::string& place = "+0x40") {
  return marked({"Error: Race reported between Write access at " + kernel + place,
                 "    and Read access at " + kernel + place + " [64 hazards]", ""});
}

inline std::string vendor_race() { return race("nvjet_sm90_hsh_64x8_64x16_1x1_v_bz_NNT"); }

inline std::string backtrace(const std::string& module) {
  return marked({"    Saved host backtrace up to driver entry point at error",
                 "        Host Frame:  [0x1234] in libcuda.so.1",
                 "        Host Frame:  [0x5678] in " + module,
                 "        Host Frame: main [0x9abc] in solver", ""});
}

inline std::string in_kernel(const std::string& title, const std::string& location,
                             const std::string& module = "solver") {
  return marked({title, "    at " + location, "    by thread (7,0,0) in block (1,0,0)"}) +
         backtrace(module);
}

inline std::string api_error(const std::string& module, int code = 1) {
  return marked({"Program hit cudaErrorSome (error " + std::to_string(code) +
                 ") due to \"some\" on CUDA API call to cudaFree."}) +
         backtrace(module);
}

inline triage::Outcome outcome_of(std::string_view log, std::string_view extra_vendor_code = "") {
  const std::string list = read_file(source_path("tools/assay/triage/vendor_code.txt"));
  triage::VendorCode vendor;
  vendor.add(LineReader::from_text(list, "shipped"));
  vendor.add(LineReader::from_text(extra_vendor_code, "extra"));
  triage::Triage triage(vendor);
  LineReader reader = LineReader::from_text(log);
  triage.read(reader);
  return triage.outcome();
}

inline std::string_view verdict_of(std::string_view log) {
  return name_of(outcome_of(log).verdict());
}

}  // namespace assay::test
