#include "support/harness/report/rows.h"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "support/core/collectives/nccl_log.h"
#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/core/text.h"

namespace assay {
namespace {

void add_rate(Metrics& figures, const std::string& prefix, const Amount& amount, double time_ns) {
  if (amount.flops > 0) figures[prefix + "TFLOPS"] = amount.flops / time_ns / 1e3;
  if (amount.bytes > 0 && !amount.is_collective) figures[prefix + "GBps"] = amount.bytes / time_ns;
}

Metrics rates_of(const Timing& timing, const CaseTraits& traits) {
  const Amount& amount = timing.amount;
  Metrics figures;
  add_rate(figures, "", amount, timing.mean_ns);
  add_rate(figures, "best_", amount, timing.best_ns);
  if (amount.is_collective && amount.bytes > 0) {
    figures["algbw_GBps"] = amount.bytes / timing.mean_ns;
    if (amount.bus_factor > 0)
      figures["busbw_GBps"] = amount.bus_factor * amount.bytes / timing.mean_ns;
  }
  if (amount.messages > 0) figures["messages_per_second"] = 1e9 * amount.messages / timing.mean_ns;
  // The peak of a case without a description is of bytes, if it counts any.
  const std::string_view rate = headline_rate(
      figures, traits.description ? traits.description->component : Component::memory);
  if (amount.peak > 0 && !rate.empty())
    figures["peak_pct"] = 100 * figures.find(rate)->second / amount.peak;
  return figures;
}

// A figure of each member, reduced as the table of metrics says for that key.
template <class Member>
double over_ranks(std::string_view key, const std::vector<Member>& members, bool by_mean,
                  const auto& figure) {
  const Reduce how = metric_named(key).over_ranks;
  return reduce(how == Reduce::slowest && by_mean ? Reduce::mean : how,
                transformed(members, figure));
}

// Each key, over the ranks that have it.
Metrics over_ranks(const std::vector<Metrics>& ranks, bool by_mean) {
  std::map<std::string, std::vector<double>> values;
  for (const Metrics& own : ranks) {
    for (const auto& [key, value] : own) values[key].push_back(value);
  }
  Metrics reduced;
  for (const auto& [key, all] : values)
    reduced[key] = over_ranks(key, all, by_mean, std::identity{});
  return reduced;
}

// The slowest member's timing, with each time replaced by the members' maximum or mean.
Timing combined(const std::vector<const Timing*>& members, bool by_mean) {
  Timing all = **std::ranges::max_element(members, {}, &Timing::mean_ns);
  all.mean_ns = over_ranks("real_time", members, by_mean, &Timing::mean_ns);
  all.best_ns = over_ranks("best_time", members, by_mean, &Timing::best_ns);
  all.extras = over_ranks(transformed(members, &Timing::extras), by_mean);
  return all;
}

void add_headline(Row& row, const Timing& timing, const CaseTraits& traits) {
  const Amount& amount = timing.amount;
  row.iterations = static_cast<std::int64_t>(timing.launches);
  row.time_ns = timing.mean_ns;
  row.counters = rates_of(timing, traits);
  row.counters.insert(timing.extras.begin(), timing.extras.end());
  if (amount.bytes > 0) row.counters["bytes_per_second"] = 1e9 * amount.bytes / timing.mean_ns;
  if (amount.flops > 0) row.counters["items_per_second"] = 1e9 * amount.flops / timing.mean_ns;
  row.counters["samples"] = static_cast<double>(timing.samples);
  row.counters["best_time"] = timing.best_ns;
  if (timing.samples > 1) row.counters["sample_cv"] = timing.sample_cv;
  for (const std::string load : {"burst_", "sustained_"}) {
    if (const auto time = row.counters.extract(load + "time"))
      add_rate(row.counters, load, amount, time.mapped());
  }
}

void add_groups(Row& row, const Case& its_case, const std::vector<RankReport>& reports,
                bool mean_over_ranks) {
  Group everyone(reports.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  const std::vector<Round> rounds =
      its_case.rounds ? *its_case.rounds : std::vector<Round>{{everyone}};
  for (std::size_t round = 0; round < rounds.size(); ++round) {
    for (const Group& group : rounds[round]) {
      std::vector<const Timing*> members;
      for (const int rank : group)
        members.push_back(&reports.at(rank).repetitions.at(row.repetition_index).at(round));
      const Timing timing = combined(members, mean_over_ranks);
      if (timing.mean_ns > row.time_ns) add_headline(row, timing, its_case.traits);
      if (its_case.rounds)
        row.groups.push_back({group, timing.mean_ns, combined(members, false).best_ns,
                              rates_of(timing, its_case.traits)});
    }
  }
}

// The first rank of a group has timed it. Pairs that it drove at once share its rate.
void add_turns(Row& row, const Case& its_case, const std::vector<RankReport>& reports) {
  for (std::size_t round = 0; round < its_case.rounds->size(); ++round) {
    std::map<int, int> groups_led;
    for (const Group& group : (*its_case.rounds)[round]) ++groups_led[group.front()];
    for (const Group& group : (*its_case.rounds)[round]) {
      Timing timing = reports.at(group.front()).repetitions.at(row.repetition_index).at(round);
      if (timing.launches == 0) continue;
      if (timing.mean_ns > row.time_ns) add_headline(row, timing, its_case.traits);
      timing.amount.bytes /= groups_led[group.front()];
      if (group.size() > 1)
        row.groups.push_back(
            {group, timing.mean_ns, timing.best_ns, rates_of(timing, its_case.traits)});
    }
  }
  std::ranges::sort(row.groups, {}, &GroupFigure::ranks);
}

// A rank's own time is the mean over the rounds that it took part in.
void add_rank_times(Row& row, const std::vector<RankReport>& reports, std::size_t repetition) {
  std::vector<double> times;
  std::vector<double> best_times;
  for (const RankReport& report : reports) {
    RunningStatistics own;
    RunningStatistics own_best;
    for (const Timing& timing : report.repetitions.at(repetition)) {
      if (timing.launches == 0) continue;
      own.add(timing.mean_ns);
      own_best.add(timing.best_ns);
    }
    if (own.count() == 0) return;
    times.push_back(own.mean());
    best_times.push_back(own_best.minimum());
  }
  for (const char* key : {"min_rank_time", "mean_rank_time", "max_rank_time"})
    row.counters[key] = reduce(metric_named(key).over_ranks, times);
  row.rank_times_ns = std::move(times);
  row.rank_best_times_ns = std::move(best_times);
}

void add_own_counters(Row& row, const std::vector<RankReport>& reports, bool by_mean) {
  const std::vector<Metrics> own = transformed(reports, &RankReport::counters);
  const Metrics reduced = over_ranks(own, by_mean);
  for (const auto& [key, value] : reduced) row.counters[key] = value;
  if (!reduced.empty() && reports.size() > 1) row.rank_counters = own;
}

void add_warnings(Row& row, const std::vector<RankReport>& reports) {
  constexpr std::size_t kMostShown = 8;
  std::map<std::string, std::vector<int>> ranks_with;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    for (const std::string& warning : reports[rank].warnings)
      ranks_with[warning].push_back(static_cast<int>(rank));
  }
  std::vector<std::string> parts;
  for (const auto& [warning, ranks] : ranks_with) {
    if (parts.size() == kMostShown) {
      parts.push_back(fmt::format("and {} more", ranks_with.size() - kMostShown));
      break;
    }
    parts.push_back(
        reports.size() == 1 ? warning : fmt::format("rank {}: {}", number_ranges(ranks), warning));
  }
  if (!parts.empty()) row.details["warning"] = join(parts, "; ");
}

void add_series(Row& row, const std::vector<RankReport>& reports, std::size_t repetition) {
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const Timing& timing = reports[rank].repetitions.at(repetition).front();
    if (timing.series.empty()) continue;
    row.series.push_back({static_cast<int>(rank), timing.series});
    for (Metrics& point : row.series.back().points)
      add_rate(point, "", timing.amount, point.extract("time").mapped());
  }
}

double aggregate(const std::string& name, const std::vector<double>& values) {
  RunningStatistics statistics;
  for (const double value : values) statistics.add(value);
  if (name == "mean") return statistics.mean();
  if (name == "median") return median(values);
  if (name == "stddev") return statistics.standard_deviation();
  return statistics.mean() == 0 ? 0 : statistics.standard_deviation() / statistics.mean();
}

}  // namespace

