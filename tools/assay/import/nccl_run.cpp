#include "tools/assay/import/nccl_run.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "support/core/collectives/collective.h"
#include "support/core/lists.h"

namespace assay::logs {
namespace {

using Measurement = NcclRun::Measurement;
using Check = NcclFigures::Check;

std::string_view without_suffix(std::string_view program) {
  return program.substr(0, program.rfind("_perf"));
}

// The tolerance of the versions with an "error" column, for each rank but one.
double tolerance_of(DataType type) {
  if (!is_float(type)) return 0;
  if (type == DataType::f64) return 1e-12;
  return type == DataType::f32 ? 1e-5 : 1e-2;
}

// Whether the variables leave NCCL only the network, even between the GPUs of one host.
// Most versions of NCCL log NCCL_P2P_DISABLE=1 as the level LOC, which means the same.
bool force_the_network(const Attributes& variables) {
  const std::string level = fact_or(variables, "NCCL_P2P_LEVEL");
  return fact_or(variables, "NCCL_SHM_DISABLE") == "1" &&
         (fact_or(variables, "NCCL_P2P_DISABLE") == "1" || level == "LOC" || level == "0");
}

// `largest` is the run's largest row.
Attributes logged_algorithm(const NcclRun& run, const NcclWork& work, const NcclWork& largest) {
  const auto& algorithms = run.choices.algorithms;
  // Some versions log one rank's block, and others the whole buffer.
  const std::uint64_t logged = algorithms.empty() ? 0 : algorithms.rbegin()->first;
  const bool whole = logged == largest.bytes;
  if (!whole && logged != largest.count * size_of(largest.type)) return {};
  const auto found = algorithms.find(whole ? work.bytes : work.count * size_of(work.type));
  return found == algorithms.end() ? Attributes{} : found->second;
}

// nccl-tests times these in place too, but cannot check that.
bool unchecked_in_place(const Collective* collective) {
  return collective != nullptr &&
         (collective->flow == Flow::alltoall || collective->flow == Flow::sendrecv);
}

// What the rows of an nccl-tests table show about the run, whatever the lines around it say.
// A table without rows fits everything.
class TableShape {
 public:
  explicit TableShape(const NcclRun& run) : run_(run) {
    const auto fastest =
        std::ranges::max_element(run.measurements, {}, [](auto& m) { return m.figures.algbw; });
    if (fastest == run.measurements.end()) return;
    sample_ = &*fastest;
    const NcclWork& work = sample_->work;
    blocks_ = work.count == 0 ? 0 : work.bytes / work.count / size_of(work.type);
  }

  // Whether a table of this shape can come from the collective.
  bool fits(std::string_view name) const {
    const Collective* collective = find_collective(Library::nccl, name);
    if (collective == nullptr || sample_ == nullptr) return true;
    const Flow flow = collective->flow;
    const NcclWork& work = sample_->work;
    if (blocks_ > 1 && !has_blocks(flow)) return false;
    if (has_root(flow) != (work.root >= 0)) return false;
    if (reduces(flow)) return !work.op.empty();
    return work.op.empty() || flow == Flow::sendrecv || flow == Flow::alltoall;
  }

  // Whether the table bears out a count of ranks: a list of devices is often pasted in part.
  bool fits(int ranks, const Collective* collective) const {
    if (sample_ == nullptr) return true;
    if (blocks_ > 1) return std::cmp_equal(blocks_, ranks);
    const NcclFigures& figures = sample_->figures;
    const bool shows_ranks = collective != nullptr ? collective->flow == Flow::all_reduce
                                                   : figures.busbw > figures.algbw;
    return !shows_ranks || has_bus_factor(Flow::all_reduce, ranks);
  }

  // The only one that the rows look like, and whether that is certain. It is not if only a check of
  // the in-place half rules out another, as some versions check them all.
  std::pair<const Collective*, bool> shown_collective(std::optional<int> ranks) const {
    using enum NcclFigures::Check;
    if (sample_ == nullptr) return {};
    const bool skips_in_place = any_half(true, none) && !any_half(false, none);
    std::vector<const Collective*> fitting;
    for (const Collective& one : collectives(Library::nccl)) {
      if (fits(one.name) && rates_fit(one.flow, ranks) &&
          (!skips_in_place || unchecked_in_place(&one)))
        fitting.push_back(&one);
    }
    const bool certain =
        fitting.size() == 1 && (!run_.oldest_layout || fitting.front()->flow != Flow::sendrecv);
    if (any_half(true, count)) std::erase_if(fitting, unchecked_in_place);
    return {fitting.size() == 1 ? fitting.front() : nullptr, certain && !fitting.empty()};
  }

