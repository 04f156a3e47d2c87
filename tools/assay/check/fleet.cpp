#include "tools/assay/check/fleet.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/units.h"
#include "tools/assay/check/file_findings.h"
#include "tools/assay/check/rank_table.h"

namespace assay {
namespace {

constexpr double kShortestNs = 1e-6;
constexpr double kLongestNs = 1e18;

// Whom a row's times belong to. Where ranks drive links together, that is the job, and the row's
// groups tell the links apart.
Scope owner_of(const Description& description, const std::optional<CaseName>& name) {
  if (description.scope != Scope::link) return description.scope;
  return name && !name->value("ranks") ? Scope::device : Scope::job;
}

double counter_of(const Row& row, std::string_view key) {
  const auto found = row.counters.find(key);
  return found == row.counters.end() ? 0 : found->second;
}

}  // namespace

bool Cohort::leaves_gpu() const {
  return description.component == Component::host_link ||
         description.component == Component::gpu_links;
}

bool Cohort::is_link_per_gpu() const {
  return description.scope == Scope::link && scope == Scope::device;
}

std::string_view Cohort::unit() const {
  return counter.empty() ? "ns" : metric_named(counter).unit;
}

std::string Cohort::text(double figure) const {
  return counter.empty() ? format_time(figure)
                         : fmt::format("{} {}", format_figure(figure), unit());
}

// Turns the rows of one result into readings.
class Fleet::FileReader {
 public:
  FileReader(Fleet& fleet, const RankTable& rank_table) : fleet_(fleet), rank_table_(rank_table) {}

  // Each participant's reading is its median repetition.
  void add(const CaseRows& rows) {
    const Row& first = *rows.rows.front();
    Cohort kind{first.run_name, CaseName::parse(first.run_name), first.description.value()};
    kind.scope = owner_of(kind.description, kind.parts);
    kind.best_time = first.statistic == statistic::kBest;
    kind.cached = first.details.contains("cached");
    kind.counter = headline_rate(first.counters, kind.description.component);
    if (counter_of(first, "peak_pct") > 0) {
      kind.peak = counter_of(first, kind.counter) / counter_of(first, "peak_pct") * 100;
    }
    std::map<std::uint32_t, std::vector<Reading>> by_participant;
    for (const Row* row : rows.rows) {
      for (const Reading& reading : readings_of(*row, kind)) {
        by_participant[reading.participant].push_back(reading);
        fleet_.participants[reading.participant].events |= reading.conditions.events;
      }
    }
    for (auto& [participant, readings] : by_participant) {
      std::ranges::sort(readings, {}, &Reading::time_ns);
      if (readings.front().time_ns > kShortestNs && readings.back().time_ns < kLongestNs) {
        cohort_for(kind, participant).readings.push_back(readings[readings.size() / 2]);
      } else {
        untimed_ = kind.name;
      }
    }
  }

  const std::string& untimed() const { return untimed_; }  // a case with an impossible time

 private:
  struct Sharing {
    std::size_t on_gpu = 1;
    std::size_t on_host = 1;
  };

  std::vector<Reading> readings_of(const Row& row, const Cohort& kind) {
    const double work = counter_of(row, kind.counter) * row.time_ns;
    std::map<int, const Telemetry*> telemetry;
    for (const Telemetry& entry : row.telemetry) telemetry[entry.rank] = &entry;
    const auto reading = [&](const RankInfo& rank, double time) {
      const auto own = telemetry.find(rank.rank);
      return Reading{time, time > 0 ? work / time : 0, participant_of(rank, kind.scope),
                     own == telemetry.end() ? Conditions{} : conditions_of(*own->second)};
    };
    const auto& ranks = rank_table_.ranks();
    if (kind.scope != Scope::job) {
      if (row.device) return {reading(rank_table_.with_device(row), row.time_ns)};
      if (ranks.size() == 1) return {reading(ranks.front(), row.time_ns)};
      std::vector<Reading> readings;
      for (std::size_t i = 0; i < row.rank_times_ns.size(); ++i) {
        const RankInfo* rank = rank_table_.find(static_cast<int>(i));
        if (rank != nullptr) readings.push_back(reading(*rank, row.rank_times_ns[i]));
      }
      if (!readings.empty()) return readings;
    }
    Reading whole{row.time_ns, counter_of(row, kind.counter), participant_of(ranks[0], Scope::job)};
    for (const Telemetry& entry : row.telemetry) {
      whole.conditions.events |= conditions_of(entry).events;
    }
    return {whole};
  }

