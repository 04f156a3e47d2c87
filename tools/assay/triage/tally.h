#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <vector>

#include "support/core/lists.h"
#include "support/core/scan.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/record.h"
#include "tools/assay/triage/vendor_code.h"

namespace assay::triage {

// What sets findings apart: the kind, whether it is the user's, what, the kernel, place and
// function.
using FindingKey = std::tuple<Kind, bool, std::string, std::string, std::string, std::string>;

inline constexpr std::size_t kMostPlaces = 1000;
inline constexpr std::size_t kMostKernels = 1500;
inline constexpr std::size_t kMostOtherPlaces = 8;
inline constexpr std::size_t kMostRecent = 1024;

inline std::string place_of(const Site& site) {
  if (!site.source.empty()) return site.source;
  if (site.module.empty()) return site.offset;
  return std::string(file_name(site.module)) + "+" + site.offset;
}

// 'cudaErrorInvalidValue (error 1) in cudaFreeHost' from the tool's whole sentence.
inline std::string short_title(std::string_view what) {
  if (what.ends_with('.')) what.remove_suffix(1);
  if (!consume(what, "Program hit ")) return std::string(what);
  std::string title(before(before(what, " due to "), " on CUDA API call"));
  const std::string_view call = after(what, "CUDA API call to ");
  if (!call.empty()) title.append(" in ").append(before(call, "."));
  return title;
}

// A library that is handed a bad pointer or unwritten memory fails in its own kernel.
inline bool may_be_the_callers_fault(Kind kind, bool libraries_skipped) {
  if (kind == Kind::uninitialized) return !libraries_skipped;
  return kind == Kind::invalid_access || kind == Kind::other;
}

// A file and line name one place; an offset does so only with its function.
inline FindingKey key_of(const Finding& finding) {
  const std::string function = finding.place.starts_with("0x") ? finding.function : "";
  return {finding.kind, finding.vendor_reason.empty(), finding.what, finding.kernel, finding.place,
          function};
}

inline bool same_but_for_numbers(std::string_view a, std::string_view b) {
  const auto is_word = [](char c) { return !is_digit(c); };
  return std::ranges::equal(a | std::views::filter(is_word), b | std::views::filter(is_word));
}

// Folds reports into findings. Its memory is bounded: past a limit it stops telling places apart,
// and then kernels, but never the user from a vendor.
class FindingTally {
 public:
  explicit FindingTally(const VendorCode& vendor) : vendor_(&vendor) {}

  void add(const Record& record, const std::string& log, std::optional<int> rank) {
    // A large log repeats a few reports, which need not be classified again.
    const auto report = std::tie(record.kind, record.what, record.site, record.outermost,
                                 record.caller(), record.others, record.outer_frames);
    auto seen = recent_.find(report);
    if (seen == recent_.end()) {
      if (recent_.size() == kMostRecent) recent_.clear();
      seen = recent_.emplace(report, classify(record, log)).first;
    }
    Finding& finding = findings_[seen->second];
    finding.count += record.count;
    if (record.kind == Kind::race) finding.hazards += record.amount;
    if (record.kind == Kind::leak) finding.leaked_bytes += record.amount;
    if (rank) finding.ranks.insert(*rank);
  }

  // The failing ones first.
  std::vector<Finding> judged(bool libraries_skipped) const {
    std::vector<Finding> findings = findings_;
    for (Finding& finding : findings) {
      finding.fails = finding.vendor_reason.empty() ||
                      may_be_the_callers_fault(finding.kind, libraries_skipped);
    }
    // Faults in kernels come before the API errors and leaks that follow from them.
    std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
      return std::pair(!finding.fails, finding.kernel.empty());
    });
    return findings;
  }

 private:
  // This and the next return an index into findings_.
  std::size_t classify(const Record& record, const std::string& log) {
    const Site& site = record.site.empty() ? record.caller() : record.site;
    const std::string& kernel =
        record.outermost.empty() ? record.site.function : record.outermost.function;
    const std::size_t index =
        find_or_add({.kind = record.kind,
                     .what = short_title(record.what),
                     .kernel = kernel,
                     .function = site.function == kernel ? "" : site.function,
                     .place = place_of(site),
                     .vendor_reason = std::string(vendor_->reason_for(record)),
                     .line = record.line});
    Finding& finding = findings_[index];
    if (finding.count == 0) finding.log = log;
    for (const Site& other : record.others) {
      if (finding.other_places.size() == kMostOtherPlaces) break;
      std::string place = place_of(other);
      if (!contains(finding.other_places, place)) finding.other_places.push_back(std::move(place));
    }
    return index;
  }

  std::size_t find_or_add(Finding&& finding) {
    std::size_t& size = sizes_.at(finding.vendor_reason.empty() ? 1 : 0);
    if (size >= kMostPlaces && !index_.contains(key_of(finding))) {
      finding.place = "further places";
      finding.function.clear();
    }
    if (size >= kMostKernels && !index_.contains(key_of(finding))) {
      finding.what = "Further reports";
      finding.kernel.clear();
    }
    const auto [entry, added] = index_.try_emplace(key_of(finding), findings_.size());
    if (added) {
      findings_.push_back(std::move(finding));
      ++size;
    }
    return entry->second;
  }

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
  void add(Stop stop, std::string_view evidence, std::uint64_t count = 1) {
    constexpr std::size_t kLongestEvidence = 400;
    constexpr int kMostOfASort = 4;
    evidence = evidence.substr(0, kLongestEvidence);
    for (Cause& cause : causes_) {
      if (cause.stop != stop || !same_but_for_numbers(cause.evidence, evidence)) continue;
      cause.count += count;
      return;
    }
    if (std::ranges::count(causes_, stop, &Cause::stop) < kMostOfASort)
      causes_.push_back({stop, std::string(evidence), count});
  }

  void add(const CauseTally& other) {
    for (const Cause& cause : other.causes_) add(cause.stop, cause.evidence, cause.count);
  }

  bool empty() const { return causes_.empty(); }

  // The most telling first, without those that only follow from another.
  std::vector<Cause> sorted() const {
    std::vector<Cause> causes = causes_;
    std::ranges::stable_sort(causes, {}, &Cause::stop);
    if (!causes.empty() && causes.front().stop <= Stop::killed) {
      std::erase_if(causes, [](const Cause& cause) { return cause.stop == Stop::cancelled; });
    }
    return causes;
  }

 private:
  std::vector<Cause> causes_;
};

}  // namespace assay::triage
