#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "support/judge/run_view.h"

namespace assay {

// For --latest: what later launches have measured again. Give it the launches newest first.
class Latest {
 public:
  // Stands for a case where the reading is of a GPU's, a node's or a port's health.
  static constexpr Id kHealth = kNoId;

  // Stands for a case where the reading is of what the GPU reported while that case ran.
  static Id telemetry_of(Id case_id) { return kHealth - 1 - case_id; }

  explicit Latest(const Observations& table) : table_(table) {}

  void note(Id case_id, const Participant& participant);
  // An observation's place in the table. Each is given out once, to the reading just before it.
  using Kept = std::pair<Id, Id>;  // its cohort, and its place there
  Kept& kept(Id case_id, const Participant& participant);

  void note_run(RunView& run);

  // True if that hardware has a later reading of the case, or has been replaced. A job needs one on
  // each of its hosts.
  bool is_outdated(Id case_id, const Participant& participant) const;
  bool is_replaced(const Participant& gpu) const;

  // True if that node has since finished a run of the same kind, at least as long and with each
  // case that this one got to.
  bool has_finished_since(Id node, const RunView& run) const;

 private:
  struct Finished {
    std::int64_t seconds;
    std::size_t cases;
    bool spans_hosts;
  };

  std::int64_t seconds_of(const Participant& participant) const {
    return table_.launches[participant.launch].seconds.value();
  }
  bool is_read_after(Id case_id, Id slot, const Participant& earlier) const;

  const Observations& table_;
  std::map<Id, std::vector<std::int64_t>> read_at_;  // by case, then slot
  std::map<Id, std::vector<Kept>> kept_;             // likewise
  std::map<Id, const Participant*> cards_;           // the latest in each slot
  std::map<Id, std::vector<Finished>> finished_;     // by node
};

}  // namespace assay
