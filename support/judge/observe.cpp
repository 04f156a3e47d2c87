#include <algorithm>
#include <map>

#include "support/core/collectives/link_matrix.h"
#include "support/core/results/case_name.h"
#include "support/core/results/inference.h"
#include "support/core/text.h"
#include "support/judge/latest.h"
#include "support/judge/ranges.h"

namespace assay {
namespace {

using Ends = std::pair<Id, Id>;            // a participant, and the partner if it is a path
using Repetitions = std::vector<Figures>;  // at one place
using Retests = std::vector<std::pair<double, double>>;  // the mean and the fastest sample

// The slowest time that recurs: in two readings, and in one of every `among` of many.
double recurring(std::vector<double> times, std::size_t among = 1000) {
  std::ranges::sort(times, std::greater{});
  const std::size_t needed = std::max<std::size_t>(2, (times.size() + among - 1) / among);
  return times[std::min(times.size(), needed) - 1];
}

bool is_possible(double time_ns) { return time_ns > 1e-6 && time_ns < 1e18; }

// What messages between the ranks of one host exercise in this case.
Component component_in_a_host(const CaseName& name, const RunView& run) {
  const auto is_set = [&](const char* key) { return fact_or(run.result.environment, key) == "1"; };
  const bool is_forced =
      name.family == "nccl" && is_set("NCCL_P2P_DISABLE") && is_set("NCCL_SHM_DISABLE");
  const bool uses_nics = is_forced || name.value("via") == "network" || name.family == "rdma";
  return uses_nics ? Component::network : component_between(name.where, 2, 1);
}

std::optional<CaseName> parsed_name(const std::string& name, const RunView& run) {
  return run.result.plain.contains(name) ? std::nullopt : CaseName::parse(name);
}

CaseRecord& describe(Id id, const Description& description, RunView& run) {
  CaseRecord& record = run.table.cases[id];
  record.description = description;
  record.is_plain |= run.result.plain.contains(record.name);
  std::optional<CaseName> name =
      record.sweep.empty() ? parsed_name(record.name, run) : std::nullopt;
  if (!name) return record;
  record.is_assays = is_assays_family(name->family);
  record.takes_free_memory = takes_free_memory(*name);
  record.bytes = name->number("bytes");
  if (name->family == "rdma") {
    record.port_use = {name->number("nic").value_or(1) - 1, name->on_gpu(),
                       name->value("via") == "loopback", name->value("ways") == "2"};
  }
  std::erase_if(name->keys, [](const auto& key) { return key.first == "bytes"; });
  record.sweep = name->str();
  return record;
}

// Turns the repetitions of one case in one run into observations.
class CaseObserver {
 public:
  CaseObserver(RunView& run, const CaseRows& rows, Ranges* ranges)
      : run_(run), rows_(rows), ranges_(ranges) {
    // The groups of a split run at once and may compete, so only the whole job is judged.
    const bool is_split = run.result.configuration.contains("split");
    const bool at_once = fact_or(first_.details, kPairsDetail) == kPairsAtOnce;
    by_group_ = !first_.groups.empty() && !is_split && !at_once;
    const bool link_for_each_gpu = description_.scope == Scope::link && !name_.value("ranks");
    by_rank_ = description_.scope == Scope::device || description_.scope == Scope::host ||
               link_for_each_gpu || at_once;
    for (const Telemetry& telemetry : first_.telemetry) {
      const Conditions own = conditions_[run.rank(telemetry.rank)] = conditions_of(telemetry);
      conditions_[run.launch().job].events |= own.events;
      if (run.rank(telemetry.rank) == kNoId || own.temperature_c == 0) continue;
      GpuHealth& health = run.table.participants[run.rank(telemetry.rank)].health;
      health.hottest_c = std::fmax(health.hottest_c, static_cast<float>(own.temperature_c));
      health.was_in_other_use |= figure_or_zero(telemetry.figures, "other_processes") > 0;
    }
  }

  void observe() {
    record_.is_described =
        !record_.is_plain && (!first_.statistic.empty() || !run_.result.ranks.empty());
    record_.counter = headline_rate(first_.counters, description_.component);
    record_.work = figure_or_zero(first_.counters, record_.counter) * first_.time_ns;
    record_.spread = std::max(record_.spread, spread_between_launches());
    record_.times.push_back(launch_time(rows_, run_.launch_id));
    if (!run_.launch().is_timed) return;

    if (record_.port_use) note_port_counters();
    std::map<Ends, Repetitions> readings;
    for (const Row* row : rows_.rows) add_readings(*row, readings);
    for (const Retest& retest : first_.retests) add_retest(retest, retests_[ends_of(retest.ranks)]);
    for (const auto& [ends, repetitions] : readings) add_observation(ends, repetitions);
  }

