#include "tools/assay/check/lost_cases.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {

namespace {

// A test of GPU memory that has no size takes whatever is free, so it is lost only if none is.
bool takes_free_memory(const std::string& name) {
  const Description description = infer_description(name, {}, 1);
  const std::optional<CaseName> parts = CaseName::parse(name);
  return description.scope == Scope::device && description.component == Component::memory &&
         parts && !parts->value("bytes");
}

}  // namespace

void LostCases::add(const RunView& run) {
  if (run.is_imported()) return;  // its absences are rounded figures
  const Subject job = run.ranks.job();
  const bool has_gpu = std::ranges::any_of(
      run.ranks.ranks(), [](const RankInfo& rank) { return rank.device.has_value(); });
  const std::string kind =
      fmt::format("{} on {}: {}", run.ranks.ranks().size(), run.ranks.host_count(), job.model);
  for (const std::string& name : measured_cases(run.result)) measured_.emplace(kind, name);
  for (const Skipped& skipped : run.result.unavailable) {
    if (skipped.name.find('/') == std::string::npos) continue;
    Loss& loss = losses_[{kind, skipped.name}];
    loss.fits_any_gpu = has_gpu && takes_free_memory(skipped.name);
    // On many sound nodes only some neighbours have peer access.
    const bool by_some_ranks =
        skipped.rank && infer_description(skipped.name, {}, 1).scope != Scope::link;
    if (loss.files++ == 0 || (by_some_ranks && !loss.by_some_ranks)) {
      loss.file = run.file;
      loss.reason = skipped.reason;
      loss.by_some_ranks = by_some_ranks;
    }
    // The row is lost for the whole job, whichever rank could not run.
    for (const std::string& node : job.nodes()) loss.nodes.push_back(node);
  }
}

void LostCases::report(const LostCases* baseline, FindingList& findings) const {
  std::vector<Remark> everywhere;
  for (const auto& [key, loss] : losses_) {
    const std::string text =
        fmt::format("{}{} could not run {}: {}", loss.file,
                    loss.files > 1 ? fmt::format(" and {} more", loss.files - 1) : "",
                    short_name(key.second), loss.reason);
    const bool ran_elsewhere =
        measured_.contains(key) || (baseline != nullptr && baseline->measured_.contains(key));
    (loss.by_some_ranks || loss.fits_any_gpu || ran_elsewhere ? findings.incomplete : everywhere)
        .push_back({text, loss.nodes});
  }
  if (everywhere.size() > 1) {
    everywhere.front().text +=
        fmt::format(" (and {})", counted(everywhere.size() - 1, "more case"));
  }
  if (!everywhere.empty()) findings.warnings.push_back(everywhere.front());
}

}  // namespace assay
