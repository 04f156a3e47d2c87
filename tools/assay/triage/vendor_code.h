#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/record.h"

namespace assay::triage {

// What counts as a vendor's code. vendor_code.txt describes the format.
class VendorCode {
 public:
  // The list that comes with the program, then the user's own files. Throws UsageError.
  static VendorCode load(const std::vector<std::string>& extra_files = {});

  void add(LineReader list);  // throws UsageError

  // Why the report is in a vendor's code, or nothing if it is in the user's.
  std::string_view reason_for(const Record& record) const;

  // Parts of mangled names, for compute-sanitizer's kernel filter.
  const std::vector<std::string>& names_to_skip() const { return names_to_skip_; }

 private:
  enum class Subject { kernel, closed_kernel, library, function, skip };
  friend constexpr auto spellings(Subject) {
    return std::array{"kernel", "closed_kernel", "library", "function", "skip"};
  }
  struct Entry {
    Subject subject;
    std::string pattern;
    std::string reason;
  };

  std::string_view reason(Subject subject, const std::string& name) const;  // the first entry's
  std::string_view kernel_reason(const Site& site) const;

  std::vector<Entry> entries_;
  std::vector<std::string> names_to_skip_;
};

}  // namespace assay::triage