 private:
  // A short transfer mostly waits for the host.
  Spread spread_between_launches() const {
    const bool is_long = first_.time_ns >= kPolicy.shortest_steady_ns;
    if (description_.steadiness == Steadiness::variable && is_long) return Spread::variable;
    return description_.steadiness == Steadiness::steady ? Spread::steady : Spread::noisy;
  }

  // An idle GPU's low clock is no cause of a slow port.
  void note_port_counters() {
    for (std::size_t i = 0; i < run_.ranks().size(); ++i) {
      const bool has_own = i < first_.rank_counters.size();
      const Events events =
          conditions_of({0, has_own ? first_.rank_counters[i] : first_.counters}).events;
      conditions_[run_.ranks()[i]] = {.events = events};
      conditions_[run_.launch().job].events |= events;
    }
  }

  // Of the slower end. A job of two ranks is one pair.
  PortRate port_rate_of(const Ends& ends) const {
    const std::optional<PortUse>& use = record_.port_use;
    if (!use) return {};
    const Id other = ends.first == run_.launch().job ? run_.ranks().back() : ends.second;
    return std::min(run_.at(ends.first).specs.port_rate(*use),
                    run_.at(other == kNoId ? ends.first : other).specs.port_rate(*use));
  }

  Ends ends_of(const std::vector<int>& ranks) {
    if (by_group_) {
      if (ranks.size() != 2 || name_.value("groups") == "node") return {run_.group(ranks), kNoId};
      const Id partner = run_.rank(ranks[1]);
      return {partner == kNoId ? kNoId : run_.rank(ranks[0]), partner};
    }
    if (!by_rank_ || ranks.size() != 1) return {run_.launch().job, kNoId};
    const Id own = run_.rank(ranks.front());
    const bool of_host = own != kNoId && description_.scope == Scope::host;
    return {of_host ? run_.host(run_.at(own).place.host) : own, kNoId};
  }

  void add_readings(const Row& row, std::map<Ends, Repetitions>& readings) {
    const auto add = [&](Ends ends, const Figures& figures) {
      if (ends.first != kNoId) readings[ends].push_back(figures);
    };
    if (by_group_) {
      for (const GroupFigure& group : row.groups) add(ends_of(group.ranks), Figures(row, group));
    } else if (by_rank_ && row.device) {
      add({run_.imported_gpu(row), kNoId}, Figures(row));
    } else if (by_rank_ && run_.ranks().size() == 1) {
      add(ends_of({run_.at(run_.ranks().front()).place.rank.value_or(0)}), Figures(row));
    } else if (by_rank_ && !row.rank_times_ns.empty()) {
      std::map<Ends, Figures> slowest;  // the ranks of a host share its cores, and count as one
      for (std::size_t rank = 0; rank < row.rank_times_ns.size(); ++rank) {
        const Figures own(row, rank);
        Figures& kept = slowest.try_emplace(ends_of({static_cast<int>(rank)}), own).first->second;
        if (own.mean_ns > kept.mean_ns) kept = own;
      }
      for (const auto& [ends, figures] : slowest) add(ends, figures);
    } else {
      add({run_.launch().job, kNoId}, Figures(row));
    }
  }

  static void add_retest(const Retest& retest, Retests& own) {
    const auto& [ranks, means, bests] = retest;
    own.resize(std::max(own.size(), means.size()));
    for (std::size_t i = 0; i < means.size(); ++i)
      own[i] = std::max(own[i], {means[i], i < bests.size() ? bests[i] : means[i]});
  }

  // The repetitions together are the first reading, and each retest is one more.
  Figures combined(const Repetitions& repetitions, const Retests& retests) const {
    const Figures& first = repetitions.front();
    Figures all = first;
    for (double Figures::* time : {&Figures::mean_ns, &Figures::best_ns, &Figures::sustained_ns}) {
      if (all.*time <= 0 || repetitions.size() + retests.size() == 1) continue;
      const std::size_t among = description_.steadiness == Steadiness::noisy ? 3 : 10;
      std::vector<double> times{recurring(transformed(repetitions, time), among)};
      for (const auto& [mean, best] : retests) {
        // A retest keeps no sustained time. If its mean is as slow, it fell as far as the first.
        const bool fell_alike = time == &Figures::sustained_ns &&
                                first.mean_ns - mean < (first.sustained_ns - first.mean_ns) / 2;
        times.push_back(time == &Figures::best_ns ? best
                                                  : std::max(mean, fell_alike ? times[0] : 0));
      }
      all.*time = recurring(times);
    }
    return all;
  }

