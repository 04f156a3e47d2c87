#pragma once

// The one table that check, compare, history, report and assay_bench judge. observe.cpp fills
// it, and is the only code of the judge that takes a case's name apart.
//
//   launch (one file) ── participants (its GPUs, hosts and job)
//   case ── times (one for each launch)
//        └─ cohorts (like hardware) ── observations (one for each participant or path)

#include <cmath>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/core/lists.h"
#include "support/core/results/result.h"
#include "support/judge/conditions.h"
#include "support/judge/place.h"
#include "support/judge/policy.h"

namespace assay {

using Id = std::uint32_t;  // an index into one of the table's lists
inline constexpr Id kNoId = std::numeric_limits<Id>::max();

// What a GPU said of itself in one launch. NaN if it was not read.
struct GpuHealth {
  float hottest_c = NAN;
  float remapped_rows = NAN;      // in its life, after corrected and uncorrected errors
  bool was_in_other_use = false;  // by another process
};

// A GPU, a rank without one, a host, a group of ranks or a whole job, in one launch.
struct Participant {
  Place place;
  Id launch = 0;
  Id hardware = 0;        // the same in every launch; it follows a GPU from container to container
  Id slot = 0;            // the host and the GPU's place in it, which outlast a replaced card
  Id position = 0;        // a hash of the GPU's place alone, which is the same on like hosts
  std::vector<Id> nodes;  // the slots of its hosts
  int local = 0;          // its number among the ranks of its host
  Specs specs;
  std::size_t cpu = 0;  // a hash of its host's CPU model, or 0
  GpuHealth health{};
};

// One result file.
struct Launch {
  std::string file;
  std::string date;
  std::optional<std::int64_t> seconds;  // since 1970, if the date is in ISO 8601
  std::string commit;                   // the user's `project_commit`, else Assay's own, else ""
  std::string hardware;                 // "8 ranks on NVIDIA H200"; empty if nothing ran
  Id job = 0;
  std::string unfinished;  // why it cannot pass, to follow the file's name; or ""
  std::string drill;
  std::string tuning;  // the settings that can slow its collectives
  std::vector<std::string> warnings;
  std::vector<Skipped> absent_back_ends;
  bool has_gpu = false;
  bool shares_gpus = false;
  bool is_checked = false;      // for wrong values
  bool is_unvalidated = false;  // Assay could have checked it, and was told not to
  bool is_imported = false;
  bool is_timed = true;  // false in sanitizer mode
};

// What a figure must reach, whatever other hardware does.
struct Limit {
  float measured = 0;  // in the range's counter
  float required = 0;  // 0 if no range applies
  Id range = 0;
};

// One case at one place in one launch. Where it was repeated or measured again, each time is the
// slowest that recurs, so that one disturbance is left out and a fault that comes and goes is not.
struct Observation {
  Id participant = 0;
  Id partner = kNoId;  // the other end of a path
  float mean_ns = 0;
  float best_ns = 0;  // the fastest sample, or 0
  float time_ns = 0;  // whichever stands for its cohort's load
  Conditions conditions;
  Limit limit;
  bool is_repeated = false;  // so a slow time is two readings that agree
};

// A GPU computes faster for its first milliseconds than at its power limit, and a mean over 0.1 s
// is neither. So arithmetic is judged by its fastest sample, or by its sustained rate. What waits
// for the host is judged by its fastest sample too, which a busy host disturbs least.
enum class Load : std::uint8_t { mean, burst, sustained };

// What carries a path's traffic.
enum class Medium : std::uint8_t { none, host, nvlink_domain, rail, across_rails };

// Whether the GPUs or links of one host should be equally fast.
enum class Wiring : std::uint8_t {
  uniform,
  symmetric,  // links may differ, but each GPU has the same choice of fast and slow ones
  unknown,    // only the same place on another host, or the other direction, is alike
};

// All that must be equal before two observations of a case are set against each other.
struct Likeness {
  Place::Kind kind = Place::Kind::gpu;  // link, for a path
  Component component = Component::cpu;
  Load load = Load::mean;
  Medium medium = Medium::none;
  Wiring wiring = Wiring::uniform;
  std::string model;
  std::string_view counter;  // GBps, TFLOPS, busbw_GBps, or empty for a plain time
  std::size_t sharing = 1;   // ranks on the GPU, or on the host's memory and links; a job's hosts
  std::size_t group_size = 0;
  float power_limit_w = 0;  // for arithmetic
  std::size_t cpu = 0;      // for what waits for the host, or copies from it
  PortRate port{};          // for the rdma family
  bool shares_gpus = false;
  bool cached = false;

