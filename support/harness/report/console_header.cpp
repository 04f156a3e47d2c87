#include <array>
#include <set>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/core/version.h"
#include "support/harness/report/console.h"

namespace assay {
namespace {

constexpr std::size_t kMostRanksShown = 16;

std::string rank_line(const Result& result, const RankInfo& rank) {
  std::vector<std::string> parts;
  const auto add_fact = [&](const char* key, std::string_view before) {
    if (const auto fact = rank.facts.find(key); fact != rank.facts.end()) {
      parts.push_back(fmt::format("{}{}", before, printable(fact->second)));
    }
  };
  add_fact(rank.device ? "device_name" : "cpu", "");
  if (const auto pins = rank.figures.find("pin_GBps"); pins != rank.figures.end()) {
    parts.push_back(fmt::format("{:.0f} GB/s at the pins", pins->second));
  }
  add_fact("ecc", "ECC ");
  add_fact("memory", "MPI buffers: ");
  add_fact("binding", "");
  return fmt::format("  {}: {}\n", rank_label(result, rank.rank), join(parts, ", "));
}

std::string versions_line(const Attributes& environment) {
  constexpr auto kLabels = std::to_array<std::pair<const char*, const char*>>(
      {{"driver", "driver "},
       {"cuda_runtime", "CUDA "},
       {"hip_runtime", "HIP "},
       {"cublas", "cuBLAS "},
       {"nccl", "NCCL "},
       {"mpi", ""},
       {"google_benchmark", "Google Benchmark "}});
  std::vector<std::string> parts;
  for (const auto& [key, label] : kLabels) {
    if (const auto fact = environment.find(key); fact != environment.end())
      parts.push_back(label + printable(fact->second));
  }
  return fmt::format("  {}\n", join(parts, ", "));
}

}  // namespace

std::string console_header(const Result& result) {
  std::set<std::string> hosts;
  for (const RankInfo& rank : result.ranks) hosts.insert(rank.host);
  std::string text =
      fmt::format("Assay {} ({}): {} on {}\n", version(), commit(),
                  counted(result.ranks.size(), "rank"), counted(hosts.size(), "host"));
  for (std::size_t i = 0; i < std::min(result.ranks.size(), kMostRanksShown); ++i)
    text += rank_line(result, result.ranks[i]);
  if (result.ranks.size() > kMostRanksShown)
    text += fmt::format("  and {} more\n", result.ranks.size() - kMostRanksShown);
  text += versions_line(result.environment);
  for (const Skipped& skipped : result.unavailable) {
    text += fmt::format("  {} is unavailable: {}\n", printable(skipped.name),
                        printable(skipped.reason));
  }
  if (!result.drill.empty())
    text += fmt::format("  This is a drill: --inject={}\n", printable(result.drill));
  if (result.timings_meaningless) text += "  Sanitizer mode: the timings are meaningless\n";
  for (const std::string& warning : result.warnings)
    text += fmt::format("  Warning: {}\n", printable(warning));
  return text;
}

}  // namespace assay
