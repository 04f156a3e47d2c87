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
#include "tools/assay/check/expected_ranges.h"
#include "tools/assay/check/finding.h"
#include "tools/assay/check/inventory.h"
#include "tools/assay/check/lost_cases.h"

namespace assay {

// One GPU, one rank's share of a host, or one whole job, in one file.
struct Participant {
  Subject subject;
  Scope scope = Scope::device;
  std::uint32_t identity = 0;  // the same for the same hardware in every file
  std::uint32_t file = 0;
  Metrics limits;
  std::string tuning;        // a job's variables that can slow its collectives
  bool is_outdated = false;  // a job, some of whose hosts have a later result
};

// What a figure must reach, whatever other hardware does.
struct Limit {
  const ExpectedRange* range = nullptr;  // null if it follows from the links
  float measured = 0;                    // in the range's counter, or else the cohort's
  float required = 0;                    // 0 if there is no limit

  double headroom() const {  // under 1 if it is missed
    return range != nullptr && range->is_cap() ? required / measured : measured / required;
  }
};

struct Reading {
  double time_ns = 0;
  double rate = 0;  // in the cohort's counter
  std::uint32_t participant = 0;
  Conditions conditions;
  Limit limit;
};

// A GPU computes faster for its first milliseconds than at its power limit, and a mean over 0.1 s
// is neither. So arithmetic is judged by its fastest sample, and by its sustained rate if it has
// one.
enum class Load { mean, burst, sustained };

// The readings of one case that can fairly be set against each other.
struct Cohort {
  std::string name;
  std::optional<CaseName> parts;
  Description description;
  Scope scope = Scope::device;  // of its participants: device, host or job
  std::string model;
  std::size_t sharing = 1;  // ranks on the GPU, or on the host's memory and links; a job's hosts
  bool shares_gpus = false;
  Load load = Load::mean;
  bool cached = false;
  bool has_like_groups = false;  // which check_groups sets against each other
  std::string counter;           // GBps, TFLOPS, busbw_GBps, or empty for a plain time
  double peak = 0;               // the hardware's, in that counter, or 0
  std::vector<Reading> readings;

  bool leaves_gpu() const;       // its data cross a link
  bool is_link_per_gpu() const;  // each GPU's time is that of its link to a neighbour
  std::string_view unit() const;
  double figure(const Reading& reading) const {
    return counter.empty() ? reading.time_ns : reading.rate;
  }
  std::string text(double figure) const;  // with its unit
};

// What check needs of any number of results, at about 56 bytes for each GPU and case.
class Fleet {
 public:
  explicit Fleet(std::vector<ExpectedRange> expected = {}) : ranges(std::move(expected)) {}

  // Runs the result rules. It leaves out the hosts in `superseded`, which have a later result.
  void add(const std::string& file, const Result& result,
           const std::set<std::string>& superseded = {});

  std::vector<ExpectedRange> ranges;  // the user's come first
  std::set<const ExpectedRange*> ranges_applied;
  std::vector<std::string> files;
  Inventory inventory;
  std::vector<Participant> participants;
  std::vector<Cohort> cohorts;
  std::multimap<std::string, std::size_t> cohorts_named;
  std::map<std::string, std::uint32_t> identities;
  FindingList findings;
  LostCases lost_cases;
  std::vector<std::string> drills;
  std::map<std::string, std::vector<std::string>> files_noted;  // by what there is to say of them
};

// Turns the rows of the fleet's last file into readings.
void add_readings(const RunView& run, Fleet& fleet);

// "3102 GB/s" or "1.5 ms", for a value of that counter.
std::string figure_text(double value, std::string_view counter);

}  // namespace assay
