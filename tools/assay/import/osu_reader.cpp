#include <bit>
#include <utility>

#include <fmt/core.h>

#include "tools/assay/import/osu_run.h"

namespace assay::logs {
namespace {

class OsuReader final : public Reader {
 public:
  explicit OsuReader(ImportContext& log) : Reader(phrases(), log) {}

  bool in_table() const override { return table_.has_value(); }

  // OSU prints no footer, so only other signs can tell that a run was cut short.
  void close() override {
    if (!run_) return;
    end_table();
    const std::size_t promised = run_->command.value('T', "type") == "all" ? 3 : 1;
    if (tables_ < promised || awaits_table_) {
      cut_short("ends before a table");
    } else if (log_.died_since(run_->first_line)) {
      cut_short("died");
    }
    run_.reset();
  }

 private:
  static const Phrases& phrases() {
    using R = OsuReader;
    static const Phrases table{{&R::title, {"OSU"}},
                               {&R::datatype, {"Datatype:"}},
                               {&R::buffers, {"Send Buffer on", "Rank 0 Memory on"}},
                               {&R::pairs, {"pairs:"}},
                               {&R::window, {"window size:"}},
                               {&R::header, {"Size", "Avg Latency", "Overall(us)"}},
                               {&R::validation_error, {"DATA VALIDATION ERROR"}}};
    return table;
  }

  struct Table {
    OsuLayout layout;
    OsuCase its_case;
    std::optional<std::uint64_t> last_size;
    int decimals = 2;
    bool last_failed = false;
  };

  void cut_short(std::string_view how) {
    if (std::exchange(cut_short_, true)) return;
    log_.cut_short(run_->first_line, last_line_,
                   fmt::format("osu_{} {}", run_->title.operation, how));
  }

  void open(OsuTitle title) {
    close();
    const std::vector<CommandLine> commands = take_commands();
    if (title.operation == kUnknown) {
      const CommandLine any =
          sole_command(commands, [](auto name) { return name.starts_with("osu_"); });
      if (!any.program.empty()) title.operation = any.program.substr(4);
    }
    const std::string program = "osu_" + title.operation;
    log_.findings.recognise("OSU");
    log_.findings.note_environment("osu", title.version);
    run_ = OsuRun{std::move(title), log_.line,
                  sole_command(commands, [&](auto name) { return name == program; })};
    tables_ = 0;
    cut_short_ = false;
    largest_so_far_.reset();
    awaits_table_ = true;
  }

  void end_table() {
    if (!table_) return;
    const auto promised = largest_so_far_ ? largest_so_far_ : table_->its_case.largest_size();
    if (!table_->last_size) {
      cut_short("ends before its first row");
    } else if (table_->layout.has_size && promised && *table_->last_size <= *promised / 2) {
      cut_short(fmt::format("ends at {} bytes of {}", *table_->last_size, *promised));
    }
    largest_so_far_ = table_->last_size;
    table_.reset();
  }

  bool title(Cursor& at) {
    auto title = OsuTitle::read(at);
    if (!title) return false;
    if (title->operation == "hello_world" || title->operation == "init") {
      close();  // these have no table
    } else {
      open(std::move(*title));
    }
    return true;
  }

  bool datatype(Cursor& at) {
    const std::string_view name = at.name();
    if (!name.starts_with("MPI_")) return false;
    if (!run_) open_untitled();
    end_table();  // or, if the next header is damaged, its rows would get the last type
    if (awaits_table_ && !run_->datatype.empty() && run_->datatype != name)
      cut_short("lacks the header of a table");
    run_->datatype = name;
    awaits_table_ = true;
    return true;
  }

  bool buffers(Cursor& at) {
    if (!run_) return false;
    run_->buffers.clear();
    for (int side = 0; side < 2 && at.find("(", 60); ++side) run_->buffers += at.peek();
    return true;
  }

  bool pairs(Cursor& at) {
    const auto count = at.integer();
    if (!run_ || !count || *count == 0 || *count > kMostRanks) return false;
    run_->ranks = 2 * static_cast<int>(*count);
    return true;
  }