  Load load_of(const Figures& figures) const {
    const bool computes = description_.component == Component::compute;
    if (first_.statistic == statistic::kBest) return Load::burst;
    if (figures.sustained_ns > 0 && (computes || !first_.series.empty())) return Load::sustained;
    const bool wants_best = computes || description_.steadiness == Steadiness::noisy;
    return wants_best && figures.best_ns > 0 ? Load::burst : Load::mean;
  }

  bool shares_host(const Participant& own) const {
    const Component component = description_.component;
    const bool uses_host = component == Component::host_link || component == Component::gpu_links ||
                           description_.scope == Scope::host;
    return by_rank_ && uses_host && !first_.device && !name_.value("alone") &&
           own.specs.ranks_on_host > 1;
  }

  void place_path(const Ends& ends, Likeness& likeness) const {
    const std::vector<Id> both{ends.first, ends.second};
    likeness.kind = Place::Kind::link;
    likeness.component = run_.component_between(both, description_.component, in_a_host_);
    likeness.medium = run_.medium_between(both);
    if (likeness.medium != Medium::host) return;
    // Ranks on the host have a choice of cores and sockets, as GPUs have of links.
    likeness.wiring = is_link_matrix(first_) ? Wiring::unknown : Wiring::symmetric;
    if (likeness.component == Component::gpu_links) likeness.wiring = run_.wiring_of(ends.first);
  }

  Likeness likeness_of(const Ends& ends, const Figures& figures) const {
    const Participant& own = run_.at(ends.first);
    Likeness likeness{.kind = own.place.kind,
                      .component = description_.component,
                      .load = load_of(figures),
                      .model = own.place.model,
                      .counter = record_.counter,
                      .port = port_rate_of(ends),
                      .shares_gpus = run_.launch().shares_gpus,
                      .cached = first_.details.contains("cached")};
    if (ends.second != kNoId) {
      place_path(ends, likeness);
    } else if (own.place.kind == Place::Kind::job) {
      const std::vector<Id> ranks = run_.ranks(own.place.ranks);
      likeness.component = run_.component_between(ranks, description_.component, in_a_host_);
      likeness.sharing = own.nodes.size();
      likeness.group_size = by_group_ ? ranks.size() : 0;
    } else if (shares_host(own)) {
      likeness.sharing = static_cast<std::size_t>(own.specs.ranks_on_host);
      const bool switched = likeness.component == Component::gpu_links && own.specs.has_nvswitch;
      if (own.place.kind != Place::Kind::host && !switched) likeness.wiring = Wiring::unknown;
    } else if (own.place.is_gpu()) {
      likeness.sharing = static_cast<std::size_t>(own.specs.ranks_on_gpu);
    }
    if (likeness.component == Component::cpu || likeness.component == Component::host_link)
      likeness.cpu = own.cpu;
    // A power limit sets the clock of arithmetic at once, and of any load that lasts.
    if (likeness.component == Component::compute || likeness.load == Load::sustained)
      likeness.power_limit_w = own.specs.power_limit_w;
    return likeness;
  }

  Spread spread_among_siblings(const Likeness& likeness) const {
    const bool is_link = likeness.kind == Place::Kind::link;
    const bool at_once = is_link_matrix(first_) && !is_link;
    const bool is_large = name_.bytes() >= kPolicy.large_transfer_bytes;
    const bool is_even = likeness.wiring == Wiring::uniform;
    if (description_.steadiness == Steadiness::noisy || likeness.kind == Place::Kind::host ||
        (is_link && likeness.shares_gpus) || (at_once && !is_even)) {
      return Spread::noisy;
    }
    if (first_.time_ns < kPolicy.shortest_steady_ns || at_once) return Spread::loose;
    if (likeness.port.gbps > 0) return likeness.port.is_far ? Spread::noisy : Spread::variable;
    if (likeness.component == Component::gpu_links)
      return is_large && is_even && !likeness.shares_gpus ? Spread::steady : Spread::loose;
    if (is_link) return is_large ? Spread::variable : Spread::loose;
    if (likeness.kind == Place::Kind::job || likeness.component == Component::host_link)
      return Spread::loose;
    return description_.steadiness == Steadiness::steady ? Spread::steady : Spread::variable;
  }

