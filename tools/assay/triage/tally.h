#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/record.h"
#include "tools/assay/triage/vendor_code.h"

namespace assay::triage {

// What sets findings apart: the kind, whether it is the user's, what, the kernel, place and
// function.
using FindingKey = std::tuple<Kind, bool, std::string, std::string, std::string, std::string>;

// Folds reports into findings. Its memory is bounded: past a limit it stops telling places apart,
// and then kernels, but never the user from a vendor.
class FindingTally {
 public:
  explicit FindingTally(const VendorCode& vendor) : vendor_(&vendor) {}

  void add(const Record& record, const std::string& log, std::optional<int> rank);

  // The failing ones first.
  std::vector<Finding> judged(bool libraries_skipped) const;

 private:
  // Both return an index into findings_.
  std::size_t classify(const Record& record, const std::string& log);
  std::size_t find_or_add(Finding&& finding);

  const VendorCode* vendor_;
  using Sites = std::vector<Site>;
  std::map<std::tuple<Kind, std::string, Site, Site, Site, Sites, Sites>, std::size_t, std::less<>>
      recent_;
  std::map<FindingKey, std::size_t> index_;
  std::vector<Finding> findings_;
  std::array<std::size_t, 2> sizes_{};  // in vendors' code, in the user's
};

// Folds causes that differ only in their numbers, and keeps a few of each sort.
class CauseTally {
 public:
  void add(Stop stop, std::string_view evidence, std::uint64_t count = 1);
  void add(const CauseTally& other);
  bool empty() const { return causes_.empty(); }

  // The most telling first, without those that only follow from another.
  std::vector<Cause> sorted() const;

 private:
  std::vector<Cause> causes_;
};

}  // namespace assay::triage