  // Eight hexadecimal digits that differ between tables.
  std::string fingerprint() const {
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    for (const Measurement& measurement : run_.measurements) {
      for (const double figure : {measurement.figures.time_ns, measurement.figures.busbw})
        hash = (std::rotl(hash, 32) ^ std::bit_cast<std::uint64_t>(figure)) * kGoldenRatio;
    }
    return fmt::format("{:08x}", hash >> 32U);
  }

 private:
  bool has_bus_factor(Flow flow, int ranks) const {
    const NcclFigures& figures = sample_->figures;
    const double coarse_digit = figures.busbw < 10'000 ? 0.1 : 1;  // the column has six characters
    return std::abs(figures.algbw * bus_factor(flow, ranks) - figures.busbw) <=
           1.6 * (figures.busbw < 1000 ? 0.01 : coarse_digit);
  }

  // Whether busbw / algbw is the flow's, for the count of ranks or, if that is unknown, for some.
  bool rates_fit(Flow flow, std::optional<int> ranks) const {
    if (has_blocks(flow))
      return blocks_ == 0 || blocks_ > kMostRanks ||
             has_bus_factor(flow, static_cast<int>(blocks_));
    if (flow != Flow::all_reduce || ranks) return has_bus_factor(flow, ranks.value_or(2));
    return sample_->figures.busbw >= sample_->figures.algbw || sample_->figures.busbw == 0;
  }

  bool any_half(bool in_place, Check check) const {
    return std::ranges::any_of(run_.measurements, [&](const Measurement& half) {
      return half.figures.in_place == in_place && half.figures.check == check;
    });
  }

  const NcclRun& run_;
  const Measurement* sample_ = nullptr;  // the fastest, whose rates have the most digits
  std::uint64_t blocks_ = 0;             // in its buffer
};

// Gives the rows of a run their names and figures.
class Namer {
 public:
  Namer(const NcclRun& run, ImportContext& log) : run_(run), log_(log), shape_(run) {
    command_ = sole_command(run.commands, [&](std::string_view program) {
      if (!program.ends_with("_perf")) return false;
      if (run.program.empty()) return shape_.fits(without_suffix(program));
      return without_suffix(program) == without_suffix(run.program);
    });
    variables_ = command_.variables;
    variables_.insert(run.variables.begin(), run.variables.end());
    choose_collective();
    if (!run.measurements.empty()) choose_ranks();
    if (run.program.empty() && command_.program.empty()) infer_collective();
    loopback_ = is_loopback();
  }

  void hand_over() const {
    Findings& findings = log_.findings;
    findings.note_ranks(transformed(run_.ranks, [](const auto& entry) { return entry.second; }));
    findings.recognise(run_.rccl ? "rccl-tests" : "nccl-tests");
    if (!run_.measurements.empty()) log_.nccl_variables.insert(variables_);
    const auto is_sound = [&](const Measurement& m) { return fault_of(m).empty(); };
    const bool unexplained =
        run_.footer == NcclRun::Footer::failed && std::ranges::all_of(run_.measurements, is_sound);
    if (unexplained) {
      findings.add_wrong(CaseName{"nccl", operation_, where(), kUnknown}.str(), run_.last_line,
                         "the footer says FAILED, though no row that was read does");
    }
    if (is_one_task_of_several()) findings.note_separate_jobs(run_.first_line);
    Attributes transport = run_.choices.transports.facts();  // every row repeats two of these
    for (const char* key : {"nccl_network", "nccl_channels"}) transport.erase(key);
    const auto largest =
        std::ranges::max_element(run_.measurements, {}, [](auto& m) { return m.work.bytes; });
    for (const Measurement& half : run_.measurements) {
      if (!is_sound(half)) {
        findings.add_wrong(name(half), half.line, fault_of(half));
        continue;
      }
      Row row{.run_name = name(half),
              .iterations = static_cast<std::int64_t>(run_.iterations),
              .time_ns = half.figures.time_ns,
              .statistic = statistic(),
              .counters = rates(half),
              .details = half.algorithm};
      if (row.details.empty()) row.details = logged_algorithm(run_, half.work, largest->work);
      row.details.insert(transport.begin(), transport.end());
      const bool checked =
          half.figures.check != Check::none && !run_.validation_off && !unexplained;
      findings.add(std::move(row), cannot_be_checked(half) ? std::nullopt : std::optional(checked));
    }
  }