  std::uint32_t participant_of(const RankInfo& rank, Scope scope) {
    const auto next = static_cast<std::uint32_t>(fleet_.participants.size());
    const auto [entry, added] = participants_.try_emplace({scope, rank.rank, rank.device}, next);
    if (!added) return entry->second;
    const bool job = scope == Scope::job;
    const bool gpu = scope == Scope::device;
    std::string key = gpu ? rank_table_.gpu_key(rank) : rank_table_.cpu_key(rank);
    if (job) key = rank_table_.job_key();
    const auto fresh = static_cast<std::uint32_t>(fleet_.identities_.size());
    fleet_.participants.push_back({job ? rank_table_.job() : rank_table_.subject(rank, gpu), scope,
                                   fleet_.identities_.try_emplace(key, fresh).first->second,
                                   static_cast<std::uint32_t>(fleet_.files.size() - 1),
                                   rank.figures});
    sharing_[next] = {rank_table_.ranks_on_gpu(rank), rank_table_.ranks_on_host(rank)};
    return next;
  }

  Cohort& cohort_for(const Cohort& kind, std::uint32_t participant_index) {
    const Participant& participant = fleet_.participants[participant_index];
    const Sharing& ranks = sharing_[participant_index];
    const bool on_device = participant.scope == Scope::device && !kind.leaves_gpu();
    std::size_t sharing = on_device ? ranks.on_gpu : ranks.on_host;
    if (participant.scope == Scope::job) sharing = rank_table_.host_count();
    const auto [first, last] = fleet_.cohorts_named.equal_range(kind.name);
    for (auto entry = first; entry != last; ++entry) {
      Cohort& cohort = fleet_.cohorts[entry->second];
      if (cohort.scope == participant.scope && cohort.model == participant.subject.model &&
          cohort.sharing == sharing && cohort.best_time == kind.best_time &&
          cohort.cached == kind.cached && cohort.counter == kind.counter) {
        return cohort;
      }
    }
    fleet_.cohorts_named.emplace(kind.name, fleet_.cohorts.size());
    Cohort& cohort = fleet_.cohorts.emplace_back(kind);
    cohort.scope = participant.scope;
    cohort.model = participant.subject.model;
    cohort.sharing = sharing;
    return cohort;
  }

  Fleet& fleet_;
  const RankTable& rank_table_;
  std::map<std::tuple<Scope, int, std::optional<int>>, std::uint32_t> participants_;
  std::map<std::uint32_t, Sharing> sharing_;
  std::string untimed_;
};

void Fleet::add(const std::string& file, const Result& result) {
  files.push_back({file});
  const RankTable rank_table(file, result);
  for (const RankInfo& rank : rank_table.ranks()) {
    if (!rank.host.empty()) hosts.insert(rank.host);
  }
  const auto note = [&](const std::string& what) { files_noted[what].push_back(file); };
  if (!result.complete) incomplete.push_back(fmt::format("{} {}", file, incompleteness(result)));
  if (result.complete && result.rows.empty() && result.failures.empty()) {
    incomplete.push_back(file + " holds no measurement");
  }
  for (const Failure& failure : result.failures) {
    if (failure.kind != Failure::Kind::hang) continue;
    incomplete.push_back(fmt::format("{} hung in {}: {}", file, failure.name, failure.reason));
  }
  lost_cases.add(file, result, rank_table);
  if (!result.drill.empty()) drills.push_back(fmt::format("{} (--inject={})", file, result.drill));
  if (!result.checked) note("the data were not checked for wrong values");
  for (const std::string& warning : result.warnings) note(warning);
  std::ranges::move(faults(result, rank_table), std::back_inserter(findings));
  if (result.timings_meaningless) {
    note("times from sanitizer mode mean nothing and were not judged");
    return;
  }
  std::ranges::move(slow_groups(result, rank_table), std::back_inserter(findings));
  files.back().groups_judged = std::ranges::any_of(result.rows, has_comparable_groups);
  if (std::ranges::any_of(rank_table.ranks(), [&](const RankInfo& rank) {
        return rank_table.ranks_on_gpu(rank) > 1;
      })) {
    note("ranks shared a GPU, so their rates are not that GPU's");
  }
  FileReader reader(*this, rank_table);
  for (const CaseRows& rows : rows_by_case(result)) reader.add(rows);
  if (!reader.untimed().empty()) {
    incomplete.push_back(fmt::format("{} has an impossible time in {}", file, reader.untimed()));
  }
}

}  // namespace assay
