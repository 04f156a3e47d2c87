#include <algorithm>
#include <filesystem>
#include <utility>

#include "support/core/files.h"
#include "support/harness/report/reporter.h"
#include "support/judge/assessment.h"
#include "support/judge/ranges.h"

namespace assay {
namespace {

using Accused = decltype(RunFindings::unconfirmed);

// A user's own program may lie where Assay's data files do not.
std::vector<Range> ranges_if_installed() {
  const std::filesystem::path file = data_file("expected_ranges.json");
  return std::filesystem::exists(file) ? built_in_ranges(file) : std::vector<Range>{};
}

// A filter without a preset asks for those figures as they come, unless it is to find a slow link.
bool may_retest(const Case& its_case, const Selection& selection) {
  const bool is_preset = selection.preset != Preset::standard || selection.filter.empty();
  const bool names_suspects = its_case.traits.turns == Turns::each_pair ||
                              its_case.traits.turns == Turns::all_pairs_at_once ||
                              (its_case.rounds && !selection.groups.empty());
  return is_preset || names_suspects;
}

// Two slow readings agree. After a slow one and a sound one, the third decides.
Accused in_doubt(RunFindings found, const Accused& retested) {
  for (const auto& [name, groups] : retested) {
    for (const Group& group : groups) {
      if (!found.confirmed[name].contains(group)) found.unconfirmed[name].insert(group);
    }
  }
  return found.unconfirmed;
}

// The part of a case that holds the accused groups, if any does. The empty group stands for all.
// Turns share their buffers and one check of them all, so none can be left out.
std::optional<Case> accused_part(Case its_case, const std::set<Group>& accused) {
  // An early stop could fall between two stalls, and clear a GPU that has them.
  if (its_case.traits.pacing == Pacing::precise) its_case.traits.pacing = Pacing::min_time;
  if (accused.contains({}) || (its_case.traits.takes_turns() && !accused.empty())) return its_case;
  std::vector<Round> rounds = its_case.rounds ? *its_case.rounds : std::vector<Round>{};
  std::erase_if(rounds, [&](const Round& round) {
    return std::ranges::none_of(round, [&](const Group& group) { return accused.contains(group); });
  });
  if (rounds.empty()) return std::nullopt;
  its_case.rounds = std::make_shared<const std::vector<Round>>(std::move(rounds));
  return its_case;
}

}  // namespace

void MpiReporter::retest_slow_figures() {
  std::vector<const Case*> eligible = cases_;
  std::erase_if(eligible,
                [&](const Case* entry) { return !may_retest(*entry, context_.options.selection); });
  if (eligible.empty()) return;

  std::vector<Range> ranges;
  Accused again;
  for (const bool is_first : {true, false}) {
    context_.lockstep.attempt("reporting", [&] {
      if (writer_ == nullptr) return;
      if (is_first) ranges = ranges_if_installed();
      again = in_doubt(writer_->judge(ranges), again);
    });
    Accused accused = context_.lockstep.from_rank_zero(again);
    if (accused.empty()) return;
    for (const Case* entry : std::vector(eligible)) {
      const std::optional<Case> part = accused_part(*entry, accused[entry->name]);
      if (part && !measure_again(*part)) std::erase(eligible, entry);
    }
  }
}

}  // namespace assay
