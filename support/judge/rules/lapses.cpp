// Rules on the cases that failed or could not run.

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

using Kind = Lapse::Kind;

// Hardware fails here and there. A case that fails on most of several like nodes, or on every GPU
// of a whole board, is broken by software. Two or three nodes may each have a bad card, though.
bool fails_everywhere(const CaseRecord& record, Kind kind, const std::string& model,
                      const Observations& table) {
  std::set<Id> failed;
  std::set<int> slots;
  std::map<Id, std::set<Id>> gpus_by_launch;
  bool on_whole_board = false;
  bool on_most_gpus = false;
  for (const Lapse& lapse : record.lapses) {
    const Participant& own = table.participants[lapse.participant];
    if (lapse.kind != kind || own.place.model != model) continue;
    failed.insert(own.nodes.begin(), own.nodes.end());
    slots.insert(own.local);
    std::set<Id>& gpus = gpus_by_launch[own.launch];
    gpus.insert(own.hardware);
    on_most_gpus |= 2 * std::ssize(gpus) > own.specs.ranks_on_host;
    on_whole_board |= record.description.scope == Scope::device &&
                      gpus.size() >= kPolicy.whole_board &&
                      std::cmp_greater_equal(gpus.size(), own.specs.ranks_on_host);
  }
  std::set<Id> passed;
  for (const LaunchTime& time : record.times) {
    const Participant& job = table.job_of(time.launch);
    const bool is_alike = job.place.model == model || record.description.scope == Scope::host;
    for (const Id node : job.nodes) {
      if (is_alike && !failed.contains(node)) passed.insert(node);
    }
  }
  if (failed.size() == 1) return on_whole_board && passed.empty();
  // An error is recorded for one rank only, so its GPUs cannot be counted.
  const bool are_scattered = kind == Kind::wrong && !on_most_gpus && slots.size() > 1;
  if (are_scattered && failed.size() < kPolicy.whole_board) return false;
  return failed.size() > 2 ? failed.size() > passed.size() : passed.empty();
}

// Only Assay's own tests of each SM and of all memory leave no library to blame.
Action action_for(const Lapse& lapse, const CaseRecord& record, const Participant& own,
                  const Launch& launch) {
  // Either end or a switch can break a connection. A port that went down is found by its health.
  if (lapse.kind == Kind::error && record.port_use && !record.in_loopback()) return Action::retest;
  if (!record.is_assays || !lapse.library.empty() || own.nodes.size() > 1) return Action::retest;
  const bool is_of_the_card =
      lapse.is_located && record.description.scope == Scope::device && launch.drill.empty();
  return is_of_the_card ? Action::return_to_vendor : Action::drain;
}

Finding finding_of(const Lapse& lapse, const CaseRecord& record, const Observations& table) {
  const Participant& own = table.participants[lapse.participant];
  if (lapse.kind == Kind::ecc) {
    return {.place = own.place,
            .problem = "uncorrected ECC errors",
            .basis = Basis::telemetry,
            .name = record.name,
            .evidence = lapse.reason + " during the case"};
  }
  Finding finding{.place = port_place(own.place, record),
                  .problem = lapse.kind == Kind::wrong ? "wrong data" : "error",
                  .component = node_component(record.description.component),
                  .action = action_for(lapse, record, own, table.launches[own.launch]),
                  .basis = Basis::failure,
                  .name = record.name};
  finding.evidence = finding.problem + ": " + lapse.reason;
  if (!finding.place->rank) finding.place->rank = lapse.rank;
  if (!lapse.library.empty())
    finding.problem += fmt::format(", from {} or the card", lapse.library);
  if (!record.is_assays) finding.cause = "the benchmark itself, which is not one of Assay's";
  if (lapse.kind == Kind::error && finding.component == NodeComponent::network &&
      table.job_of(own.launch).nodes.size() == 1 && record.times.empty() && !record.in_loopback()) {
    finding.action = Action::retest;
    finding.cause = "a rail-only fabric, where a node's NICs cannot reach each other";
    const auto is_rated_loopback = [&](const Cohort& any) {
      return any.port.is_rated && table.cases[any.case_id].in_loopback();
    };
    if (std::ranges::none_of(table.cohorts, is_rated_loopback)) return finding;
    const std::string text = "only loopback tested the ports of " + own.place.nodes()[0];
    return warning(text + ": " + finding.reason(), own.place, "rail-only");
  }
  return finding;
}

