// Turns the rows of one result into the fleet's readings.

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/check/fleet.h"
#include "tools/assay/check/link_floor.h"
#include "tools/assay/check/rank_figures.h"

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

bool has_like_groups(const Row& row) {
  std::set<std::size_t> sizes;
  for (const GroupFigure& group : row.groups) sizes.insert(group.ranks.size());
  return sizes.size() < row.groups.size();
}

std::vector<Load> loads_of(const Row& row) {
  if (row.statistic == statistic::kBest) return {Load::burst};
  const RankFigures figures(row);
  if (row.description->component != Component::compute || figures.burst_ns() <= 0)
    return {Load::mean};
  if (figures.sustained_ns() <= 0) return {Load::burst};
  // A soak has its own bursts, but they follow another case's heat with too little rest.
  return row.series.empty() ? std::vector{Load::burst, Load::sustained}
                            : std::vector{Load::sustained};
}

std::string tuning_of(const Result& result) {
  std::vector<std::string> settings;
  for (const char* key : {"NCCL_ALGO", "NCCL_PROTO", "NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL",
                          "NCCL_MAX_CTAS", "NCCL_MAX_NCHANNELS", "NCCL_NET_GDR_LEVEL"}) {
    const std::string value = fact_or(result.environment, key);
    if (!value.empty()) settings.push_back(fmt::format("{}={}", key, value));
  }
  if (fact_or(result.environment, "nccl_gpudirect") == "off")
    settings.emplace_back("GPUDirect is off");
  return join(settings, ", ");
}

class ReadingMaker {
 public:
  ReadingMaker(const RunView& run, Fleet& fleet) : run_(run), fleet_(fleet) {}

  // Each participant's reading is its median repetition.
  void add(const CaseRows& rows, Load load) {
    const Row& first = *rows.rows.front();
    Cohort kind{first.run_name, CaseName::parse(first.run_name), first.description.value()};
    kind.description.component = run_.component_of(first);
    kind.scope = owner_of(kind.description, kind.parts);
    kind.shares_gpus = run_.ranks.shares_gpus();
    kind.load = load;
    kind.cached = first.details.contains("cached");
    kind.has_like_groups = has_like_groups(first);
    kind.counter = headline_rate(first.counters, kind.description.component);
    if (const double share = figure_or_zero(first.counters, "peak_pct"); share > 0)
      kind.peak = figure_or_zero(first.counters, kind.counter) / share * 100;
    ranges_.clear();
    std::map<std::uint32_t, std::vector<Reading>> by_participant;
    for (const Row* row : rows.rows) {
      for (const Reading& reading : readings_of(*row, kind))
        by_participant[reading.participant].push_back(reading);
    }
    for (auto& [participant, readings] : by_participant) {
      const Subject& subject = fleet_.participants[participant].subject;
      if (run_.superseded.contains(subject.host)) continue;
      std::ranges::sort(readings, {}, &Reading::time_ns);
      if (readings.front().time_ns > kShortestNs && readings.back().time_ns < kLongestNs) {
        cohort_for(kind, participant).readings.push_back(readings[readings.size() / 2]);
      } else if (!std::exchange(untimed_, true)) {
        fleet_.findings.incomplete.push_back(
            {fmt::format("{} has an impossible time in {}", run_.file, kind.name),
             subject.nodes()});
      }
    }
  }

 private:
  struct Sharing {
    std::size_t on_gpu = 1;
    std::size_t on_host = 1;
  };

  std::vector<Reading> readings_of(const Row& row, const Cohort& kind) {
    const double work = figure_or_zero(row.counters, kind.counter) * row.time_ns;
    std::map<int, const Telemetry*> telemetry;
    for (const Telemetry& entry : row.telemetry) telemetry[entry.rank] = &entry;
    const auto reading = [&](const RankInfo& rank, const RankFigures& figures, Scope scope) {
      double time = kind.load == Load::burst ? figures.burst_ns() : figures.mean_ns();
      if (kind.load == Load::sustained) time = figures.sustained_ns();
      Reading made{time, time > 0 ? work / time : 0, participant_of(rank, scope)};
      if (const auto own = telemetry.find(rank.rank); own != telemetry.end() && scope != Scope::job)
        made.conditions = conditions_of(*own->second);
      made.limit = limit_for(row, kind, rank, figures);
      return made;
    };
    const auto& ranks = run_.ranks.ranks();
    if (kind.scope != Scope::job) {
      if (row.device) return {reading(run_.ranks.with_device(row), RankFigures(row), kind.scope)};
      if (ranks.size() == 1) return {reading(ranks.front(), RankFigures(row), kind.scope)};
      std::vector<Reading> readings;
      for (std::size_t i = 0; i < row.rank_times_ns.size(); ++i) {
        if (const RankInfo* rank = run_.ranks.find(static_cast<int>(i)))
          readings.push_back(reading(*rank, RankFigures(row, i), kind.scope));
      }
      if (!readings.empty()) return readings;
    }
    Reading whole = reading(ranks.front(), RankFigures(row), Scope::job);
    for (const Telemetry& entry : row.telemetry)
      whole.conditions.events |= conditions_of(entry).events;
    return {whole};
  }