  bool operator==(const Likeness&) const = default;
};

inline std::string_view unit_of(std::string_view counter) {
  return counter.empty() ? "ns" : metric_named(counter).unit;
}

struct Cohort : Likeness {
  Id case_id = 0;
  double work = 0;  // the rate times the time in ns
  double peak = 0;  // the hardware's rate, or 0
  double timed_seconds = 0;
  Spread spread = Spread::steady;
  bool is_directed = false;  // its paths are copies, which their first end starts
  bool is_of_groups = false;
  bool is_on_integers = false;
  std::deque<Observation> observations;

  std::string_view unit() const { return unit_of(counter); }
  double figure(double time_ns) const { return counter.empty() ? time_ns : work / time_ns; }
};

// A case in one launch as a whole: the median repetition of its slowest rank or group.
struct LaunchTime {
  Id launch = 0;
  double mean_ns = 0;  // 0 if the launch has no usable time
  double best_ns = 0;
  std::optional<double> spread;  // the standard deviation of the log times within the launch
  double samples = 1;            // how many values that came from
  double iterations = 1;
  std::string statistic;
};

// A log may hold a row for each GPU. As in a run of our own, the slowest GPU then sets the time.
LaunchTime launch_time(const CaseRows& rows, Id launch);

// A GPU under load slows down within a second, so the mean of a short timing is not comparable with
// that of a long one. A slowdown alone changes the iterations or the duration, but not both.
bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b);

// True if some were timed for another length than the last, and all have a fastest sample.
bool only_bursts_compare(const std::vector<const LaunchTime*>& times);

// A case that gave no figure, or a figure beside an uncorrected ECC error.
struct Lapse {
  enum class Kind { wrong, error, hang, ecc, unavailable };

  Kind kind = Kind::error;
  std::optional<int> rank;  // that failed, or could not run it while others could
  std::string reason;
  Id launch = 0;
  Id participant = 0;
  std::string library;       // that computed the wrong data, if it is as likely at fault
  bool is_located = false;   // the check named an SM or a cell of memory
  bool is_outdated = false;  // with --latest: the same hardware has passed the case since

  bool is_failure() const { return kind != Kind::unavailable; }
  bool is_in(Id wanted) const { return wanted == kNoId || wanted == launch; }  // kNoId is any
};

struct CaseRecord {
  std::string name;
  Description description;
  bool is_described = false;  // the rows of a stock Google Benchmark program are not
  bool is_assays = false;     // and not a user's own
  bool is_plain = false;      // a plain BENCHMARK(), whose speed accuses no hardware
  bool takes_free_memory = false;
  std::optional<std::uint64_t> bytes;
  std::optional<PortUse> port_use;  // in the rdma family
  std::string sweep;                // the name without its size
  std::string_view counter;
  double work = 0;
  Spread spread = Spread::steady;  // between launches on the same hardware
  std::vector<LaunchTime> times;
  std::vector<Lapse> lapses;
  std::vector<Id> cohorts;

  bool in_loopback() const { return port_use && port_use->in_loopback; }
};

struct Observations {
  std::vector<Launch> launches;
  std::deque<Participant> participants;
  std::deque<CaseRecord> cases;  // in the order of their first appearance
  std::vector<Cohort> cohorts;

  // Without ranges, for compare and history.
  void add(const std::string& file, const Result& result);

  const CaseRecord* find(const std::string& name) const;
  Id case_named(const std::string& name);  // adds it if it is new
  Id number_for(const std::string& key);   // equal keys get equal numbers
  std::size_t numbers() const { return fingerprints_.size(); }
  std::size_t fingerprint(Id number) const { return fingerprints_[number]; }  // equal in any table

  const Participant& at(const Observation& observation) const {
    return participants[observation.participant];
  }
  const Participant& job_of(Id launch) const { return participants[launches[launch].job]; }
  Place place_of(const Observation& observation) const;

 private:
  std::unordered_map<std::string, Id> case_ids_;
  std::unordered_map<std::string, Id> numbers_;
  std::vector<std::size_t> fingerprints_;
};

// The port that a rank used in a case. Any other place stays as it is.
Place port_place(Place place, const CaseRecord& record);

// "3102 GB/s" or "1.5 ms", for a value of that counter.
std::string figure_text(double value, std::string_view counter, bool is_on_integers = false);

}  // namespace assay
