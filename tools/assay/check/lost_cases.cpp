#include "tools/assay/check/lost_cases.h"

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {

void LostCases::add(const RunView& run) {
  if (run.is_imported()) return;  // its absences are rounded figures
  const Subject job = run.ranks.job();
  const std::string kind =
      fmt::format("{} on {}: {}", run.ranks.ranks().size(), run.ranks.host_count(), job.model);
  for (const std::string& name : measured_cases(run.result)) measured_.emplace(kind, name);
  for (const Skipped& skipped : run.result.unavailable) {
    if (skipped.name.find('/') == std::string::npos) continue;
    Loss& loss = losses_[{kind, skipped.name}];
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
    (loss.by_some_ranks || ran_elsewhere ? findings.incomplete : everywhere)
        .push_back({text, loss.nodes});
  }
  if (everywhere.size() > 1) {
    everywhere.front().text +=
        fmt::format(" (and {})", counted(everywhere.size() - 1, "more case"));
  }
  if (!everywhere.empty()) findings.warnings.push_back(everywhere.front());
}

}  // namespace assay
