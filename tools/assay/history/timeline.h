#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/assay/compare/launch_time.h"
#include "tools/assay/results/environment.h"

namespace assay {

struct CaseTime {
  std::size_t place = 0;  // of the case in the timeline
  LaunchTime time;
  std::optional<double> median_gpu;  // its log time less the job's, which is the slowest GPU's
};

// What history keeps of one result.
struct HistoryPoint {
  std::string file;
  std::string date;
  std::optional<std::int64_t> seconds;
  std::string commit;
  std::string hardware;
  std::string hosts;
  std::string incomplete;  // why, or ""
  std::map<std::string, std::string> failed;
  Environment environment;
  std::vector<CaseTime> times;

  const std::string& label() const { return commit.empty() ? file : commit; }
};

// Many results of one kind of hardware.
class Timeline {
 public:
  static constexpr std::size_t kFewestPoints = 5;

  void add(const std::string& file, const Result& result);

  // By date, or by the commits that `commits_file` lists, oldest first. Throws UsageError if there
  // is nothing to order by, if the hardware differs, or if the results are too few.
  void put_in_order(const std::string& commits_file);

  std::vector<HistoryPoint> points;
  std::vector<std::string> cases;
  std::vector<CaseProfile> profiles;  // by case
  std::vector<std::string> warnings;

 private:
  void order_by_date();
  void order_by_commits(const std::string& commits_file);

  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace assay
