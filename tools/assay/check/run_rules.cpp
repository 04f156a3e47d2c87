// Rules on what a run itself says went wrong, or was left undone.

#include <algorithm>

#include <fmt/core.h>

#include "support/core/collectives/nccl_log.h"
#include "support/core/results/case_name.h"
#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "tools/assay/check/expected_ranges.h"
#include "tools/assay/check/link_floor.h"
#include "tools/assay/check/rank_figures.h"
#include "tools/assay/check/rules.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// A CUDA context and the driver keep about 1% of a large GPU, and 7% of a small one.
constexpr double kFullCoveragePct = 90;

// A failed case has no row, so one of the same operation that passed speaks for it.
Description description_of(const Failure& failure, const RunView& run) {
  if (const std::optional<CaseName> name = CaseName::parse(failure.name)) {
    const std::string stem = fmt::format("{}/{}/{}/", name->family, name->operation, name->where);
    for (const Row& row : run.result.rows) {
      if (row.run_name.starts_with(stem) && row.description->scope == Scope::device)
        return *row.description;
    }
  }
  return infer_description(failure.name, {}, run.ranks.host_count());
}

// Only Assay's own kernels name an SM or a cell of memory, so then no library is to blame.
Remedy remedy_for(const Mismatch& mismatch, const Description& description, const RunView& run) {
  if (!mismatch.library.empty()) return Remedy::retest;
  const bool located =
      mismatch.sm || (mismatch.address && description.component == Component::memory);
  const bool for_vendor = located && description.scope == Scope::device && run.result.drill.empty();
  return for_vendor ? Remedy::return_to_vendor : Remedy::drain;
}

// Calls `use` for each GPU's own figures in each row that has this counter.
void for_each_gpu_with(std::string_view key, const RunView& run, const auto& use) {
  for (const CaseRows& rows : run.cases) {
    for (const Row* row : rows.rows) {
      if (row->description->scope != Scope::device || !row->counters.contains(key)) continue;
      if (row->rank_times_ns.empty()) use(*row, run.ranks.ranks().front(), RankFigures(*row));
      for (std::size_t i = 0; i < row->rank_times_ns.size(); ++i) {
        const RankInfo* rank = run.ranks.find(static_cast<int>(i));
        if (rank != nullptr) use(*row, *rank, RankFigures(*row, i));
      }
    }
  }
}

bool lists(const std::string& transports, std::string_view name) {
  return std::ranges::count(split(transports, ','), name, trim) > 0;
}

// Why the data should have gone another way, or "".
std::string detour(const Row& row, const RunView& run) {
  const auto fact = [&](std::string_view key) {
    return fact_or(row.details, key, fact_or(run.result.environment, key));
  };
  const auto all_have = [&](std::string_view key) {
    return std::ranges::all_of(run.ranks.ranks(), [&](const RankInfo& rank) {
      return figure_or_zero(rank.figures, key) > 0;
    });
  };
  const std::string transport = fact("nccl_transport");
  const Component component = run.component_of(row);
  if (component != Component::gpu_links && component != Component::network) return {};
  const bool has_nvlink =
      all_have("nvswitch") ||
      (all_have("nvlinks_active") && std::ranges::all_of(run.ranks.ranks(), is_fully_wired));
  if (has_nvlink &&
      (lists(transport, "SHM") || (component == Component::gpu_links && uses_network(transport))))
    return fmt::format("NCCL used {} between GPUs that NVLink connects", transport);
  if (component == Component::network && all_have("rdma_ports") && lists(transport, "Socket"))
    return "NCCL used sockets, although every host has an active RDMA port";
  return {};
}

}  // namespace

// A hang is no finding: the rank that reports one is seldom the one that caused it.
void check_failures(const RunView& run, FindingList& findings) {
  for (const Failure& failure : run.result.failures) {
    if (failure.kind == Failure::Kind::hang) continue;
    const bool wrong = failure.kind == Failure::Kind::wrong;
    const Description description = description_of(failure, run);
    Finding finding{.subject = run.ranks.subject(failure.rank, failure.name),
                    .problem = wrong ? "wrong data" : "error",
                    .component = node_component(description.component),
                    .basis = "failure",
                    .name = failure.name,
                    .evidence = (wrong ? "wrong data: " : "error: ") + failure.reason};
    if (!finding.subject.hosts.empty()) finding.remedy = Remedy::retest;
    if (failure.mismatches.empty()) findings.add(finding);
    for (const Mismatch& mismatch : failure.mismatches) {
      finding.subject = run.ranks.subject(mismatch.rank, failure.name);
      finding.evidence =
          "wrong data: " +
          (mismatch.rank == failure.rank || mismatch.text.empty() ? failure.reason : mismatch.text);
      finding.remedy = remedy_for(mismatch, description, run);
      finding.problem = "wrong data";
      if (!mismatch.library.empty())
        finding.problem += fmt::format(", from {} or the card", mismatch.library);
      findings.add(finding);
    }
  }
}

