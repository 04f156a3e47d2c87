#pragma once

#include <string>
#include <vector>

#include "kernels/compute/unit_code.h"
#include "support/core/results/mismatch.h"
#include "support/device/device.h"

// Runs one unit on every SM of a GPU, or on every thread of the host, and checks it:
//
//   UnitRun run(gpu, *find_unit("fma", DataType::f32), seed);
//   run.launch();  // as often as you like
//   if (const auto mismatch = run.check().mismatch) ...
namespace assay::compute {

// What an SM left over some launches of the same work.
struct SmResult {
  std::optional<int> sm;  // empty for blocks that moved between SMs
  std::uint32_t lowest_signature = 0;
  std::uint32_t highest_signature = 0;
  std::uint32_t fewest_cycles = 0;  // other work on the GPU can only add to a launch's cycles
};

// The SMs that left any signature but the reference or, without one, that of most SMs. `unit` and
// `noun` are for the text: "fma f32" and "SM".
std::optional<Mismatch> find_wrong_sms(const std::vector<SmResult>& results,
                                       std::optional<std::uint32_t> reference,
                                       std::string_view unit, std::string_view noun);

struct SmPace {
  int sm = 0;
  double ratio = 0;  // its cycles over the median SM's
};

struct Paces {
  double median_cycles = 0;
  std::vector<SmPace> slowest_first;
};

Paces compare_paces(const std::vector<SmResult>& results);

struct UnitReport {
  std::optional<Mismatch> mismatch;
  int sms_tested = 0;
  Paces paces;               // empty on the host, and in a brief run
  std::vector<SmPace> slow;  // beyond what sound SMs differ by
};

class UnitRun {
 public:
  // Makes one short launch, to compare with the exact reference. A `brief` run is for a sanitizer:
  // little work, on a few SMs. Throws Unavailable if the GPU or the build lacks the unit.
  UnitRun(Device& device, const Unit& unit, std::uint64_t seed, bool brief = false);

  const UnitCode& code() const { return code_; }
  int blocks() const { return blocks_; }
  double work_per_block() const { return code_.work_per_trip * launch_.trips * kRounds; }
  std::string name() const;  // "fma f32"

  void launch();

  // Of the launches since restart(). It launches again while an SM has not run or seems slow, since
  // other work on the GPU can cause either.
  UnitReport check();

  // Goes on with other inputs. A wrong result so far is kept for the next check().
  void restart();

  // For drills: the SM that they strike, a launch with a fault, and slowness from now on.
  int middle_sm() const { return middle_sm_; }
  void launch_with(const Fault& fault);
  void slow_down(int sm);

 private:
  std::vector<SmResult> read_results();
  void clear_records();
  std::optional<Mismatch> vote(const std::vector<SmResult>& results,
                               std::optional<std::uint32_t> reference) const;

  Device& device_;
  const Unit& unit_;
  bool is_timed_;  // cycle counts mean something
  UnitCode code_;
  int blocks_;
  double slow_ratio_;
  Buffer memory_;
  std::vector<SmRecord> records_;
  Launch launch_;
  int middle_sm_ = 0;
  std::optional<Mismatch> earlier_;
};

}  // namespace assay::compute