// A card that has given wrong data once is not mended by giving right data later.
bool outlasts_a_later_pass(const Finding& finding, const Lapse& lapse, const CaseRecord& record,
                           const Launch& launch) {
  return lapse.kind == Kind::wrong && finding.action >= Action::drain && launch.drill.empty() &&
         record.description.scope == Scope::device;
}

// Jobs of one kind can run the same cases.
std::string kind_of_job(const Participant& job) {
  return fmt::format("{} on {}: {}", job.place.ranks.size(), job.nodes.size(), job.place.model);
}

bool ran_in(const Fleet* fleet, const std::string& name, const std::string& kind) {
  const CaseRecord* record = fleet != nullptr ? fleet->table.find(name) : nullptr;
  return record != nullptr && std::ranges::any_of(record->times, [&](const LaunchTime& time) {
           return kind_of_job(fleet->table.job_of(time.launch)) == kind;
         });
}

}  // namespace

// A hang is no fault: the rank that reports one is seldom the one that caused it.
void check_failures(const Fleet& fleet, Assessment& assessment) {
  const Observations& table = fleet.table;
  for (const CaseRecord& record : table.cases) {
    std::map<std::pair<Kind, std::string>, bool> is_everywhere;  // by the model too
    for (const Lapse& lapse : record.lapses) {
      const Launch& launch = table.launches[lapse.launch];
      if (lapse.kind == Kind::hang && !lapse.is_outdated) {
        assessment.add(gap(fmt::format("{} hung in {}: {}", launch.file, record.name, lapse.reason),
                           table.participants[launch.job].place));
      }
      if (lapse.kind == Kind::hang || lapse.kind == Kind::unavailable) continue;

      Finding finding = finding_of(lapse, record, table);
      const std::string& model = table.participants[lapse.participant].place.model;
      const bool is_shared = remembered(is_everywhere, std::pair(lapse.kind, model), [&] {
        return lapse.kind != Kind::ecc && fails_everywhere(record, lapse.kind, model, table);
      });
      if (is_shared && record.is_assays && finding.severity == Severity::fault) {
        finding.action = Action::retest;
        finding.is_shared = true;
        finding.cause = "software, since the case fails nearly everywhere";
      }
      if (!lapse.is_outdated || outlasts_a_later_pass(finding, lapse, record, launch))
        assessment.add(std::move(finding));
    }
  }
}

// One GPU whose memory is taken costs the whole job a case, and leaves no slow figure to be found
// by. So a skipped case is a gap where like ranks or jobs could run it, or where any GPU can.
void check_skipped_cases(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  const Observations& table = fleet.table;
  std::vector<Finding> everywhere;
  for (const CaseRecord& record : table.cases) {
    std::map<std::string, bool> ran_elsewhere;  // by the kind of job
    for (const Lapse& lapse : record.lapses) {
      const Launch& launch = table.launches[lapse.launch];
      // A log's skipped cases are figures that it rounded to zero.
      if (lapse.kind != Kind::unavailable || lapse.is_outdated || launch.is_imported) continue;
      const Participant& job = table.participants[launch.job];
      const std::string kind = kind_of_job(job);
      const bool is_new = !ran_elsewhere.contains(kind);
      if (is_new)
        ran_elsewhere[kind] =
            ran_in(&fleet, record.name, kind) || ran_in(criteria.baseline, record.name, kind);
      // On many sound nodes only some neighbours have peer access.
      const bool by_some_ranks = lapse.rank && record.description.scope != Scope::link;
      const bool fits_any_gpu = record.takes_free_memory && launch.has_gpu;
      std::string text = fmt::format("{} could not run {}: {}", launch.file,
                                     short_name(record.name), lapse.reason);
      if (ran_elsewhere[kind] || by_some_ranks || fits_any_gpu) {
        assessment.add(gap(std::move(text), job.place));
      } else if (is_new) {
        everywhere.push_back(warning(std::move(text), job.place));
      }
    }
  }
  if (everywhere.empty()) return;
  if (everywhere.size() > 1)
    everywhere[0].evidence += fmt::format(" (and {})", counted(everywhere.size() - 1, "more case"));
  assessment.add(everywhere[0]);
}

}  // namespace assay