  Cohort& cohort_for(const Likeness& likeness) {
    std::vector<Cohort>& cohorts = run_.table.cohorts;
    for (const Id id : record_.cohorts) {
      if (likeness == cohorts[id]) return cohorts[id];
    }
    const double share = figure_or_zero(first_.counters, "peak_pct") / 100;
    const double peak = share > 0 ? record_.work / first_.time_ns / share : 0;
    record_.cohorts.push_back(static_cast<Id>(cohorts.size()));
    return cohorts.emplace_back(Cohort{likeness, id_, record_.work, peak});
  }

  Limit limit_for(const Likeness& likeness, const Ends& ends, const Figures& figures) const {
    if (ranges_ == nullptr || name_.family.empty() || likeness.cached || likeness.shares_gpus)
      return {};
    const Participant& own = run_.at(ends.first);
    const bool is_whole_job = ends.first == run_.launch().job;
    std::uint64_t ranks = ends.second != kNoId ? 2 : std::max<std::size_t>(likeness.group_size, 1);
    if (is_whole_job) ranks = name_.number("ranks").value_or(1);
    return ranges_->limit_for(
        {first_.run_name, name_, own, run_.job().specs, likeness.component, ranks,
         ends.second != kNoId && likeness.medium != Medium::host ? 2 : own.nodes.size(),
         shares_host(own) && likeness.component != Component::gpu_links, run_.launch().is_imported,
         likeness.port.is_rated ? likeness.port.gbps : 0},
        figures);
  }

  bool is_outdated(const Ends& ends) const {
    if (run_.latest == nullptr) return false;
    bool outdated = true;
    for (const Id end : {ends.first, ends.second}) {
      if (end == kNoId) continue;
      outdated &= run_.latest->is_outdated(id_, run_.at(end));
      if (run_.launch().is_unvalidated) continue;
      run_.latest->note(id_, run_.at(end));
      if (conditions_.contains(end)) run_.latest->note(Latest::telemetry_of(id_), run_.at(end));
    }
    return outdated;
  }

  // If the later one is slow and this one no faster, they are two readings that agree.
  void confirm_later_reading(const Ends& ends, const Figures& figures) {
    if (ends.second != kNoId || run_.latest->is_replaced(run_.at(ends.first))) return;
    const auto [cohort, place] =
        std::exchange(run_.latest->kept(id_, run_.at(ends.first)), {kNoId, 0});
    if (cohort == kNoId) return;
    Observation& later = run_.table.cohorts[cohort].observations[place];
    later.is_repeated |= figures.mean_ns * (1 + kPolicy.loss_threshold / 2) > later.mean_ns;
  }

  void add_observation(const Ends& ends, const Repetitions& repetitions) {
    if (!std::ranges::all_of(repetitions, is_possible, &Figures::mean_ns)) {
      record_.times.back().mean_ns = 0;
      return;
    }
    const bool outdated = is_outdated(ends);
    const Retests& retests = retests_[ends];
    const Figures figures = combined(repetitions, retests);
    if (outdated) return confirm_later_reading(ends, figures);
    const Likeness likeness = likeness_of(ends, figures);
    Cohort& cohort = cohort_for(likeness);
    const auto cohort_id = &cohort - run_.table.cohorts.data();
    if (run_.latest != nullptr && ends.second == kNoId)
      run_.latest->kept(id_, run_.at(ends.first)) = {cohort_id, cohort.observations.size()};
    cohort.spread = std::max(cohort.spread, spread_among_siblings(likeness));
    cohort.timed_seconds = std::max(cohort.timed_seconds, timed_seconds(first_));
    cohort.is_on_integers = is_on_integers(first_.run_name);
    cohort.is_directed = is_link_matrix(first_);
    cohort.is_of_groups = by_group_ || is_link_matrix(first_);

    // A case without a size, such as the test of all free memory, does more work on some GPUs.
    const double work = record_.work;
    const double scale = name_.keys.empty() && work > 0 && cohort.work > 0 ? cohort.work / work : 1;
    double time = likeness.load == Load::burst ? figures.best_ns : figures.mean_ns;
    if (likeness.load == Load::sustained) time = figures.sustained_ns;
    cohort.observations.push_back(
        {ends.first, ends.second, static_cast<float>(figures.mean_ns * scale),
         static_cast<float>(figures.best_ns * scale), static_cast<float>(time * scale),
         conditions_.contains(ends.first) ? conditions_.at(ends.first) : Conditions{},
         limit_for(likeness, ends, figures),
         repetitions.size() + retests.size() > 1 || first_.repetitions > 1 ||
             timed_seconds(first_) >= kPolicy.self_confirming_seconds});
  }