 private:
  // Empty for a measurement that passed, or was not checked.
  std::string fault_of(const Measurement& measurement) const {
    const NcclFigures& figures = measurement.figures;
    if (figures.check == Check::count && figures.error != 0)
      return fmt::format("#wrong is {}", figures.error);
    // Old versions print an error that means nothing where they cannot check; new ones print N/A.
    if (cannot_be_checked(measurement)) return {};
    if (figures.check == Check::flagged) return "the error is beyond the test's tolerance";
    const double tolerance =
        tolerance_of(measurement.work.type) * std::max(ranks_.value_or(2) - 1, 1);
    if (run_.footer == NcclRun::Footer::ok || figures.error <= tolerance) return {};
    return fmt::format("the largest error is {}", figures.error);
  }

  bool cannot_be_checked(const Measurement& measurement) const {
    return measurement.figures.in_place &&
           unchecked_in_place(collective_ != nullptr ? collective_ : shown_);
  }

  // The command starts several tasks, and the table covers the GPUs of one.
  bool is_one_task_of_several() const {
    const std::uint64_t launched =
        run_.gpus_per_process * (command_.processes ? *command_.processes : command_.hosts);
    return ranks_ && std::cmp_equal(*ranks_, run_.gpus_per_process) && !run_.split &&
           std::cmp_greater(launched, *ranks_) && launched <= kMostRanks &&
           !shape_.fits(static_cast<int>(launched), collective_);
  }

  // The log has two decimals, so a rate below 1 GB/s comes from the size and the time.
  Metrics rates(const Measurement& measurement) const {
    const NcclFigures& figures = measurement.figures;
    if (measurement.work.bytes == 0 || figures.time_ns <= 0) return {};
    const double exact = static_cast<double>(measurement.work.bytes) / figures.time_ns;
    const bool as_printed =
        run_.cpu_time || (figures.algbw >= 1 && std::abs(figures.algbw / exact - 1) < 0.006);
    Metrics rates{{"algbw_GBps", as_printed ? figures.algbw : exact}};
    if (figures.busbw < 1 && collective_ != nullptr && ranks_ && !run_.split && !run_.cpu_time) {
      rates["busbw_GBps"] = exact * bus_factor(collective_->flow, *ranks_);
    } else if (figures.busbw > 0) {
      rates["busbw_GBps"] = figures.busbw;
    }
    return rates;
  }

  std::string statistic() const {
    if (run_.cpu_time) return "mean CPU time";
    const auto average = command_.number('a', "average");
    if (average == 0U) return "mean, rank 0";
    if (average == 2U) return "mean, min over ranks";
    return average == 3U ? statistic::kMaxOverRanks : statistic::kMeanOverRanks;
  }

  std::string where() const {
    if (run_.rccl) return "rocm";
    return log_.hints.where.empty() || !run_.ranks.empty() ? "cuda" : log_.hints.where;
  }

  std::string name(const Measurement& measurement) const {
    const NcclWork& work = measurement.work;
    // For another program, a flow with the keys that its rows have.
    const Flow plain = work.op.empty() ? Flow::sendrecv : Flow::all_reduce;
    const Flow rooted = work.op.empty() ? Flow::broadcast : Flow::reduce;
    const Collective other{Library::nccl, operation_, work.root < 0 ? plain : rooted};
    CaseName name = name_of(collective_ != nullptr ? *collective_ : other,
                            {.where = where(),
                             .type = std::string(name_of(work.type)),
                             .op = work.op.empty() ? kUnknown : std::string(work.op),
                             .place = measurement.figures.in_place ? "in" : "out",
                             .root = work.root < 0 ? kUnknown : std::to_string(work.root),
                             .bytes = work.bytes,
                             .ranks = ranks_ ? std::to_string(*ranks_) : kUnknown});
    if (run_.graph) name.with("graph", 1);
    if (const auto mode = command_.number('R', "local_register"); mode > 0U)
      name.with("registered", *mode);
    if (run_.aggregated > 1) name.with("aggregated", run_.aggregated);
    if (run_.blocking) name.with("blocking", 1);
    if (run_.cpu_time) name.with("time", "cpu");
    if (loopback_) name.with("via", "network");
    if (run_.split) name.with("groups", "split");
    if (!like_.empty()) name.with("like", like_);
    return name.str();
  }

  void warn(const std::string& text) const {
    if (!run_.measurements.empty()) log_.findings.warn(run_.first_line, text);
  }