  const std::vector<const ExpectedRange*>& ranges_for(const RangeQuery& query) {
    const auto [known, is_new] =
        ranges_.try_emplace({query.model, query.pci_id, query.shares_link});
    if (is_new) {
      for (const ExpectedRange& range : fleet_.ranges) {
        if (applies(range, query)) known->second.push_back(&range);
      }
    }
    return known->second;
  }

  // The tightest of the ranges that count: all of the order's and the user's first for each
  // counter, or else the first built-in one. Where none is for a rate, the links give one.
  Limit limit_for(const Row& row, const Cohort& kind, const RankInfo& rank,
                  const RankFigures& figures) {
    if (!kind.parts || kind.cached || kind.shares_gpus) return {};
    const bool shares_link = kind.scope != Scope::job && !row.device &&
                             (kind.leaves_gpu() || kind.scope == Scope::host) &&
                             !kind.parts->value("alone") && run_.ranks.ranks_on_host(rank) > 1;
    const std::string model =
        run_.ranks.subject(rank, rank.device && kind.scope != Scope::host).model;
    const RangeQuery query{kind.name,
                           *kind.parts,
                           model,
                           fact_or(rank.facts, "pci_id"),
                           kind.description.component,
                           run_.ranks_together(row),
                           shares_link,
                           run_.is_imported()};
    Limit tightest;
    const auto offer = [&](const ExpectedRange* range, double value, double required) {
      const Limit limit{range, static_cast<float>(value), static_cast<float>(required)};
      if (required > 0 && (tightest.required == 0 || limit.headroom() < tightest.headroom()))
        tightest = limit;
    };
    std::set<std::string_view> counters;
    bool has_rate = false;
    for (const ExpectedRange* range : ranges_for(query)) {
      if (has_rate && range->file.empty()) break;
      const auto value = figures.counter(range->counter);
      if (!value || !(counters.insert(range->counter).second || range->is_ordered)) continue;
      const double low = shares_link ? range->low_when_shared.value_or(0) : range->low;
      offer(range, *value, range->is_cap() ? range->high : low);
      has_rate |= !range->is_cap();
      fleet_.ranges_applied.insert(range);
    }
    if (!has_rate && kind.description.scope != Scope::device)
      offer(nullptr, figures.counter(kind.counter).value_or(0), link_floor(row, *kind.parts, run_));
    return tightest;
  }

  std::uint32_t participant_of(const RankInfo& rank, Scope scope) {
    const auto next = static_cast<std::uint32_t>(fleet_.participants.size());
    const auto [entry, added] = participants_.try_emplace({scope, rank.rank, rank.device}, next);
    if (!added) return entry->second;
    const RankTable& ranks = run_.ranks;
    const bool job = scope == Scope::job;
    const bool gpu = scope == Scope::device;
    std::string key = gpu ? ranks.gpu_key(rank) : ranks.cpu_key(rank);
    if (job) key = ranks.job_key();
    const auto fresh = static_cast<std::uint32_t>(fleet_.identities.size());
    fleet_.participants.push_back({job ? ranks.job() : ranks.subject(rank, gpu), scope,
                                   fleet_.identities.try_emplace(key, fresh).first->second,
                                   static_cast<std::uint32_t>(fleet_.files.size() - 1),
                                   rank.figures, job ? tuning_of(run_.result) : ""});
    if (job && !run_.superseded.empty()) {
      Participant& outdated = fleet_.participants.back();
      std::vector<std::string> hosts = outdated.subject.nodes();
      std::erase_if(hosts, [&](const std::string& host) { return run_.superseded.contains(host); });
      outdated.subject = ranks.job_on(hosts);
      outdated.is_outdated = true;
    }
    sharing_[next] = {ranks.ranks_on_gpu(rank), ranks.ranks_on_host(rank)};
    return next;
  }

  Cohort& cohort_for(const Cohort& kind, std::uint32_t participant_index) {
    const Participant& participant = fleet_.participants[participant_index];
    const Sharing& ranks = sharing_[participant_index];
    const bool on_device = participant.scope == Scope::device && !kind.leaves_gpu();
    std::size_t sharing = on_device ? ranks.on_gpu : ranks.on_host;
    if (participant.scope == Scope::job) sharing = run_.ranks.host_count();
    const auto traits = [](const Cohort& cohort) {
      return std::tie(cohort.load, cohort.cached, cohort.counter, cohort.shares_gpus,
                      cohort.description.component);
    };
    const auto [first, last] = fleet_.cohorts_named.equal_range(kind.name);
    for (auto entry = first; entry != last; ++entry) {
      Cohort& cohort = fleet_.cohorts[entry->second];
      if (cohort.scope == participant.scope && cohort.model == participant.subject.model &&
          cohort.sharing == sharing && traits(cohort) == traits(kind)) {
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

  const RunView& run_;
  Fleet& fleet_;
  std::map<std::tuple<Scope, int, std::optional<int>>, std::uint32_t> participants_;
  std::map<std::uint32_t, Sharing> sharing_;
  // Those that apply to the present case, by model, PCI id and whether the link is shared.
  std::map<std::tuple<std::string, std::string, bool>, std::vector<const ExpectedRange*>> ranges_;
  bool untimed_ = false;
};

}  // namespace

void add_readings(const RunView& run, Fleet& fleet) {
  ReadingMaker maker(run, fleet);
  for (const CaseRows& rows : run.cases) {
    for (const Load load : loads_of(*rows.rows.front())) maker.add(rows, load);
  }
}

}  // namespace assay
