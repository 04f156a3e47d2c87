// Rules on what a run left undone, and on what its workloads observed.

#include "support/core/units.h"
#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// Calls `use` for each GPU's own figures in each row that has this counter.
void for_each_gpu_with(std::string_view key, const RunView& run, const auto& use) {
  for (const Row& row : run.result.rows) {
    const bool is_figure = row.aggregate.empty() || row.aggregate == "median";
    if (!is_figure || row.description->scope != Scope::device || !row.counters.contains(key))
      continue;
    if (row.rank_times_ns.empty()) use(row, run.ranks().front(), Figures(row));
    for (std::size_t i = 0; i < row.rank_times_ns.size(); ++i) {
      if (const Id gpu = run.rank(static_cast<int>(i)); gpu != kNoId)
        use(row, gpu, Figures(row, i));
    }
  }
}

Finding in_case(const Row& row, Finding finding) {
  finding.name = row.run_name;
  return finding;
}

// Caches make a curve fall by design. Assay marks such sizes in GPU memory; other tools do not.
bool should_rise_with_size(const Row& row, const RunView& run) {
  const auto [scope, component, steadiness] = *row.description;
  if (row.details.contains("cached") || component == Component::cpu) return false;
  if (component == Component::memory) return scope == Scope::device && !run.launch().is_imported;
  return component == Component::network || steadiness != Steadiness::noisy;
}

}  // namespace

void check_completeness(RunReport& run) {
  std::string why = run.launch().unfinished;
  // Other programs' results say nothing of their data. Assay's are checked unless the user says no.
  const char* causes = "(--validate=false, a plain benchmark, or a case with no output)";
  if (why.empty() && run.launch().is_unvalidated)
    why = fmt::format("was not checked for wrong data {}", causes);
  for (const CaseRows& rows : run.cases) {
    const CaseRecord& record = *run.table.find(rows.rows.front()->run_name);
    if (why.empty() && record.times.back().mean_ns == 0)
      why = "has an impossible time in " + record.name;
  }
  if (why.empty()) return;

  std::vector<std::string> hosts;
  for (const Id rank : run.ranks()) {
    if (run.latest == nullptr || !run.latest->has_finished_since(run.at(rank).nodes.front(), run))
      hosts.push_back(run.place(rank).host);
  }
  if (hosts.empty()) return;
  Place place = run.job().place;
  place.set_hosts(hosts);
  run.fleet.findings.add(gap(run.file + ' ' + why, place));
}

// A size that the user chose, or memory shared with ranks or the host, is a partial test on
// purpose. Linux keeps its page cache in the memory of a GPU that it reaches over C2C.
void check_memory_coverage(RunReport& run) {
  for_each_gpu_with("coverage_pct", run, [&](const Row& row, Id gpu, const Figures& figures) {
    const double coverage = *figures.counter("coverage_pct");
    const auto telemetry = std::ranges::find(row.telemetry, run.place(gpu).rank, &Telemetry::rank);
    const bool is_alone = telemetry != row.telemetry.end() &&
                          figure_or(telemetry->figures, "other_processes", NAN) == 0;
    const double least =
        is_alone ? kPolicy.least_coverage_pct : kPolicy.least_coverage_beside_others_pct;
    if (coverage >= least) return;
    const bool is_chosen = run.table.find(row.run_name)->bytes || !run.launch().is_timed ||
                           run.at(gpu).specs.ranks_on_gpu > 1 ||
                           fact_or(row.details, "memory") == "shared with the host" ||
                           (is_alone && run.at(gpu).specs.over_c2c);
    const std::string text =
        fmt::format("{} covered only {} of the memory of {}", short_name(row.run_name),
                    percent(coverage / 100), run.place(gpu).label());
    const char* doubt = is_chosen ? "" : "; another process may hold the rest";
    run.report(gpu, in_case(row, gap_if(!is_chosen, text + doubt, {}, "coverage")));
  });
}

