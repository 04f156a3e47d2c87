#include <array>
#include <map>

#include <fmt/core.h>

#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/core/version.h"
#include "support/harness/report/console.h"

namespace assay {
namespace {

std::string header_line(const std::string& text) { return wrapped(text, kConsoleWidth, 2); }

std::string equipment_of(const RankInfo& rank, bool with_port) {
  std::vector<std::string> parts;
  const auto add_fact = [&](const char* key, std::string_view before) {
    if (const auto fact = rank.facts.find(key); fact != rank.facts.end())
      parts.push_back(fmt::format("{}{}", before, printable(fact->second)));
  };
  add_fact(rank.device ? "device_name" : "cpu", "");
  if (const auto pins = rank.figures.find("pin_GBps"); pins != rank.figures.end())
    parts.push_back(fmt::format("{:.0f} GB/s in theory", pins->second));
  add_fact("ecc", "ECC ");
  add_fact("memory", "MPI buffers: ");
  if (with_port) add_fact("nic", "RDMA port ");
  return join(parts, ", ");
}

// Ranks with the same equipment share a line.
std::string rank_lines(const Result& result) {
  std::map<std::string, std::vector<int>> ranks_with;
  for (const RankInfo& rank : result.ranks)
    ranks_with[equipment_of(rank, result.ranks.size() <= 2)].push_back(rank.rank);
  std::string text;
  for (const auto& [equipment, ranks] : ranks_with) {
    if (ranks.size() > 1) {
      text += header_line(fmt::format("ranks {}: {}", number_ranges(ranks), equipment));
      continue;
    }
    const std::string binding = fact_or(result.ranks.at(ranks[0]).facts, "binding");
    text += header_line(fmt::format("{}: {}{}", rank_label(result, ranks[0]), equipment,
                                    binding.empty() ? "" : ", " + printable(binding)));
  }
  return text;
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
  return header_line(join(parts, ", "));
}

}  // namespace

std::string console_header(const Result& result) {
  std::string text =
      fmt::format("Assay {} ({}): {} on {}\n", version(), commit(),
                  counted(result.ranks.size(), "rank"), counted(host_count(result), "host"));
  text += rank_lines(result) + versions_line(result.environment);
  for (const Skipped& skipped : result.unavailable)
    text += header_line(printable(skipped.name + " is unavailable: " + skipped.reason));
  constexpr double kLongRunSeconds = 20;
  const auto seconds = parse_number<double>(fact_or(result.context.facts, "planned_seconds"));
  if (seconds >= kLongRunSeconds) {
    text += fmt::format("  This run takes about {}, for {}\n", format_duration(*seconds),
                        counted(result.planned.value_or(0), "case"));
  }
  if (!result.drill.empty())
    text += fmt::format("  This is a drill: --inject={}\n", printable(result.drill));
  if (result.timings_meaningless) text += "  Sanitizer mode: the timings are meaningless\n";
  for (const std::string& warning : result.warnings)
    text += header_line("Warning: " + printable(warning));
  return text;
}

}  // namespace assay
