
#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "support/harness/startup/preflight.h"

namespace assay {
namespace {

// All that gives the figures their meaning. A new allocation is a new job, but nothing else.
Attributes identity_of(const Result& result) {
  Attributes identity = result.configuration;
  identity.insert(result.environment.begin(), result.environment.end());
  identity.erase("slurm_job_id");
  identity.erase("slurm_step_id");
  std::erase_if(identity, [](const auto& fact) {  // what NCCL chose is known only at the end
    return fact.first.starts_with("nccl_");
  });
  identity["the rank count"] = std::to_string(result.ranks.size());
  return identity;
}

Attributes identity_of(const RankInfo& rank) {
  Attributes identity{{fmt::format("the host of rank {}", rank.rank), rank.host}};
  for (const char* key : {"uuid", "memory"}) {
    if (rank.facts.contains(key))
      identity[fmt::format("the {} of rank {}", key, rank.rank)] = rank.facts.at(key);
  }
  // Another allocation may have other CPUs, but not another number of them.
  if (const auto binding = rank.facts.find("binding"); binding != rank.facts.end()) {
    identity[fmt::format("the thread count of rank {}", rank.rank)] =
        split(binding->second, ' ').front();
  }
  return identity;
}

void warn_once(Result& result, const std::string& warning) {
  if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
}

// Old figures must not pass for new ones.
void keep_origin(const Result& earlier, Result& present) {
  std::string& date = present.context.facts["date"];
  date = fact_or(earlier.context.facts, "date", date);
  std::string run = "the run of " + date;
  if (earlier.environment.contains("slurm_job_id")) {
    run += fmt::format(" (job {}, step {})", earlier.environment.at("slurm_job_id"),
                       fact_or(earlier.environment, "slurm_step_id", "none"));
  }
  if (earlier.complete) present.environment = earlier.environment;
  warn_once(
      present,
      earlier.complete
          ? fmt::format("resumed, but {} was complete: none of its figures is measured again", run)
          : fmt::format("resumed after an interruption of {}{}{}", run,
                        earlier.stopped.empty() ? "" : ": ", earlier.stopped));
}

std::vector<std::string> what_differs(const Result& present, const Result& earlier,
                                      const std::vector<std::string>& case_names) {
  constexpr std::string_view kThere = "in the file";
  if (earlier.configuration.empty())
    return {fmt::format("{} did not write it", program_invocation_short_name)};
  auto found = differences(identity_of(present), identity_of(earlier), kThere);
  for (std::size_t i = 0; found.empty() && i < present.ranks.size(); ++i) {
    found = differences(identity_of(present.ranks[i]), identity_of(earlier.ranks[i]), kThere);
  }
  const std::set<std::string> planned(case_names.begin(), case_names.end());
  for (const Row& row : earlier.rows) {
    if (found.empty() && !planned.contains(row.run_name))
      found.push_back(fmt::format("{} is not planned here", row.run_name));
  }
  return found;
}

}  // namespace

bool never_started(const Result& result) {
  return !result.complete && !result.ranks.empty() && !result.planned && result.rows.empty() &&
         result.failures.empty();
}

Result finished_earlier(const std::filesystem::path& file,
                        const std::vector<std::string>& case_names, Result& present) {
  if (is_stream(file))
    throw UsageError(fmt::format("cannot resume '{}': it is no regular file", file.string()));
  if (!std::filesystem::exists(file)) return {};
  Result earlier = read_result(file);
  if (never_started(earlier)) return {};
  if (const auto found = what_differs(present, earlier, case_names); !found.empty()) {
    throw UsageError(fmt::format("cannot resume '{}', which is from another configuration: {}",
                                 file.string(), join(found, "; ")));
  }
  // The case that the job was ended in runs again. If it hung, that stays on record.
  std::erase_if(earlier.failures, [&](const Failure& failure) {
    return failure.reason == earlier.stopped && failure.kind != Failure::Kind::hang;
  });
  if (present.drill.empty()) present.drill = earlier.drill;
  for (const std::string& warning : earlier.warnings) warn_once(present, warning);
  keep_origin(earlier, present);
  return earlier;
}

}  // namespace assay
