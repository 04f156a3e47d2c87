// The rotating and the pulsed soak, which the catalogue makes from ordinary cases.

#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/harness/catalogue.h"

namespace assay {

// The load is on the GPUs if the job has them.
void Catalogue::offer_to_soak(const CaseName& name, const CaseTraits& traits,
                              const MakeFixture& make) {
  if (traits.soak_role == SoakRole::none || !traits.quick || !traits.unavailable.empty() ||
      !traits.impossible.empty() || traits.uses_gpu != job_.no_gpu.empty()) {
    return;
  }
  soak_loads_.push_back({name, traits, make});
}

// The cases share the time, whichever of them the filter then takes.
void Catalogue::add_soak_cases() {
  const Selection& selection = options_.selection;
  std::vector<SoakLoad> turns;
  for (SoakLoad load : selection.rotate ? soak_loads_ : std::vector<SoakLoad>{}) {
    load.name.operation = fmt::format("{}_{}", load.name.family, load.name.operation);
    turns.push_back(std::move(load));
  }
  const auto hottest = std::ranges::max_element(soak_loads_, {}, [](const SoakLoad& load) {
    return load.traits.soak_role == SoakRole::turn_and_pulse;
  });
  for (const double period : selection.pulse_periods) {
    if (hottest == soak_loads_.end()) break;
    SoakLoad& load = turns.emplace_back(*hottest);
    load.name.operation = "pulse";
    load.name.with("period_ms", fmt::format("{:g}", 1e3 * period));
    load.traits.pulse_seconds = period;
  }
  const auto others = std::ranges::stable_partition(
      turns, [](const SoakLoad& load) { return load.traits.soak_role == SoakRole::heat; });
  const auto heaters = static_cast<double>(turns.size() - others.size());
  // In what the heating leaves, a pulsed case needs more than the rest to fit two of its periods.
  const auto shares_of = [&](const CaseTraits& traits) {
    return heaters > 0 && traits.pulse_seconds > 0 ? 3 : 1;
  };
  double shares = 0;
  for (const SoakLoad& load : others) shares += shares_of(load.traits);
  for (auto& [name, traits, make] : turns) {
    const double part =
        traits.soak_role == SoakRole::heat ? 1 / heaters : shares_of(traits) / shares;
    traits.soak_seconds = selection.soak_seconds * part / (heaters > 0 ? 2 : 1);
    if (selection.soak_each > 0) traits.soak_seconds = selection.soak_each;
    if (traits.soak_seconds < 2 * traits.pulse_seconds) {
      if (selection.preset == Preset::acceptance) continue;  // a short soak has the short periods
      throw UsageError(fmt::format(
          "--pulse: a pulsed case, one of the soak's {}, lasts {:.3g} s, which is under "
          "two periods of {:g} s",
          turns.size(), traits.soak_seconds, traits.pulse_seconds));
    }
    traits.pacing = Pacing::min_time;
    traits.presets = {selection.preset};
    name.family = "soak";
    name.with("seconds",
              fmt::format("{:g}", std::stod(fmt::format("{:.3g}", traits.soak_seconds))));
    keep_if_selected(name, traits, make);
  }
}

}  // namespace assay