  RunView& run_;
  const CaseRows& rows_;
  Ranges* ranges_;
  const Row& first_ = *rows_.rows.front();
  // Without a family if the name is of another form.
  CaseName name_ = parsed_name(first_.run_name, run_).value_or(CaseName{});
  Description description_ = first_.description.value();
  Component in_a_host_ = component_in_a_host(name_, run_);
  Id id_ = run_.table.case_named(first_.run_name);
  CaseRecord& record_ = describe(id_, description_, run_);
  bool by_group_ = false;
  bool by_rank_ = false;
  std::map<Id, Conditions> conditions_;
  std::map<Ends, Retests> retests_;
};

void add_lapse(RunView& run, const std::string& name, const Description& description, Lapse lapse) {
  const Id id = run.table.case_named(name);
  if (run.table.cases[id].times.empty()) describe(id, description, run);
  const bool on_host = description.component == Component::cpu && description.scope == Scope::host;
  Id own = run.ranks().size() == 1 ? run.ranks().front() : kNoId;
  if (lapse.rank) own = run.rank(*lapse.rank);
  if (own != kNoId && on_host && !run.result.ranks.empty()) own = run.host(run.place(own).host);
  lapse.participant = own == kNoId || run.result.ranks.empty() ? run.launch().job : own;
  if (run.latest != nullptr && run.latest->is_replaced(run.at(lapse.participant))) return;
  lapse.launch = run.launch_id;
  lapse.is_outdated = run.is_outdated(id, lapse.participant);
  run.table.cases[id].lapses.push_back(std::move(lapse));
}

void observe_failure(RunView& run, const Failure& failure) {
  const Description& description = failure.description.value();
  Lapse lapse{static_cast<Lapse::Kind>(failure.kind), failure.rank, failure.reason};
  if (failure.mismatches.empty()) add_lapse(run, failure.name, description, lapse);
  for (const Mismatch& mismatch : failure.mismatches) {
    lapse.rank = mismatch.rank;
    const bool has_own_text = mismatch.rank != failure.rank && !mismatch.text.empty();
    lapse.reason = has_own_text ? mismatch.text : failure.reason;
    lapse.library = mismatch.library;
    lapse.is_located =
        mismatch.sm || (mismatch.address && description.component == Component::memory);
    add_lapse(run, failure.name, description, lapse);
  }
}

}  // namespace

Component component_of(const Row& row, const RunView& run) {
  const CaseName name = CaseName::parse(row.run_name).value_or(CaseName{});
  const Component in_a_host = component_in_a_host(name, run);
  const Component described = row.description.value().component;
  const auto stays_inside = [&](const GroupFigure& group) {
    const std::vector<Id> ranks = run.ranks(group.ranks);
    return !ranks.empty() && run.component_between(ranks, described, in_a_host) != described;
  };
  if (row.groups.empty()) return run.component_between(run.ranks(), described, in_a_host);
  return std::ranges::all_of(row.groups, stays_inside) ? in_a_host : described;
}

void observe(RunView& run, Ranges* ranges) {
  for (const CaseRows& rows : run.cases) {
    CaseObserver(run, rows, ranges).observe();
    const Row& row = *rows.rows.front();
    for (const Telemetry& telemetry : row.telemetry) {
      const double errors = figure_or_zero(telemetry.figures, "ecc_uncorrected");
      if (errors <= 0) continue;
      const auto count = static_cast<std::size_t>(std::min(errors, 1e18));
      add_lapse(run, row.run_name, *row.description,
                {Lapse::Kind::ecc, telemetry.rank, counted(count, "uncorrected ECC error")});
    }
  }
  for (const Failure& failure : run.result.failures) observe_failure(run, failure);
  for (const Skipped& skipped : run.result.unavailable) {
    if (skipped.is_back_end()) continue;
    add_lapse(run, skipped.name, skipped.description.value(),
              {Lapse::Kind::unavailable, skipped.rank, skipped.reason});
  }
}

}  // namespace assay
