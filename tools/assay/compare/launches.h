#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/assay/compare/launch_time.h"
#include "tools/assay/compare/places.h"
#include "tools/assay/results/environment.h"

namespace assay {

// The time of one case at one place in one launch.
struct PlaceTime {
  PlaceId place = 0;
  bool has_best = false;
  double log_time = 0;
  double log_best = 0;  // a part without its own has its time, scaled as its job's is
};

struct CaseLaunches {
  std::string name;
  CaseProfile profile;
  std::vector<LaunchTime> times;
  std::vector<PlaceTime> jobs;   // those same times, each with the hardware of its job
  std::vector<PlaceTime> parts;  // the time of each GPU, host or link by itself
  std::size_t most_parts = 0;    // in one launch
  std::size_t fewest_parts = std::numeric_limits<std::size_t>::max();
  bool parts_are_links = false;
  std::vector<std::size_t> launches;  // that ran it, in order
  std::set<std::string> statistics;
  std::set<std::string> throttle;
  std::string failure;
  std::string untimed;  // why a launch that ran the case has no time to compare
};

// One side of a comparison. Each file is a launch.
class Launches {
 public:
  void add(const std::string& file, const Result& result);

  std::size_t count() const { return launches_.size(); }
  const std::vector<CaseLaunches>& cases() const { return cases_; }
  const CaseLaunches* find(const std::string& name) const;
  const std::vector<Place>& places() const { return places_; }

  // How many launches should have run the case. A folder may hold a file for each family, so only
  // launches that have cases in common count.
  std::size_t launches_expected(const CaseLaunches& launches) const;

  // Whether a host that ran the case in one launch found it unavailable in another.
  bool came_and_went(const CaseLaunches& launches) const;

  std::string why_unavailable(const std::string& name) const;  // or ""
  const Environment& environment() const { return environment_; }
  const std::set<std::string>& commits() const { return commits_; }
  const std::vector<std::string>& incomplete() const { return incomplete_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Launch {
    PlaceId job = 0;
    std::size_t suite = 0;  // shared by launches with cases in common
    Attributes unavailable;
  };
  struct RankPlaces {
    PlaceId gpu = 0;
    PlaceId host = 0;
  };

  PlaceId id_of(const Place& place);
  CaseLaunches& entry(const std::string& name);
  void add_remarks(const std::string& file, const Result& result);
  void add_parts(const Result& result, const CaseRows& rows, const std::vector<RankPlaces>& ranks,
                 CaseLaunches& launches);
  void add_links(const Result& result, const CaseRows& rows, CaseLaunches& launches);

  std::vector<Launch> launches_;
  std::vector<CaseLaunches> cases_;
  std::unordered_map<std::string, std::size_t> index_;
  std::vector<Place> places_;
  std::unordered_map<std::string, PlaceId> place_ids_;
  Environment environment_;
  std::set<std::string> commits_;
  std::vector<std::string> incomplete_;
  std::vector<std::string> warnings_;
  std::set<std::string> passed_on_;  // launches repeat their own warnings
};

// Each case that failed or met an uncorrected ECC error, with where and why.
std::map<std::string, std::string> failed_cases(const Result& result);

}  // namespace assay
