#include <algorithm>
#include <tuple>
#include <utility>

#include "tools/assay/import/nccl_table.h"

namespace assay::logs {
namespace {

constexpr std::size_t kQuoted = 160;

std::optional<std::uint64_t> setting(Cursor at, std::string_view key) {
  constexpr std::size_t kReach = 200;
  return at.find(key, kReach) ? at.leading_integer() : std::nullopt;
}

class NcclReader final : public Reader {
 public:
  using Reader::Reader;

  bool in_table() const override { return layout_ && run_->footer == NcclRun::Footer::none; }

  void close() override {
    if (!run_) return;
    end_row();
    run_->last_line = last_line_;
    if (ran_beside_another_job()) log_.findings.note_separate_jobs(run_->first_line);
    if (run_->footer == NcclRun::Footer::none || overlapping_ > 0) {
      log_.cut_short(run_->first_line, run_->last_line, "an nccl-tests run ends before its footer");
      log_.communicator_ranks.reset();
    } else if (run_->measurements.empty()) {
      log_.cut_short(run_->first_line, run_->last_line, "an nccl-tests run has no rows");
    }
    if (run_->footer == NcclRun::Footer::none) run_->choices = log_.take_nccl_choices();
    hand_over(*run_, log_);
    run_.reset();
    layout_.reset();
    overlapping_ = 0;
    doubled_ = false;
  }

  struct OpenRow {
    NcclWork work;
    std::uint64_t line = 0;
    std::size_t halves = 0;
    std::string text;
    bool ends_with_a_half = false;
  };

  // The run that a line above the table belongs to.
  NcclRun& preamble(bool repeated = false) {
    if (run_ && repeated && !layout_) {
      // Either the last run died, or several print at once. The footers will tell.
      ++overlapping_;
      *run_ = {.first_line = run_->first_line, .commands = std::move(run_->commands)};
    } else if (!run_ || layout_ || run_->footer != NcclRun::Footer::none) {
      close();
      run_ = NcclRun{.first_line = log_.line, .commands = take_commands()};
    }
    return *run_;
  }

  bool banner(Cursor& at) {
    if (!is_digit(at.skip_blanks().peek())) return false;
    const bool rccl = phrase().sees("rccl");
    preamble(run_ && run_->has_settings).rccl = rccl;
    log_.findings.note_environment(rccl ? "rccl_tests" : "nccl_tests", at.word());
    return true;
  }

  void rccl_note() { preamble().rccl = true; }

  bool starting(Cursor& at) {
    const std::string_view program = at.name();
    if (program.empty()) return false;
    preamble(run_ && run_->has_settings).program = program;
    return true;
  }

  bool concluded(Cursor& at) {
    const std::string_view program = at.name();
    if (run_ && run_->program.empty() && !at.at_cut()) run_->program = program;
    return true;
  }

  // "nThread 1 nGpus 8 minBytes 8", "nThreads: 1 nGpus: 8" in older rccl-tests, or no threads.
  bool settings(Cursor& at) {
    at = phrase();
    const auto threads = at.take_any({"nThread s:", "nThread"}) ? at.integer() : 1;
    if (!threads || !at.take("nGpus")) return false;
    if (phrase().sees("nGpus")) at.take("(perProc)");
    at.take(":");
    const auto gpus = at.integer();
    if (at.take("nRanks:")) at.integer();
    if (!gpus || *gpus > kMostRanks || *threads > kMostRanks || !at.take("minBytes")) return false;
    NcclRun& run = preamble(run_ && run_->has_settings);
    run.has_settings = true;
    run.rccl = run.rccl || at.peek() == ':';

    run.gpus_per_process = std::min(*gpus * *threads, kMostRanks);
    if (Cursor warm_up = at; warm_up.find("warmup", 100) && warm_up.find("ters:", 2)) {
      run.iterations = std::max<std::uint64_t>(setting(warm_up, "iters:").value_or(1), 1);
    }
    run.aggregated = setting(at, "agg iters:").value_or(1);
    run.validation_off = setting(at, "validation:") == 0;
    run.graph = setting(at, "graph:").value_or(0) > 0;
    return true;
  }

  bool blocking(Cursor& /*at*/) {
    if (run_) run_->blocking = true;
    return run_.has_value();
  }