std::vector<Telemetry> telemetry_of(const std::vector<RankReport>& reports) {
  std::vector<Telemetry> all;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    const Telemetry& own = reports[rank].telemetry;
    if (!own.figures.empty()) all.push_back({static_cast<int>(rank), own.figures, own.throttle});
  }
  return all;
}

std::vector<Row> reduce_to_rows(const Case& its_case, const std::vector<RankReport>& reports,
                                bool mean_over_ranks) {
  const char* over_all = mean_over_ranks ? statistic::kMeanOverRanks : statistic::kMaxOverRanks;
  std::vector<Row> rows(reports.front().repetitions.size());
  for (std::size_t repetition = 0; repetition < rows.size(); ++repetition) {
    Row& row = rows[repetition];
    row = {.run_name = its_case.name,
           .family_index = its_case.index,
           .repetitions = std::ssize(rows),
           .repetition_index = static_cast<std::int64_t>(repetition),
           .statistic = reports.size() == 1 ? statistic::kMean : over_all};
    if (its_case.traits.turns == Turns::none) {
      add_groups(row, its_case, reports, mean_over_ranks);
    } else {
      add_turns(row, its_case, reports);
      row.statistic = statistic::kMaxOverRanks;
    }
    if (reports.size() > 1) add_rank_times(row, reports, repetition);
    add_own_counters(row, reports, mean_over_ranks);
    add_warnings(row, reports);
    for (const RankReport& report : reports) merge_details(row.details, report.details);
    add_series(row, reports, repetition);
    row.telemetry = telemetry_of(reports);
    row.description = its_case.traits.description;
  }
  return rows;
}

