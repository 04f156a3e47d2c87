#pragma once

#include <optional>
#include <string>

#include "support/judge/assessment.h"
#include "support/judge/changes/comparison.h"
#include "tools/assay/report/sections.h"

namespace assay {

// One HTML file with no script and no reference to anything outside it.
class Page {
 public:
  void add(const std::string& file, const Result& result, bool in_baseline);

  std::string html(const std::string& title, const Fleet& fleet, const Fleet& baseline,
                   const Assessment& assessment) const;

 private:
  std::string baseline_section(const Fleet& fleet, const Fleet& baseline) const;
  std::string environment_section(const Fleet& fleet) const;

  Environment results_;
  Environment baseline_;
  Soaks soaks_;
  Attributes unavailable_;
};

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
