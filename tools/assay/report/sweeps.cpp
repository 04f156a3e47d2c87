#include <algorithm>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/sections.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

bool has_equal_sides(const CaseName& name) {
  return name.value("m") && name.value("m") == name.value("n") &&
         name.value("m") == name.value("k");
}

// The name without its family, back end and size. Arithmetic leads with its precision.
Words words_of(const Cohort& cohort, const CaseName& name) {
  Words words{name.operation, name.type};
  if (cohort.component == Component::compute) std::swap(words[0], words[1]);
  for (const auto& [key, value] : name.keys) {
    const bool side = key == "m" || key == "n" || key == "k";
    if (key == "bytes" || (side && has_equal_sides(name))) continue;
    words.push_back(fmt::format("{}:{}", key, value));
  }
  if (cohort.sharing > 1) {
    words.push_back(cohort.kind == Place::Kind::job ? counted(cohort.sharing, "host")
                                                    : fmt::format("{} at once", cohort.sharing));
  }
  if (cohort.load != Load::mean && cohort.spread != Spread::noisy)
    words.emplace_back(cohort.load == Load::burst ? "burst" : "sustained");
  if (cohort.medium > Medium::host) words.emplace_back("between hosts");
  std::erase(words, "none");
  return words;
}

using SweepsByWords = std::vector<std::pair<Words, std::vector<Summary>>>;

Panel panel_of(SweepsByWords& sweeps) {
  const Cohort& first = *sweeps.front().second.front().cohort;
  const CaseName parts = *sweeps.front().second.front().parts;
  Words common = sweeps.front().first;
  if (!common.empty()) common.erase(common.begin());  // a label is never left empty
  for (const auto& sweep : sweeps) {
    std::erase_if(common, [&](const auto& word) { return !contains(sweep.first, word); });
  }
  Words detail{first.model, parts.where};
  detail.insert(detail.end(), common.begin(), common.end());
  std::erase(detail, "");
  Panel panel{parts.family, first.component, join(detail, " · ")};
  for (auto& [words, sizes] : sweeps) {
    std::erase_if(words, [&](const auto& word) { return contains(common, word); });
    std::ranges::stable_sort(sizes, {}, &Summary::size);
    panel.sweeps.push_back({join(words, " "), std::move(sizes)});
  }
  return panel;
}

}  // namespace

bool Summary::is_square() const { return parts && has_equal_sides(*parts); }

std::string Summary::text_of(const Observation& own) const {
  return figure_text(cohort->figure(own.time_ns), cohort->counter, cohort->is_on_integers);
}

std::string Summary::text() const {
  if (cohort->observations.size() == 1) return text_of(middle);
  return fmt::format("{} (median of {}; slowest {}, fastest {})", text_of(middle),
                     cohort->observations.size(), text_of(slowest), text_of(fastest));
}

Summary summarise(const Cohort& cohort, const Observations& table) {
  std::vector<Observation> all(cohort.observations.begin(), cohort.observations.end());
  std::ranges::sort(all, {}, &Observation::time_ns);
  const std::optional<CaseName> parts = CaseName::parse(table.cases[cohort.case_id].name);
  const std::uint64_t size =
      parts ? parts->number(has_equal_sides(*parts) ? "m" : "bytes").value_or(0) : 0;
  return {&cohort, parts, size, all.front(), all[(all.size() - 1) / 2], all.back()};
}

std::vector<Panel> panels_of(const Observations& table) {
  std::map<Words, std::size_t> panel_index;
  std::map<std::pair<std::size_t, Words>, std::size_t> sweep_index;
  std::vector<SweepsByWords> grouped;
  for (const Cohort& cohort : table.cohorts) {
    Summary summary = summarise(cohort, table);
    if (!summary.parts || summary.parts->number("ranks") == 1) continue;  // one rank is no fabric
    // Copies inside a GPU are a hundred times as fast as those over its link.
    const Words key{summary.parts->family, summary.parts->where, cohort.model,
                    std::string(cohort.counter), std::string(name_of(cohort.component))};
    const std::size_t panel = panel_index.try_emplace(key, grouped.size()).first->second;
    if (panel == grouped.size()) grouped.emplace_back();
    const Words words = words_of(cohort, *summary.parts);
    const auto [sweep, added] = sweep_index.try_emplace({panel, words}, grouped[panel].size());
    if (added) grouped[panel].emplace_back(words, std::vector<Summary>());
    grouped[panel][sweep->second].second.push_back(std::move(summary));
  }
  return transformed(grouped, panel_of);
}

std::string size_text(const Summary& summary) {
  if (summary.size == 0) return {};
  return summary.is_square() ? fmt::format("{}³", summary.size) : format_bytes(summary.size);
}

}  // namespace assay
