#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/core/results/case_name.h"
#include "support/core/results/result.h"
#include "tools/assay/check/conditions.h"
#include "tools/assay/check/finding.h"
#include "tools/assay/check/lost_cases.h"
#include "tools/assay/results/inputs.h"

namespace assay {

// One GPU, one rank's share of a host, or one whole job, in one file.
struct Participant {
  Subject subject;
  Scope scope = Scope::device;
  std::uint32_t identity = 0;  // the same for the same hardware in every file
  std::uint32_t file = 0;
  Metrics limits;
  Events events = 0;  // over all its cases
};

struct Reading {
  double time_ns = 0;
  double rate = 0;  // in the cohort's counter
  std::uint32_t participant = 0;
  Conditions conditions;
};

// The readings of one case that can fairly be set against each other.
struct Cohort {
  std::string name;
  std::optional<CaseName> parts;
  Description description;
  Scope scope = Scope::device;  // of its participants: device, host or job
  std::string model;
  std::size_t sharing = 1;  // ranks on the GPU, or on the host's memory and links; a job's hosts
  bool best_time = false;
  bool cached = false;
  std::string counter;  // GBps, TFLOPS, busbw_GBps, or empty for a plain time
  double peak = 0;      // the hardware's, in that counter, or 0
  std::vector<Reading> readings;

  bool leaves_gpu() const;       // its data cross a link
  bool is_link_per_gpu() const;  // each GPU's time is that of its link to a neighbour
  std::string_view unit() const;
  double figure(const Reading& reading) const {
    return counter.empty() ? reading.time_ns : reading.rate;
  }
  std::string text(double figure) const;  // with its unit
};

struct FileSummary {
  std::string path;
  bool groups_judged = false;
};

// What check needs of any number of results, at about 32 bytes for each GPU and case.
class Fleet {
 public:
  void add(const std::string& file, const Result& result);

  std::vector<FileSummary> files;
  std::set<std::string> hosts;
  std::vector<Participant> participants;
  std::vector<Cohort> cohorts;
  std::multimap<std::string, std::size_t> cohorts_named;
  std::vector<Finding> findings;  // those that one file shows by itself
  std::vector<std::string> incomplete;
  LostCases lost_cases;
  std::vector<std::string> drills;
  std::map<std::string, std::vector<std::string>> files_noted;  // by what there is to say of them

 private:
  class FileReader;
  std::map<std::string, std::uint32_t> identities_;
};

}  // namespace assay
