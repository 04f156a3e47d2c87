#include "support/harness/startup/environment.h"

#include <array>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "support/comm/launcher.h"
#include "support/comm/mpi_library.h"
#include "support/comm/nccl.h"
#include "support/core/collectives/rounds.h"
#include "support/core/results/result.h"
#include "support/core/text.h"
#include "support/core/version.h"

namespace assay {

// Defined in a program whose CMake project calls assay_record_commit().
[[gnu::weak]] const char* project_commit();

namespace {

std::string local_date() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 40> text{};
  std::strftime(text.data(), text.size(), "%FT%T%z", localtime_r(&now, &parts));
  std::string date = text.data();
  return date.insert(date.size() - 2, ":");
}

Context context_of(const Options& options) {
  const benchmark::CPUInfo& cpu = benchmark::CPUInfo::Get();
  std::error_code ignored;
  Context context{
      .facts = {{"date", local_date()},
                {"host_name", host_name()},
                {"executable", std::filesystem::read_symlink("/proc/self/exe", ignored).string()}},
      .num_cpus = cpu.num_cpus,
      .mhz_per_cpu = static_cast<int>(cpu.cycles_per_second / 1e6),
      .cpu_scaling_enabled = cpu.scaling == benchmark::CPUInfo::ENABLED,
      .load_avg = cpu.load_avg};
  for (const auto& cache : cpu.caches)
    context.caches.push_back({cache.type, cache.level, cache.size, cache.num_sharing});
  context.facts.insert(options.destination.context.begin(), options.destination.context.end());
  return context;
}

std::vector<std::string> version_warnings(const std::vector<RankMetadata>& ranks) {
  std::map<std::string, std::map<std::string, std::vector<int>>> ranks_with;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const auto& [key, value] : ranks[rank].versions)
      ranks_with[key][value].push_back(static_cast<int>(rank));
  }
  std::vector<std::string> warnings;
  for (const auto& [key, values] : ranks_with) {
    if (values.size() < 2) continue;
    std::vector<std::string> parts;
    parts.reserve(values.size());
    for (const auto& [value, holders] : values)
      parts.push_back(fmt::format("{} on rank {}", value, number_ranges(holders)));
    warnings.push_back(fmt::format(
        "the ranks differ in {} ({}): install one build and one set of libraries everywhere", key,
        join(parts, "; ")));
  }
  return warnings;
}

std::string pairs_left_out(const Selection& selection, const Job& job) {
  const bool cross_rail = selection.groups == "cross_rail";
  if (selection.groups != "pairs" && !cross_rail) return {};
  std::size_t timed = 0;
  for (const Round& round : cross_rail ? cross_rail_rounds(job.hosts, selection.max_rounds)
                                       : pair_rounds(job.hosts, selection.max_rounds)) {
    timed += round.size();
  }
  const std::size_t all = pair_count(job.hosts, cross_rail);
  if (timed == all) return {};
  return fmt::format(
      "{} of the {} pairs are timed, so one slow link may be missed: raise --max_rounds", timed,
      all);
}

Attributes environment_of(const Job& job, const std::vector<RankMetadata>& ranks) {
  Attributes environment = tuning_variables(environ);
  environment.merge(launcher_facts());
  std::set<std::string> ecc;
  for (const RankMetadata& rank : ranks) {
    environment.insert(rank.versions.begin(), rank.versions.end());
    if (rank.facts.contains("ecc")) ecc.insert(rank.facts.at("ecc"));
  }
  if (!ecc.empty()) environment["ecc"] = ecc.size() == 1 ? *ecc.begin() : "mixed";
  if (const std::string transport = mpi_transport(); !transport.empty())
    environment["mpi_transport"] = transport;
  if (job.no_nccl.empty())  // until the cases have shown what NCCL chose
    environment["nccl_transport"] = job.ranks == 1 ? "none (one rank)" : "none (not seen)";
  return environment;
}

}  // namespace

Attributes build_versions() {
  Attributes versions{{"assay", std::string(version())},
                      {"commit", std::string(commit())},
                      {"compiler", std::string(compiler())},
                      {"google_benchmark", ASSAY_BENCHMARK_VERSION},
                      {"mpi", mpi_version()}};
  if (const std::string nccl = nccl_version(); !nccl.empty()) versions["nccl"] = nccl;
  if (project_commit != nullptr) versions["project_commit"] = project_commit();
  return versions;
}

Result describe_unstarted_run(const Options& options) {
  return {.context = context_of(options),
          .checked = options.validate,
          .ranks = {{launcher_rank(), host_name()}},
          .configuration = options.configuration};
}

Result describe_run(const Options& options, const Job& job,
                    const std::vector<RankMetadata>& ranks) {
  Result result = describe_unstarted_run(options);
  result.drill = options.drill.text;
  result.timings_meaningless = options.sanitizer_mode;
  result.environment = environment_of(job, ranks);
  result.warnings = version_warnings(ranks);
  if (std::string left_out = pairs_left_out(options.selection, job); !left_out.empty())
    result.warnings.push_back(std::move(left_out));
  result.ranks.clear();
  for (int rank = 0; rank < job.ranks; ++rank) {
    const RankMetadata& own = ranks[rank];
    result.ranks.push_back({rank, job.hosts[rank], own.device, own.facts, own.figures});
  }
  for (const Skipped& skipped :
       {Skipped{job.vendor, job.no_gpu}, Skipped{"nccl", job.no_nccl},
        Skipped{"gpu_mpi", job.no_gpu_mpi}, Skipped{"--memory", job.no_memory}}) {
    if (!skipped.reason.empty()) result.unavailable.push_back(skipped);
  }
  if (job.ports_per_rank > 0 && !job.no_rdma.empty())
    result.unavailable.push_back({"rdma", job.no_rdma});
  return result;
}

}  // namespace assay
