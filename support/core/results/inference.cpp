#include "support/core/results/inference.h"

#include "support/core/results/case_name.h"

namespace assay {

Description infer_description(std::string_view case_name, const Metrics& counters,
                              std::size_t hosts) {
  using enum Component;
  const std::optional<CaseName> name = CaseName::parse(case_name);
  if (!name) return {};
  const std::string& family = name->family;
  const std::string& operation = name->operation;

  if (family == "link") {
    return name->on_gpu() ? Description{Scope::link, gpu_links, Steadiness::variable}
                          : Description{Scope::link, cpu, Steadiness::noisy};
  }
  if (name->value("ranks") || name->value("groups") || counters.contains("algbw_GBps")) {
    const bool in_pairs =
        family == "mpi" && (operation == "latency" || operation == "bw" || operation == "bibw");
    return {in_pairs ? Scope::link : Scope::job,
            name->value("via") == "network"
                ? network
                : component_between(name->where, name->number("ranks").value_or(0), hosts),
            family == "nccl" ? Steadiness::variable : Steadiness::noisy};
  }
  if (name->where == "host") return {Scope::host, cpu, Steadiness::noisy};
  if (family == "copy" && operation == "peer")
    return {Scope::link, gpu_links, Steadiness::variable};
  if (family == "copy" && operation != "d2d") {
    return {Scope::device, host_link,
            name->type == "pageable" ? Steadiness::noisy : Steadiness::variable};
  }
  if (family == "latency" && operation != "chase") return {Scope::device, cpu, Steadiness::noisy};
  const bool computes =
      family == "compute" || family == "gemm" || operation == "gemm" || counters.contains("TFLOPS");
  return {Scope::device, computes ? compute : memory, Steadiness::steady};
}

std::size_t host_count(const Result& result) {
  std::set<std::string_view> hosts;
  for (const RankInfo& rank : result.ranks) hosts.insert(rank.host);
  return hosts.size();
}

void describe_rows(Result& result) {
  const std::size_t hosts = host_count(result);
  for (Row& row : result.rows) {
    if (!row.description) row.description = infer_description(row.run_name, row.counters, hosts);
  }
}

}  // namespace assay
