#include "support/judge/latest.h"

#include <algorithm>
#include <limits>
#include <span>

namespace assay {
namespace {

std::span<const Id> slots_of(const Participant& participant) {
  if (participant.place.kind == Place::Kind::job) return participant.nodes;
  return {&participant.slot, 1};
}

std::size_t length_of(const RunView& run) { return run.result.planned.value_or(run.cases.size()); }

}  // namespace

void Latest::note(Id case_id, const Participant& participant) {
  std::vector<std::int64_t>& dates = read_at_[case_id];
  dates.resize(table_.numbers(), std::numeric_limits<std::int64_t>::min());
  for (const Id slot : slots_of(participant))
    dates[slot] = std::max(dates[slot], seconds_of(participant));
}

Latest::Kept& Latest::kept(Id case_id, const Participant& participant) {
  std::vector<Kept>& own = kept_[case_id];
  own.resize(table_.numbers(), {kNoId, 0});
  return own[participant.slot];
}

void Latest::note_run(RunView& run) {
  for (const Id rank : run.ranks()) {
    if (!run.at(rank).place.uuid.empty()) cards_.emplace(run.at(rank).slot, &run.at(rank));
  }
  for (const Health& health : run.result.health) {
    const Id own = health.rank ? run.rank(*health.rank) : run.host(health.host);
    if (own != kNoId && !health.before.empty()) note(kHealth, run.at(own));
  }
  if (!run.launch().unfinished.empty() || run.launch().is_unvalidated) return;
  const Finished finished{seconds_of(run.job()), length_of(run), run.host_count() > 1};
  for (const Id node : run.job().nodes) finished_[node].push_back(finished);
}

bool Latest::is_replaced(const Participant& gpu) const {
  const auto card = cards_.find(gpu.slot);
  return !gpu.place.uuid.empty() && card != cards_.end() &&
         card->second->hardware != gpu.hardware && seconds_of(*card->second) > seconds_of(gpu);
}

bool Latest::is_read_after(Id case_id, Id slot, const Participant& earlier) const {
  const auto dates = read_at_.find(case_id);
  return dates != read_at_.end() && slot < dates->second.size() &&
         dates->second[slot] > seconds_of(earlier);
}

bool Latest::is_outdated(Id case_id, const Participant& participant) const {
  const auto is_later = [&](Id slot) { return is_read_after(case_id, slot, participant); };
  return is_replaced(participant) || std::ranges::all_of(slots_of(participant), is_later);
}

bool Latest::has_finished_since(Id node, const RunView& run) const {
  const auto is_read_again = [&](const CaseRows& rows) {
    const Id case_id = run.table.case_named(rows.rows.front()->run_name);
    const auto is_later = [&](Id slot) { return is_read_after(case_id, slot, run.job()); };
    return is_later(node) || std::ranges::any_of(run.ranks(), [&](Id rank) {
             return run.at(rank).nodes.front() == node && is_later(run.at(rank).slot);
           });
  };
  const auto replaces = [&](const Finished& later) {
    return later.seconds > seconds_of(run.job()) && later.cases >= length_of(run) &&
           later.spans_hosts == (run.host_count() > 1);
  };
  return finished_.contains(node) && std::ranges::any_of(finished_.at(node), replaces) &&
         std::ranges::all_of(run.cases, is_read_again);
}

}  // namespace assay
