#pragma once

#include <optional>
#include <string>

#include "support/judge/assessment.h"

namespace assay {

// One GPU's case for its vendor: which card it is, the evidence, and the command that repeats it.
// It names no other host, and no file.
class VendorPage {
 public:
  // `gpu` is a UUID, a serial number, or HOST:ORDINAL.
  explicit VendorPage(std::string gpu) : wanted_(std::move(gpu)) {}

  void add(const std::string& file, const Result& result);

  // Throws UsageError unless exactly one GPU was the one wanted.
  std::string html(const Assessment& assessment) const;

 private:
  struct Run {
    Attributes identity;
    Health health;
    Attributes flags;
  };

  std::string command_for(const Finding& finding) const;

  std::string wanted_;
  std::optional<Place> gpu_;
  bool is_ambiguous_ = false;
  std::map<std::string, Run> runs_;  // by file
};

}  // namespace assay