void check_completeness(const RunView& run, FindingList& findings) {
  const Result& result = run.result;
  const auto add = [&](const std::string& what) {
    findings.incomplete.push_back({run.file + ' ' + what, run.ranks.job().nodes()});
  };
  if (!result.complete) add(incompleteness(result));
  if (result.complete && result.rows.empty() && result.failures.empty())
    add("holds no measurement");
  for (const Failure& failure : result.failures) {
    if (failure.kind == Failure::Kind::hang)
      add(fmt::format("hung in {}: {}", failure.name, failure.reason));
  }
}

// A size that the user chose, or memory shared with ranks or the host, is a partial test on
// purpose.
void check_memory_coverage(const RunView& run, FindingList& findings) {
  std::set<int> named;
  const auto judge = [&](const Row& row, const RankInfo& rank, const RankFigures& figures) {
    const double coverage = *figures.counter("coverage_pct");
    if (coverage >= kFullCoveragePct) return;
    const std::optional<CaseName> name = CaseName::parse(row.run_name);
    const bool chosen = (name && name->value("bytes")) || run.ranks.ranks_on_gpu(rank) > 1 ||
                        fact_or(row.details, "memory") == "shared with the host" ||
                        run.result.timings_meaningless;
    if (!named.insert(2 * rank.rank + (chosen ? 1 : 0)).second) return;
    const Subject gpu = run.ranks.subject(rank, true);
    (chosen ? findings.warnings : findings.incomplete)
        .push_back({fmt::format("{} covered only {} of the memory of {}{}",
                                short_name(row.run_name), percent(coverage / 100), gpu.label(),
                                chosen ? "" : "; another process may hold the rest"),
                    gpu.nodes(), "coverage"});
  };
  for_each_gpu_with("coverage_pct", run, judge);
}

void check_sms(const RunView& run, FindingList& findings) {
  std::set<int> with_fewer;
  const auto judge = [&](const Row& row, const RankInfo& rank, const RankFigures& figures) {
    const auto count = [&](std::string_view key) { return figures.counter(key).value_or(0); };
    Finding finding{.subject = run.ranks.subject(rank, true),
                    .component = NodeComponent::compute,
                    .basis = "sms",
                    .name = row.run_name};
    const double visible = std::max(count("sms_visible"), count("sms_tested"));
    if (count("sms_tested") < visible) {
      findings.incomplete.push_back(
          {fmt::format("{} ran on only {} of the {} SMs of {}", short_name(row.run_name),
                       count("sms_tested"), visible, finding.subject.label()),
           finding.subject.nodes(), "SMs"});
    }
    if (count("slow_sms") > 0 && !run.result.timings_meaningless) {
      finding.problem = "slow SM";
      finding.evidence =
          fmt::format("SM {} takes {:.2f} times the cycles of the others ({} slow in all)",
                      count("slowest_sm"), count("slowest_sm_ratio"), count("slow_sms"));
      findings.add(finding);
    }
    const bool is_slice = is_gpu_slice(finding.subject.model);
    if (visible < count("sms_of_model") && !is_slice && run.ranks.ranks_on_gpu(rank) == 1 &&
        with_fewer.insert(rank.rank).second) {
      finding.problem = "missing SMs";
      finding.remedy = Remedy::reconfigure;
      finding.evidence =
          fmt::format("{} SMs are available, of the model's {}", visible, count("sms_of_model"));
      finding.cause = "a limit set through MPS or by the hypervisor";
      finding.slows_gpu = true;
      findings.add(finding);
    }
  };
  for_each_gpu_with("sms_tested", run, judge);
}

void check_transport(const RunView& run, FindingList& findings) {
  if (run.ranks.shares_gpus()) return;
  std::set<Component> named;
  for (const CaseRows& rows : run.cases) {
    const Row& row = *rows.rows.front();
    if (!row.details.contains("nccl_transport")) continue;
    const Component component = run.component_of(row);
    const std::string evidence = named.contains(component) ? "" : detour(row, run);
    if (evidence.empty()) continue;
    named.insert(component);
    std::vector<std::string> settings;
    for (const char* key : {"NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL", "NCCL_IB_DISABLE", "NCCL_NET"}) {
      const std::string value = fact_or(run.result.environment, key, "0");
      if (value != "0") settings.push_back(fmt::format("{}={}", key, value));
    }
    findings.add({.subject = run.ranks.job(),
                  .problem = "slow transport",
                  .component = node_component(component),
                  .remedy = Remedy::reconfigure,
                  .basis = "transport",
                  .name = row.run_name,
                  .evidence = evidence,
                  .cause = join(settings, ", ")});
  }
}

}  // namespace assay
