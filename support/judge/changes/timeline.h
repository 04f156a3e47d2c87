#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/judge/changes/environment.h"
#include "support/judge/observations.h"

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
  const Environment& environment(const Launch* point) const { return environments_[id_of(point)]; }

  Observations table;
  std::vector<const Launch*> points;
  std::vector<std::string> warnings;

 private:
  void order_by_date();
  void order_by_commits(const CommitList& list);

  std::vector<Environment> environments_;  // by launch
};

}  // namespace assay
