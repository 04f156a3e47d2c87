#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/judge/changes/cases.h"
#include "support/judge/changes/change_points.h"
#include "support/judge/changes/environment.h"

namespace assay {

// The file of --commits: each commit's place in it, oldest first.
struct CommitList {
  std::string file;
  std::map<std::string, std::size_t> places;
};

// Many results of one kind of hardware. Hosts of that kind may take turns, as in a pool for CI.
class Timeline {
 public:
  void add(const std::string& file, const Result& result);

  // Call it once all are added. The order is by date, unless there is a list. Throws UsageError if
  // there is nothing to order by, if the hardware differs, or if the results are too few.
  void put_in_order(const CommitList& list = {});

  Id id_of(const Launch* point) const { return static_cast<Id>(point - table.launches.data()); }
  Id host_of(const Launch* point) const { return table.participants[point->job].slot; }
  const Environment& environment(const Launch* point) const { return environments_[id_of(point)]; }

  // Equal for runs with the same flags. Empty for one that broke off or failed, or ran no case.
  std::optional<std::size_t> load_of(const Launch* point) const { return loads_[id_of(point)]; }

  Observations table;
  std::vector<const Launch*> points;
  std::vector<std::size_t> order;  // by launch: its place among the points
  bool is_pool = false;  // false of one host, and of hosts that each replaced the one before
  std::vector<std::string> warnings;

 private:
  std::vector<Environment> environments_;          // by launch
  std::vector<std::optional<std::size_t>> loads_;  // likewise
};

struct HealthMeasure {
  const char* name;
  const char* unit;
};
inline constexpr HealthMeasure kTemperature{"temperature", "°C"};
inline constexpr HealthMeasure kRemappedRows{"remapped rows", "rows"};

// One case over time, as whole jobs or at one place; or one measure of a GPU's health. It points
// into the timeline.
struct CaseHistory {
  const CaseRecord* record = nullptr;  // null for health
  const Place* place = nullptr;        // null for the whole case
  std::string part;                    // the places that got slower, such as "n07 GPU 3"
  std::vector<const Launch*> points;
  std::vector<double> values;  // logarithms of times, or health in its unit
  SeriesFit fit;
  const HealthMeasure* measure = nullptr;

  std::string name() const { return measure != nullptr ? measure->name : record->name; }
  std::string label() const;
};

struct HistoryChange {
  const CaseHistory* series = nullptr;
  Shift shift;
  std::vector<EnvironmentChange> environment;  // across it

  const Launch& first_bad() const { return *series->points[shift.first]; }
  const Launch& last_good() const {
    return *series->points[shift.earliest - (shift.is_drift ? 0 : 1)];
  }
  const Launch& last() const { return *series->points[shift.last]; }
  std::string label(const Launch& point) const;  // its commit; its date, if that does not change
  double fraction() const { return as_fraction(shift.change); }
  const char* kind() const { return shift.is_drift ? "drift" : "step"; }
  std::string_view status() const;  // stands, mended or improvement
};

// Its faults with a text are the cases that failed in the latest result.
struct History : Findings {
  std::size_t results = 0;
  std::vector<CaseHistory> cases;
  std::vector<CaseHistory> parts;  // where only some hosts or GPUs got slower
  std::vector<CaseHistory> health;
  std::vector<HistoryChange> changes;  // slowdowns that stand come first
};

// Fills in `health`, with the measures whose names the filter takes.
void follow_health(const Timeline& timeline, const NameFilter& filter, History& history);

// Throws UsageError if the filter leaves no case.
History history_of(const Timeline& timeline, const ChangeCriteria& criteria);

}  // namespace assay