  bool rank(Cursor& at) {
    const auto number = at.integer();
    const auto group = at.take("Group") ? at.integer() : 0;
    const auto pid = at.take("Pid") ? at.integer() : std::nullopt;
    if (!number || *number > kMostRanks || !at.take("on")) return false;
    RankInfo info{static_cast<int>(*number), std::string(at.word())};
    const auto device = at.take("device") ? at.integer() : std::nullopt;
    if (!device || *device > kMostRanks || !at.take("[")) return false;
    info.device = static_cast<int>(*device);
    info.facts["bus_id"] = at.text({"]"});
    at.take("]");
    // Without line ends, the last name runs into whatever follows.
    std::string_view name = Cursor(at).text({"NCCL", "RCCL", "  "});
    if (contains(name, ":")) name = name.substr(0, name.rfind(' ', name.find(':')));
    if (!name.empty()) info.facts["device_name"] = name;
    // The oldest version prints this line from every rank, whenever it gets there.
    if (!pid && (!run_ || !run_->measurements.empty())) return false;
    NcclRun& run = run_ && run_->measurements.empty() ? *run_ : preamble();
    run.split = run.split || group > 0U;
    run.rccl =
        run.rccl || contains_any(name, {"AMD", "Instinct", "Radeon", "Vega", "gfx", "Device 7"});
    if (info.rank == 0) {
      const std::string process = info.host + ":" + std::to_string(pid.value_or(0));
      other_job_ = job_open_ && process != rank_zero_;
      doubled_ = doubled_ || (other_job_ && run.ranks.contains(0));
      rank_zero_ = process;
      job_open_ = true;
    }
    run.ranks[info.rank] = std::move(info);
    return true;
  }

  bool out_of_place(Cursor& at) {
    only_in_place_ = false;
    return at.find("in-place", 100) && run_;
  }
  bool in_place(Cursor& /*at*/) {
    only_in_place_ = true;
    return false;
  }

  bool header(Cursor& at) {
    auto layout = NcclLayout::read(at);
    if (!layout) return false;
    layout->oldest = phrase().sees("bytes");
    start_table(std::move(*layout));
    return true;
  }

  void start_table(NcclLayout layout) {
    if (!run_ || (!run_->measurements.empty() && overlapping_ == 0)) preamble();
    doubled_ = doubled_ || (other_job_ && layout_);
    run_->cpu_time = layout.cpu_time;
    run_->oldest_layout = run_->oldest_layout || layout.oldest;
    layout_ = std::move(layout);
  }

  // Other output can break into a row after its size, or between its halves.
  bool read_row(Cursor& at) override {
    if (!is_digit(at.peek()) || (!layout_ && !guess_layout(at))) return false;
    const Cursor start = at;
    if (const auto work = layout_->read_work(at)) {
      end_row();
      doubled_ = doubled_ || (other_job_ && goes_back(*work));
      open_ = OpenRow{*work, log_.line, 0, std::string(start.rest().substr(0, kQuoted))};
      read_rest_of_line(at);
      return true;
    }
    return read_halves(at, true);
  }

  // One job's sizes only grow.
  bool goes_back(const NcclWork& work) const {
    if (run_->measurements.empty()) return false;
    const NcclWork& last = run_->measurements.back().work;
    return work.bytes > 0 && work.bytes <= last.bytes &&
           std::tie(work.type, work.op, work.root) == std::tie(last.type, last.op, last.root);
  }

  void read_rest_of_line(Cursor& at) {
    Cursor ahead = at;
    const bool whole = layout_->read_half(ahead, 0) &&
                       (layout_->halves.size() == 1 || layout_->read_half(ahead, 1));
    const bool doubtful = layout_->guessed || !whole;  // a lost cell would shift the rest
    read_halves(at, doubtful);
    if (!open_) return;
    ahead = at;
    const bool ended = at.at_line_end() || at.sees("#") || layout_->read_work(ahead);
    open_->ends_with_a_half = open_->halves > 0 && ended;
    // Other output starts with a word or a host:pid. After a garbled cell, no half can be placed.
    const std::string_view next = ahead.word();
    if (!ended && !contains(next, ":") && (Cursor(next).leading_integer() || ahead.number()))
      end_row();
  }

  bool guess_layout(Cursor at) {
    using enum NcclColumn;
    static const std::vector half{time, algbw, busbw, wrong};
    static const NcclLayout usual{.work = {op, root}, .halves = {half, half}, .guessed = true};
    const auto work = usual.read_work(at);
    const auto figures = work ? usual.read_half(at, 0) : std::nullopt;
    if (!figures || !agree(*work, *figures)) return false;
    start_table(usual);
    log_.findings.warn(log_.line, "an nccl-tests table has no header; the usual columns fit it");
    return true;
  }

