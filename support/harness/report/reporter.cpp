#include "support/harness/report/reporter.h"

#include <fmt/core.h>

#include "support/harness/fixture.h"
#include "support/harness/measure/plain.h"
#include "support/harness/report/rows.h"

namespace assay {

MpiReporter::MpiReporter(const RunContext& context, Runner& runner, std::vector<const Case*> cases,
                         ResultWriter* writer)
    : context_(context), runner_(runner), cases_(std::move(cases)), writer_(writer) {
  runner_.on_failure([this](const Case& its_case, const Runner::Outcome& own) {
    gather(own.report,
           [&](const Reports& reports) { write_failure(its_case, own.error.value(), reports); });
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
  const Runner::Outcome own = runner_.take(its_case);
  if (!own.error)
    gather(own.report, [&](const Reports& reports) { write_rows(its_case, own, runs, reports); });
  announce(position + 1);
}

void MpiReporter::run_plain(const Case& its_case) {
  if (writer_ != nullptr) writer_->show_progress(its_case.name);
  context_.lockstep.watchdog().enter_case(its_case.name);
  RankReport own;
  try {
    own = measure_plain(*its_case.plain, context_.lockstep);
  } catch (const CaseError& error) {
    return gather({}, [&](const Reports& reports) { write_failure(its_case, error, reports); });
  }
  gather(own, [&](const Reports& reports) {
    std::vector<Row> rows = reduce_to_rows(its_case, reports, context_.options.mean_over_ranks);
    for (Row& row : rows) row.threads = its_case.plain->threads;
    writer_->add(std::move(rows));
  });
}

bool MpiReporter::measure_again(const Case& its_case) {
  if (writer_ != nullptr) writer_->show_progress(its_case.name);
  const Runner::Outcome own = runner_.measure_once(its_case, *its_case.make());
  if (own.error) return false;
  gather(own.report, [&](const Reports& reports) {
    writer_->add_retest(
        reduce_to_rows(its_case, reports, context_.options.mean_over_ranks).front());
  });
  return true;
}

void MpiReporter::gather(const RankReport& own, const std::function<void(const Reports&)>& write) {
  Lockstep& lockstep = context_.lockstep;
  lockstep.watchdog().enter_phase("reporting");
  const Reports reports = lockstep.to_rank_zero(own);
  lockstep.attempt("reporting", [&] {
    if (writer_ != nullptr) write(reports);
  });
}

void MpiReporter::write_rows(const Case& its_case, const Runner::Outcome& own,
                             const std::vector<Run>& runs, const Reports& reports) {
  std::vector<Row> rows = reduce_to_rows(its_case, reports, context_.options.mean_over_ranks);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].details.insert(own.details.begin(), own.details.end());
    if (own.checked) rows[i].counters["wrong"] = 0;
    for (const auto& [name, counter] : runs.at(i).counters) rows[i].counters[name] = counter.value;
  }
  writer_->add(std::move(rows));
}

void MpiReporter::write_failure(const Case& its_case, const CaseError& error,
                                const Reports& reports) {
  if (error.kind == CaseError::Kind::unavailable) {
    // Where each round has its own groups, the ranks without an error may have been idle.
    const bool others_could = !error.everywhere && (its_case.rounds == nullptr ||
                                                    its_case.traits.turns == Turns::each_rank);
    const auto rank = others_could ? std::optional(error.rank) : std::nullopt;
    return writer_->add(Skipped{its_case.name, error.located(), rank, its_case.traits.description});
  }
  const bool on_others = error.everywhere && reports.size() > 1;
  Failure failure{
      .name = its_case.name,
      .rank = error.rank,
      .reason = fmt::format("rank {}: {}{}", error.rank, error.what(),
                            on_others ? "; every other rank failed too" : ""),
      .kind = error.kind == CaseError::Kind::wrong ? Failure::Kind::wrong : Failure::Kind::error,
      .telemetry = telemetry_of(reports),
      .description = its_case.traits.description};
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    if (const auto& mismatch = reports[rank].mismatch)
      failure.mismatches.emplace_back(*mismatch).rank = static_cast<int>(rank);
  }
  writer_->add(std::move(failure));
}

void MpiReporter::announce(std::size_t position) {
  if (writer_ == nullptr || position >= cases_.size() || context_.options.pace.interleave) return;
  writer_->show_progress(cases_[position]->name);
}

}  // namespace assay
