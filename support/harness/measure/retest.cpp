#include "support/harness/measure/retest.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "support/core/files.h"
#include "support/judge/order.h"
#include "support/judge/retests.h"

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

// For each round of each case in turn, whether it runs again. A case without rounds has one.
std::string plan_of(const Accused& accused, const std::vector<const Case*>& cases,
                    const Selection& selection) {
  std::string marks;
  for (const Case* entry : cases) {
    const auto own = may_retest(*entry, selection) ? accused.find(entry->name) : accused.end();
    if (own == accused.end()) {
      marks += std::string(entry->rounds ? entry->rounds->size() : 1, 'n');
      continue;
    }
    const auto is_accused = [&](const Group& group) { return own->second.contains(group); };
    for (const Round& round : entry->rounds ? *entry->rounds : std::vector<Round>(1))
      marks += is_accused({}) || std::ranges::any_of(round, is_accused) ? 'y' : 'n';
  }
  return marks;
}

void run_plan(std::string_view marks, const std::vector<const Case*>& cases,
              MpiReporter& reporter) {
  for (const Case* entry : cases) {
    const std::string_view own = marks.substr(0, entry->rounds ? entry->rounds->size() : 1);
    marks.remove_prefix(own.size());
    if (own.find('y') == std::string_view::npos) continue;
    Case again = *entry;
    if (entry->rounds) {
      std::vector<Round> rounds;
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (own[i] == 'y') rounds.push_back((*entry->rounds)[i]);
      }
      again.rounds = std::make_shared<const std::vector<Round>>(std::move(rounds));
    }
    reporter.measure_again(again);
  }
}

}  // namespace

void retest_slow_figures(const RunContext& context, const std::vector<const Case*>& cases,
                         MpiReporter& reporter, ResultWriter* writer) {
  const Selection& selection = context.options.selection;
  const auto is_eligible = [&](const Case* entry) { return may_retest(*entry, selection); };
  if (std::ranges::none_of(cases, is_eligible)) return;

  std::vector<Range> ranges;
  Accused again;
  for (const bool is_first : {true, false}) {
    std::string marks;
    context.lockstep.attempt("reporting", [&] {
      if (writer == nullptr) return;
      if (is_first) ranges = ranges_if_installed();
      RunFindings found = writer->judge(ranges);
      // Two slow readings agree. After a slow one and a sound one, the third decides.
      for (const auto& [name, groups] : std::exchange(again, std::move(found.unconfirmed))) {
        for (const Group& group : groups) {
          if (!found.confirmed[name].contains(group)) again[name].insert(group);
        }
      }
      marks = plan_of(again, cases, selection);
    });
    marks = context.lockstep.from_rank_zero(marks);
    if (marks.find('y') == std::string::npos) return;
    run_plan(marks, cases, reporter);
  }
}

}  // namespace assay
