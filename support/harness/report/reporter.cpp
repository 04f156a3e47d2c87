#include "support/harness/report/reporter.h"

#include <fmt/core.h>

#include "support/harness/report/rows.h"
#include "support/harness/sync/serialize.h"

namespace assay {

MpiReporter::MpiReporter(const RunContext& context, Runner& runner, std::vector<const Case*> cases,
                         ResultWriter* writer)
    : context_(context), runner_(runner), cases_(std::move(cases)), writer_(writer) {
  runner_.on_error([this](const Case& its_case, const CaseError& error) {
    context_.lockstep.attempt("reporting", [&] {
      if (writer_ != nullptr) record(its_case, error);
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
  if (!own.error) {
    Lockstep& lockstep = context_.lockstep;
    lockstep.watchdog().enter_phase("reporting");
    RankReport report{{}, own.telemetry};
    for (const Run& run : runs) {
      report.repetitions.push_back(
          own.runs.at(static_cast<std::size_t>(run.counters.at(Runner::kRunCounter).value) - 1));
    }
    const std::vector<std::string> reports = lockstep.to_rank_zero(pack(report));
    lockstep.attempt("reporting", [&] {
      if (writer_ != nullptr) record(its_case, own, runs, reports);
    });
  }
  announce(position + 1);
}

void MpiReporter::record(const Case& its_case, const CaseError& error) {
  if (error.kind == CaseError::Kind::unavailable) {
    // Where a case has rounds, the ranks without a setback may have been idle.
    const bool others_could = !error.everywhere && its_case.rounds == nullptr;
    const auto rank = others_could ? std::optional(error.rank) : std::nullopt;
    return writer_->add(Skipped{its_case.name, error.located(), rank});
  }
  const bool wrong = error.kind == CaseError::Kind::wrong;
  const bool on_others = error.everywhere && context_.lockstep.size() > 1;
  writer_->add(Failure{its_case.name, error.rank,
                       fmt::format("rank {}: {}{}", error.rank, error.what(),
                                   on_others ? "; every other rank failed too" : ""),
                       wrong ? Failure::Kind::wrong : Failure::Kind::error});
}

void MpiReporter::record(const Case& its_case, const Runner::Record& record,
                         const std::vector<Run>& runs, const std::vector<std::string>& reports) {
  std::vector<RankReport> by_rank;
  by_rank.reserve(reports.size());
  for (const std::string& bytes : reports) by_rank.push_back(unpack<RankReport>(bytes));
  std::vector<Row> rows = reduce_to_rows(its_case, by_rank, context_.options.mean_over_ranks);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].details = record.details;
    if (record.checked) rows[i].counters["wrong"] = 0;
    for (const auto& [name, counter] : runs[i].counters) {
      if (name != Runner::kRunCounter) rows[i].counters[name] = counter.value;
    }
  }
  writer_->add(rows);
}

void MpiReporter::announce(std::size_t position) {
  if (writer_ == nullptr || position >= cases_.size() || context_.options.pace.interleave) return;
  writer_->show_progress(cases_[position]->name);
}

}  // namespace assay
