#pragma once

#include <optional>
#include <string>

#include "support/judge/assessment.h"

namespace assay {

// A GPU's or an RDMA port's case for its vendor: which it is, the evidence, and the command that
// repeats it. It names no other host, and no file.
class VendorPage {
 public:
  // `gpu` is a UUID, a serial number, HOST:N or HOST:PORT.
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

  void add_port(const std::string& file, const Result& result);
  bool is_about_it(const Finding& finding) const;
  std::string command_for(const Finding& finding) const;

  std::string wanted_;
  std::optional<Place> part_;
  bool is_ambiguous_ = false;
  std::map<std::string, Run> runs_;  // by file
};

}  // namespace assay