std::vector<Row> aggregates_of(const std::vector<Row>& repetitions) {
  if (repetitions.size() < 2) return {};
  std::vector<Row> rows;
  for (const std::string name : {"mean", "median", "stddev", "cv"}) {
    const auto over_rows = [&](const auto& figure) {
      return aggregate(name, transformed(repetitions, figure));
    };
    Row& row = rows.emplace_back(repetitions.front());
    row.aggregate = name;
    row.iterations = row.repetitions;
    row.series.clear();
    row.time_ns = over_rows(&Row::time_ns);
    std::erase_if(row.counters, [&](const auto& counter) {
      return !std::all_of(repetitions.begin(), repetitions.end(),
                          [&](const Row& each) { return each.counters.contains(counter.first); });
    });
    for (auto& counter : row.counters)
      counter.second = over_rows([&](const Row& each) { return each.counters.at(counter.first); });
    if (name == "stddev" || name == "cv") {
      row.rank_times_ns.clear();
      row.rank_best_times_ns.clear();
      row.rank_counters.clear();
      row.groups.clear();
      row.telemetry.clear();
    }
    for (std::size_t i = 0; i < row.rank_times_ns.size(); ++i) {
      row.rank_times_ns[i] = over_rows([&](const Row& each) { return each.rank_times_ns[i]; });
      row.rank_best_times_ns[i] =
          over_rows([&](const Row& each) { return each.rank_best_times_ns[i]; });
    }
    for (std::size_t i = 0; i < row.groups.size(); ++i) {
      GroupFigure& group = row.groups[i];
      group.time_ns = over_rows([&](const Row& each) { return each.groups[i].time_ns; });
      group.best_ns = over_rows([&](const Row& each) { return each.groups[i].best_ns; });
      for (auto& rate : group.counters)
        rate.second =
            over_rows([&](const Row& each) { return each.groups[i].counters.at(rate.first); });
    }
  }
  return rows;
}

}  // namespace assay