  bool window(Cursor& at) {
    if (run_) run_->window = at.integer();
    return run_.has_value();
  }

  void open_untitled() {
    open({.operation = kUnknown, .where = log_.hints.where.empty() ? kUnknown : log_.hints.where});
    log_.findings.warn(log_.line, "an OSU table has no title, so what it measured may be unknown");
  }

  bool header(Cursor& at) {
    at = phrase();
    auto layout = OsuLayout::read(at);
    if (!layout) return false;
    const bool expected = run_ && awaits_table_;
    // Only a barrier has no sizes. Any other such header has lost its start.
    if (!layout->has_size && !(expected && contains(run_->title.operation, "barrier")))
      return false;
    if (!expected) open_untitled();
    end_table();
    table_.emplace(Table{std::move(*layout), OsuCase(*run_, log_)});
    ++tables_;
    awaits_table_ = false;
    return true;
  }

  // Two numbers are not much to know a row by. It must have a line to itself or go on the sweep.
  bool belongs(const OsuRow& row, bool whole_line) const {
    const auto last = table_->last_size;
    if (!table_->layout.has_size) return !last;
    if (whole_line) return true;
    if (last.value_or(0) == 0) return std::has_single_bit(row.bytes) || (!last && row.bytes == 0);
    return row.bytes > *last && row.bytes % *last == 0 && std::has_single_bit(row.bytes / *last);
  }

  bool read_row(Cursor& at) override {
    if (!table_ || !is_digit(at.peek())) return false;
    const bool starts_line = at.rest().data() == log_.line_start;
    Cursor ahead = at;
    auto row = table_->layout.read_row(ahead, table_->decimals);
    if (!row) {
      note_broken_row(at, starts_line);
      return false;
    }
    if (!belongs(*row, starts_line && ahead.at_line_end())) return false;
    // More figures than the header has columns.
    if (starts_line && Cursor(ahead).number().value_or(Printed{}).decimals > 0) return false;
    at = ahead;
    table_->last_size = row->bytes;
    table_->decimals = row->decimals;
    table_->last_failed = row->valid == false;
    if (table_->last_failed) {
      log_.findings.add_wrong(table_->its_case.name(row->bytes), log_.line, "validation says Fail");
    } else if (!table_->layout.has_size) {  // a barrier moves no data
      log_.findings.add_uncheckable(table_->its_case.row(std::move(*row)));
    } else {
      const bool checked = row->valid.has_value();
      log_.findings.add(table_->its_case.row(std::move(*row)), checked);
    }
    return true;
  }

  void note_broken_row(Cursor at, bool starts_line) {
    constexpr std::size_t kLongestRow = 250;
    const std::string_view text = at.rest();
    const auto size = at.integer();
    const bool is_next = size && table_->last_size && *size == 2 * *table_->last_size;
    if (is_next && is_digit(at.skip_blanks().peek())) log_.findings.unreadable(log_.line, text);
    if (at.in_cut_line() && text.size() < kLongestRow && (starts_line || is_next) &&
        text.find_first_not_of("0123456789. \tPasFil") == std::string_view::npos) {
      last_line_ = log_.line;
      cut_short("ends in the middle of a row");
    }
  }

  bool validation_error(Cursor& at) {
    if (!run_) return false;
    if (!table_ || !table_->last_failed) {
      const auto size = at.find("message size", 400) ? at.leading_integer() : std::nullopt;
      log_.findings.add_wrong(OsuCase(*run_, log_).name(size.value_or(0)), log_.line,
                              "DATA VALIDATION ERROR");
      if (table_) table_->last_failed = true;
    }
    last_line_ = log_.line;
    cut_short("stopped at a data validation error");
    return true;
  }

  std::optional<OsuRun> run_;
  std::optional<Table> table_;
  std::optional<std::uint64_t> largest_so_far_;  // each type of a run sweeps as far
  std::size_t tables_ = 0;
  bool awaits_table_ = false;
  bool cut_short_ = false;
};

}  // namespace

std::unique_ptr<Reader> osu_reader(ImportContext& log) { return std::make_unique<OsuReader>(log); }

}  // namespace assay::logs