  void choose_collective() {
    const std::string& hint = log_.hints.collective;
    operation_ = without_suffix(run_.program.empty() ? command_.program : run_.program);
    if (!operation_.empty() && !hint.empty() && hint != operation_) {
      warn(fmt::format("the log says {}, so --collective={} does not apply", operation_, hint));
    } else if (operation_.empty()) {
      operation_ = !hint.empty() && shape_.fits(hint) ? hint : kUnknown;
    }
    collective_ = find_collective(Library::nccl, operation_);
  }

  void infer_collective() {
    const std::string& hint = log_.hints.collective;
    const auto [shown, certain] = shape_.shown_collective(run_.split ? std::nullopt : ranks_);
    const bool names_another_program = operation_ != kUnknown && collective_ == nullptr;
    if (certain && !names_another_program) {
      collective_ = shown;
      operation_ = collective_->name;
      if (!hint.empty() && hint != operation_)
        warn(fmt::format("the rows show {}, so --collective={} does not apply", operation_, hint));
    }
    if (operation_ != kUnknown) return;
    warn(hint.empty() ? "the collective is unknown; give it with --collective"
                      : fmt::format("the collective is unknown: the table cannot be {}'s", hint));
    // Tables without a name share one only if their rows look like the same collective.
    // all_reduce, by far the most common, goes without the key, as in release 1.0.
    shown_ = shown;
    if (shown_ == nullptr) {
      like_ = "table-" + shape_.fingerprint();
    } else if (shown_->flow != Flow::all_reduce) {
      like_ = shown_->name;
    }
  }

  // The GPUs of one host talk through its NICs, unless NCCL says that it found another way.
  bool is_loopback() const {
    const std::string transports = fact_or(run_.choices.transports.facts(), "nccl_transport");
    if (!ranks_ || *ranks_ < 2 || !force_the_network(variables_)) return false;
    if (!transports.empty() && !std::ranges::all_of(split(transports, ','), uses_network))
      return false;
    return std::cmp_equal(*ranks_, run_.gpus_per_process) ||
           (std::cmp_equal(*ranks_, run_.ranks.size()) && run_.lists_one_host());
  }

  std::vector<int> stated_ranks() const {
    std::vector<int> stated;
    const int listed = static_cast<int>(run_.ranks.size());
    const bool whole_list = listed > 0 && run_.ranks.rbegin()->first == listed - 1;
    const std::uint64_t launched = run_.gpus_per_process * command_.processes.value_or(0);
    if (launched > 0 && launched <= kMostRanks) stated.push_back(static_cast<int>(launched));
    if (whole_list) stated.insert(stated.begin(), listed);
    if (const auto ranks = run_.communicator_ranks) {
      stated.insert(*ranks > listed ? stated.begin() : stated.end(), *ranks);
    }
    // A list that starts in the middle may end there too: it counts only where the rows agree.
    if (listed > 0 && !whole_list && !shape_.fits(run_.ranks.rbegin()->first + 2, collective_)) {
      stated.push_back(run_.ranks.rbegin()->first + 1);
    }
    return stated;
  }

  void choose_ranks() {
    const auto borne_out = [&](int n) { return run_.split || shape_.fits(n, collective_); };
    const std::vector<int> stated = stated_ranks();
    const auto found = std::ranges::find_if(stated, borne_out);
    const auto hint = log_.hints.ranks;
    if (found != stated.end()) {
      ranks_ = log_.rank_count(run_.first_line, *found);
    } else if (hint ? borne_out(*hint) : stated.empty()) {
      ranks_ = log_.rank_count(run_.first_line, std::nullopt);
    } else {
      warn(fmt::format("the rank count is unknown: the rows do not fit {}; give it with --ranks",
                       hint ? *hint : stated.front()));
    }
  }

  const NcclRun& run_;
  ImportContext& log_;
  TableShape shape_;
  CommandLine command_;
  std::string operation_;
  const Collective* collective_ = nullptr;
  const Collective* shown_ = nullptr;  // by the rows, if nothing names one
  std::string like_;
  std::optional<int> ranks_;
  Attributes variables_;
  bool loopback_ = false;
};

}  // namespace

bool NcclRun::lists_one_host() const {
  return std::ranges::all_of(
      ranks, [&](const auto& entry) { return entry.second.host == ranks.begin()->second.host; });
}

void hand_over(const NcclRun& run, ImportContext& log) { Namer(run, log).hand_over(); }

}  // namespace assay::logs
