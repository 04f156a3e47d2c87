#include "support/harness/reporter.h"

#include <fmt/core.h>

#include "support/harness/rows.h"
#include "support/harness/wire.h"

namespace assay {

MpiReporter::MpiReporter(const Stage& stage, Runner& runner, std::vector<const Case*> cases,
                         Ledger* ledger)
    : stage_(stage), runner_(runner), cases_(std::move(cases)), ledger_(ledger) {
  runner_.on_setback([this](const Case& its_case, const Setback& setback) {
    stage_.lockstep.attempt("reporting", [&] {
      if (ledger_ != nullptr) record(its_case, setback);
    });
  });
}

bool MpiReporter::ReportContext(const Context& /*context*/) {
  announce(0);
  return true;
}

// The library's aggregates know nothing of other ranks, so they are derived from the rows instead.
void MpiReporter::ReportRuns(const std::vector<Run>& runs) {
  if (runs.front().run_type == Run::RT_Aggregate) return;
  const auto position = static_cast<std::size_t>(runs.front().family_index);
  const Case& its_case = *cases_.at(position);
  const Runner::Record own = runner_.finish(its_case);
  if (!own.setback) {
    Lockstep& lockstep = stage_.lockstep;
    lockstep.watchdog().enter_phase("reporting");
    RankReport report{{}, own.telemetry};
    for (const Run& run : runs) {
      report.repetitions.push_back(
          own.runs.at(static_cast<std::size_t>(run.counters.at(Runner::kRunCounter).value) - 1));
    }
    const std::vector<std::string> reports = lockstep.to_rank_zero(pack(report));
    lockstep.attempt("reporting", [&] {
      if (ledger_ != nullptr) record(its_case, own, runs, reports);
    });
  }
  announce(position + 1);
}

void MpiReporter::record(const Case& its_case, const Setback& setback) {
  if (setback.kind == Setback::Kind::unavailable) {
    // Where a case has rounds, the ranks without a setback may have been idle.
    const bool others_could = !setback.everywhere && its_case.rounds == nullptr;
    const auto rank = others_could ? std::optional(setback.rank) : std::nullopt;
    return ledger_->add(Absence{its_case.name, setback.located(), rank});
  }
  const bool wrong = setback.kind == Setback::Kind::wrong;
  const bool on_others = setback.everywhere && stage_.lockstep.size() > 1;
  ledger_->add(Failure{its_case.name, setback.rank,
                       fmt::format("rank {}: {}{}", setback.rank, setback.what(),
                                   on_others ? "; every other rank failed too" : ""),
                       wrong ? Failure::Kind::wrong : Failure::Kind::error});
}

void MpiReporter::record(const Case& its_case, const Runner::Record& record,
                         const std::vector<Run>& runs, const std::vector<std::string>& reports) {
  std::vector<RankReport> by_rank;
  by_rank.reserve(reports.size());
  for (const std::string& bytes : reports) by_rank.push_back(unpack<RankReport>(bytes));
  std::vector<Row> rows = reduce_to_rows(its_case, by_rank, stage_.options.mean_over_ranks);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].details = record.details;
    if (record.checked) rows[i].counters["wrong"] = 0;
    for (const auto& [name, counter] : runs[i].counters) {
      if (name != Runner::kRunCounter) rows[i].counters[name] = counter.value;
    }
  }
  ledger_->add(rows);
}

void MpiReporter::announce(std::size_t position) {
  if (ledger_ == nullptr || position >= cases_.size() || stage_.options.pace.interleave) return;
  ledger_->show_progress(cases_[position]->name);
}

}  // namespace assay