void check_sms(RunReport& run) {
  for_each_gpu_with("sms_tested", run, [&](const Row& row, Id gpu, const Figures& figures) {
    const auto count = [&](std::string_view key) { return figures.counter(key).value_or(0); };
    const Participant& own = run.at(gpu);
    const double visible = std::max(count("sms_visible"), count("sms_tested"));
    if (count("sms_tested") < visible) {
      const std::string text =
          fmt::format("{} ran on only {} of the {} SMs of {}", short_name(row.run_name),
                      count("sms_tested"), visible, own.place.label());
      run.report(gpu, in_case(row, gap(text, {}, "SMs")));
    }
    Finding finding{.component = NodeComponent::compute, .basis = Basis::sms, .name = row.run_name};
    if (count("slow_sms") > 0 && run.launch().is_timed) {
      finding.problem = "slow SM";
      finding.evidence =
          fmt::format("SM {} takes {:.2f} times the cycles of the others ({} slow in all)",
                      count("slowest_sm"), count("slowest_sm_ratio"), count("slow_sms"));
      run.report(gpu, finding);
    }
    if (visible < count("sms_of_model") && !is_gpu_slice(own.place.model) &&
        own.specs.ranks_on_gpu == 1) {
      finding.problem = "missing SMs";
      finding.action = Action::reconfigure;
      finding.evidence =
          fmt::format("{} SMs are available, of the model's {}", visible, count("sms_of_model"));
      finding.cause = "a limit set through MPS or by the hypervisor";
      finding.slows_gpu = true;
      run.report(gpu, finding);
    }
  });
}

void check_bandwidth_curves(RunReport& run) {
  if (!run.launch().is_timed) return;
  std::map<std::string, std::map<std::uint64_t, double>> curves;  // GB/s by sweep and size
  for (const CaseRows& rows : run.cases) {
    const Row& first = *rows.rows.front();
    const CaseRecord& record = *run.table.find(first.run_name);
    const bool is_bandwidth = metric_named(record.counter).unit == "GB/s";
    if (!record.bytes || !is_bandwidth || !should_rise_with_size(first, run)) continue;
    double& fastest = curves[record.sweep][*record.bytes];
    for (const Row* row : rows.rows)
      fastest = std::max(fastest, figure_or_zero(row->counters, record.counter));
  }
  for (const auto& [sweep, curve] : curves) {
    std::pair<std::uint64_t, double> top{0, 0};
    double deepest = 1 - kPolicy.deepest_dip;
    std::string dip;
    for (const auto& [bytes, rate] : curve) {
      if (rate > top.second) top = {bytes, rate};
      if (rate >= deepest * top.second) continue;
      deepest = rate / top.second;
      dip = fmt::format("falls from {} GB/s at {} to {} GB/s at {}", format_figure(top.second),
                        format_bytes(top.first), format_figure(rate), format_bytes(bytes));
    }
    if (dip.empty()) continue;
    const Place& job = run.job().place;
    run.fleet.findings.add(
        warning(fmt::format("{}: {} {}", job.label(), short_name(sweep), dip), job, "curve"));
  }
}

// What there is to say of whole files, each thing once.
void check_launches(const Fleet& fleet, Assessment& assessment) {
  std::set<std::pair<std::string_view, std::string>> faulty;  // files and cases
  for (const Finding& finding : assessment.all) {
    if (finding.severity == Severity::fault) faulty.emplace(finding.place->file, finding.name);
  }
  std::map<std::string, std::vector<std::string>> files_with;
  for (const Launch& launch : fleet.table.launches) {
    const auto note = [&](const std::string& what) { files_with[what].push_back(launch.file); };
    if (!launch.drill.empty())
      assessment.drills.push_back(fmt::format("{} (--inject={})", launch.file, launch.drill));
    if (!launch.is_checked && !launch.is_unvalidated)
      note("the data were not checked for wrong values");
    for (const std::string& text : launch.warnings) {
      // A case's warning starts with its name, and a finding there says the same.
      if (!faulty.contains({launch.file, text.substr(0, text.find(": "))})) note(text);
    }
    if (!launch.is_timed) {
      note("times from sanitizer mode mean nothing and were not judged");
    } else if (launch.shares_gpus) {
      note("ranks shared a GPU, so their rates are not that GPU's");
    }
  }
  for (const auto& [what, files] : files_with)
    assessment.add(warning(fmt::format("{}: {}", first_few(files, 1), what)));
}

}  // namespace assay