  // As many as follow, of the open row. False if there is none.
  bool read_halves(Cursor& at, bool must_agree) {
    if (!open_) return false;
    Cursor ahead = at;
    auto figures = layout_->read_half(ahead, open_->halves);
    if (!figures || (must_agree && !agree(open_->work, *figures))) return false;
    at = ahead;
    if (layout_->halves.size() == 1) figures->in_place = only_in_place_;
    if (run_->measurements.empty()) run_->variables = log_.commands.variables();
    run_->measurements.push_back({open_->work, *figures, log_.line});
    run_->rccl = run_->rccl || log_.rccl;
    if (!run_->communicator_ranks) run_->communicator_ranks = log_.communicator_ranks;
    if (++open_->halves == layout_->halves.size()) {
      if (layout_->names_algorithm) read_algorithm(at);
      open_.reset();
    }
    read_halves(at, must_agree);
    return true;
  }

  void read_algorithm(Cursor& at) {
    if (!is_letter(at.skip_blanks().peek())) return;
    Attributes details;
    for (const char* key : {"algorithm", "protocol", "channels"}) details[key] = at.word();
    for (std::size_t i = 1; i <= open_->halves; ++i)
      run_->measurements[run_->measurements.size() - i].algorithm = details;
  }

  void end_row() {
    if (!open_) return;
    if (open_->ends_with_a_half) {  // some forks do so on purpose
      log_.findings.warn(open_->line, "rows lack the in-place half that their header promises");
    } else {
      log_.findings.unreadable(open_->line, open_->text);
    }
    open_.reset();
  }

  // Two jobs ran at once if a run holds twice what one job prints once, or if two tasks each
  // listed a rank 0. A job that spans hosts was launched as it should be.
  bool ran_beside_another_job() {
    const bool one_task = run_->lists_one_host() || run_->ranks.size() <= run_->gpus_per_process;
    if (!run_->ranks.contains(0) || !one_task) return false;
    if (doubled_) return true;
    if (!task_) return false;
    const auto other = std::exchange(log_.last_table, {{*task_, rank_zero_}});
    return other && other->first != *task_ && other->second != rank_zero_;
  }

  bool verdict(Cursor& at) {
    const auto wrong = at.leading_integer();
    if (!wrong) return false;
    if (!run_) preamble();
    end_row();
    const bool is_first = run_->footer == NcclRun::Footer::none;
    doubled_ = doubled_ || (other_job_ && !is_first);
    job_open_ = false;
    if (is_first) run_->choices = log_.take_nccl_choices();
    if (!is_first && overlapping_ > 0) --overlapping_;
    if (is_first || *wrong > 0)
      run_->footer = *wrong > 0 ? NcclRun::Footer::failed : NcclRun::Footer::ok;
    log_.communicator_ranks.reset();
    log_.commands.end_command();
    log_.rccl = false;
    return true;
  }

  bool average(Cursor& at) {
    at.word();
    if (at.take("FAILED")) {
      log_.findings.warn(log_.line, "the average bus bandwidth missed the run's own minimum");
    }
    return run_.has_value();
  }

 private:
  std::string rank_zero_;   // its host and process
  bool job_open_ = false;   // no footer has followed rank_zero_
  bool other_job_ = false;  // an earlier rank 0 had no footer when rank_zero_ was listed
  bool doubled_ = false;    // that job has printed into the current run
  std::optional<NcclRun> run_;
  std::optional<NcclLayout> layout_;
  std::optional<OpenRow> open_;
  std::uint64_t overlapping_ = 0;  // runs whose footers are still to come, besides the current one
  bool only_in_place_ = false;
};

}  // namespace

std::unique_ptr<Reader> nccl_reader(ImportContext& log, const Unprefixed& label) {
  using R = NcclReader;
  static const Reader::Phrases phrases{{&R::banner, {"nccl-tests version", "rccl-tests version"}},
                                       {&R::rccl_note, {"rccl-tests: Version"}},
                                       {&R::starting, {"Collective test starting:"}},
                                       {&R::concluded, {"Collective test concluded:"}},
                                       {&R::settings, {"nThread", "nGpus"}},
                                       {&R::blocking, {"Blocking Enabled"}},
                                       {&R::rank, {"Rank"}},
                                       {&R::out_of_place, {"out-of-place"}},
                                       {&R::in_place, {"in-place"}},
                                       {&R::header, {"size count type", "bytes N type"}},
                                       {&R::verdict, {"Out of bounds values :"}},
                                       {&R::average, {"Avg bus bandwidth :"}}};
  return std::make_unique<R>(phrases, log, label);
}

}  // namespace assay::logs
