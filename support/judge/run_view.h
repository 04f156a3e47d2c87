#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "support/judge/observations.h"

namespace assay {

class Latest;
class Ranges;

// One result while it is in memory. It enters the launch and its participants in the table.
class RunView {
 public:
  RunView(const std::string& path, const Result& whole, Observations& into,
          Latest* later = nullptr);

  const Launch& launch() const { return table.launches[launch_id]; }
  const Participant& at(Id id) const { return table.participants[id]; }
  const Place& place(Id id) const { return at(id).place; }
  const Participant& job() const { return at(launch().job); }
  const std::vector<Id>& ranks() const { return in_order_; }  // never empty
  std::size_t host_count() const { return hosts_.size(); }

  // Participants. Each is kNoId for a rank that the result does not list.
  Id rank(int number) const;
  std::vector<Id> ranks(const std::vector<int>& numbers) const;  // empty if any is not listed
  Id host(const std::string& name);
  Id group(const std::vector<int>& numbers);
  Id imported_gpu(const Row& row);

  const std::string& domain_of(Id rank) const { return at(rank).specs.nvlink_domain; }

  // What messages between these ranks cross, in a case that describes itself as `described`.
  Component component_between(const std::vector<Id>& ranks, Component described,
                              Component in_a_host) const;
  Medium medium_between(const std::vector<Id>& ranks) const;
  Wiring wiring_of(Id rank) const;  // of the links inside its host

  // With --latest: a later launch has read that case, or Latest::kHealth, there again.
  bool is_outdated(Id case_id, Id participant) const;

  const std::string& file;
  const Result& result;
  Observations& table;
  Latest* const latest;  // null without --latest
  const Id launch_id;
  const std::vector<CaseRows> cases;

 private:
  Id add_rank(const RankInfo& rank);
  Id add_together(Place::Kind kind, const std::vector<Id>& ranks);
  void count_neighbours();
  void expect_from_wiring();

  std::map<int, Id> by_number_;
  std::vector<Id> in_order_;
  std::map<std::string, std::vector<Id>> hosts_;  // their ranks
  std::map<std::string, Id> host_ids_;
  std::map<std::vector<int>, Id> groups_;
  std::map<std::pair<std::string, int>, Id> imported_;
};

// When the run began, in seconds since 1970. Empty unless `context.date` is in ISO 8601.
std::optional<std::int64_t> date_of(const Result& result);

// Enters a run's rows, failures and skipped cases in its table. With `ranges`, each observation
// gets its limit. With --latest, what a later launch has measured again is left out.
void observe(RunView& run, Ranges* ranges = nullptr);

// What a row's data crossed. Its description is that of the whole job, and knows no NVLink domain.
Component component_of(const Row& row, const RunView& run);

}  // namespace assay
