#include "tools/assay/check/lost_cases.h"

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "tools/assay/results/presentation.h"

namespace assay {

void LostCases::add(const std::string& file, const Result& result, const RankTable& rank_table) {
  if (result.context.facts.contains("imported_from")) return;  // its absences are rounded figures
  const std::string kind = fmt::format("{} on {}: {}", rank_table.ranks().size(),
                                       rank_table.host_count(), rank_table.job().model);
  for (const std::string& name : measured_cases(result)) measured_.emplace(kind, name);
  for (const Skipped& skipped : result.unavailable) {
    if (skipped.name.find('/') == std::string::npos) continue;
    Loss& loss = losses_[{kind, skipped.name}];
    // On many sound nodes only some neighbours have peer access.
    const bool by_some_ranks =
        skipped.rank && infer_description(skipped.name, {}, 1).scope != Scope::link;
    if (loss.files == 0 || (by_some_ranks && !loss.by_some_ranks))
      loss = {file, skipped.reason, loss.files, by_some_ranks};
    ++loss.files;
  }
}

LostCases::Remarks LostCases::remarks(const LostCases* baseline) const {
  Remarks remarks;
  std::vector<std::string> everywhere;
  for (const auto& [key, loss] : losses_) {
    const std::string text =
        fmt::format("{}{} could not run {}: {}", loss.file,
                    loss.files > 1 ? fmt::format(" and {} more", loss.files - 1) : "",
                    short_name(key.second), loss.reason);
    const bool ran_elsewhere =
        measured_.contains(key) || (baseline != nullptr && baseline->measured_.contains(key));
    (loss.by_some_ranks || ran_elsewhere ? remarks.incomplete : everywhere).push_back(text);
  }
  if (everywhere.size() > 1)
    everywhere.front() += fmt::format(" (and {})", counted(everywhere.size() - 1, "more case"));
  if (!everywhere.empty()) remarks.warnings.push_back(everywhere.front());
  return remarks;
}

}  // namespace assay
