#include "support/core/results/inference.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/units.h"

namespace assay {
namespace {

// A soak's operation is FAMILY_OP.
bool is_case_of(const CaseName& name, std::string_view family, std::string_view operation) {
  return name.family == "soak" ? name.operation == fmt::format("{}_{}", family, operation)
                               : name.family == family && name.operation == operation;
}

// Sound H100s gave these spreads between launches with release 1.1: atomic 28%, i8 tensor 13%, the
// prolog's short copy into the GPU over 50%, and f8 tensor 6%. Its scatter and its FMA in f16 were
// 15% and 25% slower than today's kernels.
Steadiness steadiness_before_1_2(const CaseName& name, Steadiness declared) {
  const bool is_tensor = name.family == "compute" && name.operation == "tensor";
  if (is_case_of(name, "compute", "atomic") || is_case_of(name, "compute", "scatter") ||
      (is_case_of(name, "compute", "fma") && name.type == "f16") ||
      (is_tensor && name.type == "i8") ||
      (is_case_of(name, "copy", "h2d") && name.bytes() <= 64 * kMiB)) {
    return Steadiness::noisy;
  }
  return is_tensor && name.type == "f8" ? std::max(declared, Steadiness::variable) : declared;
}

// Resuming used to leave only a warning of the hang that had ended the earlier run.
void recover_hang(const std::string& warning, Result& result) {
  constexpr std::string_view kTimeOut = ": timed out after ";
  const std::size_t reason = warning.find(kTimeOut);
  if (!warning.starts_with("resumed after an interruption") || reason == kNowhere) return;
  const auto is_named = [&](const Row& row) { return contains(warning, row.run_name); };
  if (const auto row = std::ranges::find_if(result.rows, is_named); row != result.rows.end())
    result.failures.push_back({row->run_name, {}, warning.substr(reason + 2), Failure::Kind::hang});
}

void correct_before_1_2(Result& result) {
  for (Row& row : result.rows) {
    const std::optional<CaseName> name = CaseName::parse(row.run_name);
    if (name && name->on_gpu())
      row.description->steadiness = steadiness_before_1_2(*name, row.description->steadiness);
  }
  if (std::ranges::count(result.failures, Failure::Kind::hang, &Failure::kind) > 0) return;
  for (const std::string& warning : result.warnings) recover_hang(warning, result);
}

Description description_among_ranks(const CaseName& name, std::size_t hosts) {
  const std::string& operation = name.operation;
  const bool in_pairs =
      name.family == "mpi" && (operation == "latency" || operation == "bw" || operation == "bibw");
  return {in_pairs ? Scope::link : Scope::job,
          name.value("via") == "network"
              ? Component::network
              : component_between(name.where, name.number("ranks").value_or(0), hosts),
          name.family == "nccl" ? Steadiness::variable : Steadiness::noisy};
}

// A row of the same operation speaks for a case that has none.
Description description_without_a_row(const std::string& case_name, const Result& result,
                                      std::size_t hosts) {
  if (result.plain.contains(case_name)) return {};
  if (const std::optional<CaseName> name = CaseName::parse(case_name)) {
    const std::string stem = fmt::format("{}/{}/{}/", name->family, name->operation, name->where);
    for (const Row& row : result.rows) {
      if (row.description->scope == Scope::device && row.run_name.starts_with(stem))
        return *row.description;
    }
  }
  return infer_description(case_name, {}, hosts);
}

}  // namespace

Component component_between(std::string_view where, std::size_t ranks, std::size_t hosts) {
  if (hosts > 1) return Component::network;
  if (where == "host") return Component::cpu;
  if (where == "staged" || where == "mixed") return Component::host_link;
  return ranks == 1 ? Component::memory : Component::gpu_links;  // one rank only copies
}

Description infer_description(std::string_view case_name, const Metrics& counters,
                              std::size_t hosts) {
  using enum Component;
  const std::optional<CaseName> name = CaseName::parse(case_name);
  if (!name) return {};
  const std::string& family = name->family;
  const std::string& operation = name->operation;

  if (family == "rdma") {
    return {name->value("via") ? Scope::device : Scope::link, network,
            operation == "latency" ? Steadiness::noisy : Steadiness::variable};
  }
  if (family == "link") {
    return name->on_gpu() ? Description{Scope::link, gpu_links, Steadiness::variable}
                          : Description{Scope::link, cpu, Steadiness::noisy};
  }
  if (name->value("ranks") || name->value("groups") || counters.contains("algbw_GBps"))
    return description_among_ranks(*name, hosts);
  if (name->where == "host") return {Scope::host, cpu, Steadiness::noisy};
  if (family == "copy" && operation == "peer")
    return {Scope::link, gpu_links, Steadiness::variable};
  if (family == "copy" && operation != "d2d") {
    return {Scope::device, host_link,
            name->type == "pageable" ? Steadiness::noisy : Steadiness::variable};
  }
  if (family == "latency" && operation != "chase") return {Scope::device, cpu, Steadiness::noisy};
  const bool soaks_arithmetic =
      family == "soak" &&
      (operation.starts_with("gemm") || operation.starts_with("compute") || operation == "pulse");
  const bool computes =
      family == "compute" || family == "gemm" || soaks_arithmetic || counters.contains("TFLOPS");
  return {Scope::device, computes ? compute : memory, Steadiness::steady};
}

bool is_assays_family(std::string_view family) {
  return is_one_of(family, {"memtest", "stream", "compute", "gemm", "link", "copy", "latency",
                            "nccl", "overlap", "mpi", "rdma", "soak"});
}

bool takes_free_memory(const CaseName& name) {
  const bool tests_memory =
      name.family == "memtest" || (name.family == "soak" && name.operation.starts_with("memtest"));
  return tests_memory && name.on_gpu() && !name.value("bytes");
}

bool is_on_integers(std::string_view case_name) {
  const auto type = enum_named<DataType>(CaseName::parse(case_name).value_or(CaseName{}).type);
  return type && !is_float(*type);
}

std::optional<int> gpu_index(const RankInfo& rank) {
  const auto index = rank.figures.find("index");
  if (!rank.device || index == rank.figures.end()) return std::nullopt;
  return static_cast<int>(std::clamp(index->second, 0.0, 1e6));
}

std::size_t host_count(const Result& result) {
  return distinct(result.ranks, &RankInfo::host).size();
}

void describe_cases(Result& result) {
  const std::size_t hosts = host_count(result);
  for (Row& row : result.rows) {
    if (!row.description) row.description = infer_description(row.run_name, row.counters, hosts);
  }
  const std::string release = fact_or(result.environment, "assay");
  if (release.starts_with("1.0.") || release.starts_with("1.1.")) correct_before_1_2(result);
  for (Failure& failure : result.failures) {
    if (!failure.description)
      failure.description = description_without_a_row(failure.name, result, hosts);
  }
  for (Skipped& skipped : result.unavailable) {
    if (!skipped.description && !skipped.is_back_end())
      skipped.description = description_without_a_row(skipped.name, result, hosts);
  }
}

}  // namespace assay
