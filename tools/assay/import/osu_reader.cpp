#include <array>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "tools/assay/import/osu_case.h"

namespace assay::logs {
namespace {

enum class Kind { time, bandwidth, other_time, figure, count, iterations, validation };

struct OsuColumn {
  std::string_view title;
  Kind kind;
  std::string counter;  // empty for a column that is not kept
};

constexpr std::size_t kMostOsuColumns = 40;
constexpr std::size_t kMostTitleWords = 12;

// The words of a title in lower case, joined by spaces, and the program that prints them.
constexpr auto kPrograms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"", "latency"},
    {"bandwidth", "bw"},
    {"bi-directional bandwidth", "bibw"},
    {"multiple bandwidth / message rate", "mbw_mr"},
    {"multi", "multi_lat"},
    {"multi-threaded", "latency_mt"},
    {"multi-process", "latency_mp"},
    {"broadcast", "bcast"},
    {"all-to-all", "alltoall"},
    {"all-to-allv", "alltoallv"},
    {"all-to-allw", "alltoallw"},
});

std::string slug(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !is_name_character(c); }, '_');
  return text;
}

std::string operation_of(std::vector<std::string> words) {
  const auto remove = [&](std::string_view word) { return std::erase(words, word) > 0; };
  for (const char* filler : {"latency", "personalized", "exchange"}) remove(filler);
  std::string operation = remove("non-blocking") ? "i" : "";
  if (remove("neighborhood")) operation += "neighbor_";
  const bool persistent = remove("persistent");
  const std::string rest = join(words, " ");
  const auto known = std::ranges::find_if(kPrograms, [&](auto& p) { return p.first == rest; });
  operation += known == kPrograms.end() ? slug(rest) : std::string(known->second);
  return persistent ? operation + "_persistent" : operation;
}

std::optional<OsuColumn> read_column(Cursor& at) {
  static const std::vector<OsuColumn> known{
      {"Avg Latency (us)", Kind::time},
      {"Latency (us)", Kind::time},
      {"Overall (us)", Kind::time},
      {"Bandwidth (MB/s)", Kind::bandwidth},
      {"Bi-Bandwidth (MB/s)", Kind::bandwidth},
      {"MB/s", Kind::bandwidth},
      {"Min Latency (us)", Kind::other_time, "min_rank_time"},
      {"Max Latency (us)", Kind::other_time, "max_rank_time"},
      {"Compute (us)", Kind::other_time, "compute_time"},
      {"Pure Comm. (us)", Kind::other_time, "communication_time"},
      {"Overlap (%)", Kind::figure, "overlap_pct"},
      {"Messages/s", Kind::figure, "messages_per_second"},
      {"Iterations", Kind::iterations},
      {"Validation", Kind::validation},
      {"Transmit Size", Kind::count},
  };
  for (const OsuColumn& column : known) {
    if (at.take(column.title)) return column;
  }
  Cursor ahead = at;
  const auto percent = ahead.take("P") ? ahead.integer() : std::nullopt;
  if (percent && ahead.take("Tail Lat(us)")) {
    at = ahead;
    return OsuColumn{"", Kind::other_time, fmt::format("p{}_time", *percent)};
  }
  // Any other column, such as "Coll. Init(us)", is passed over.
  ahead = at;
  if (!is_letter(ahead.skip_blanks().peek())) return std::nullopt;
  for (int words = 0; words < 3; ++words) {
    if (contains_any(ahead.word(), {"(us)", "/s)", "(%)"}) && at.find(")", at.rest().size()))
      return OsuColumn{"", Kind::figure};
  }
  return std::nullopt;
}

// Where line ends were deleted, the next size follows the last decimal.
std::optional<Printed> read_figure(Cursor& at, int decimals, bool last) {
  Cursor glued = at;
  const auto printed = at.number();
  if (!printed || printed->decimals == 0) return std::nullopt;
  if (at.at_cut() && printed->decimals < decimals) return std::nullopt;
  if (!last || printed->decimals <= decimals) return printed;
  if (Cursor(at).number().value_or(Printed{}).decimals == 0) return printed;
  const auto shorter = glued.leading_number(decimals);
  at = glued;
  return shorter;
}

bool read_cell(Cursor& at, const OsuColumn& column, bool last, OsuRow& row) {
  if (column.kind == Kind::validation) {
    row.valid = at.take("Pass");
    return *row.valid || at.take("Fail");
  }
  if (column.kind == Kind::iterations || column.kind == Kind::count) {
    const auto count = at.integer();
    if (count > 0U && column.kind == Kind::iterations)
      row.figures.iterations = static_cast<std::int64_t>(*count);
    return count.has_value();
  }
  const auto printed = read_figure(at, row.decimals, last);
  if (!printed) return false;
  row.decimals = printed->decimals;
  if (column.kind == Kind::time) row.figures.time_ns = printed->value * 1e3;
  if (column.kind == Kind::bandwidth) row.gbps = printed->value / 1e3;
  if (!column.counter.empty()) {
    row.figures.counters[column.counter] =
        printed->value * (column.kind == Kind::other_time ? 1e3 : 1);
  }
  return true;
}

// From behind "OSU".
std::optional<OsuRun> read_title(Cursor& at) {
  if (!is_blank(at.peek())) return std::nullopt;
  OsuRun title;
  std::string library = lower_case(at.word());
  if (const auto dash = library.find('-'); dash != std::string::npos) {
    title.where = slug(library.substr(dash + 1));
    library.erase(dash);
  }
  if (!starts_with_any(library, {"mpi", "nccl", "rccl", "xccl", "openshmem", "upc"}))
    return std::nullopt;
  std::vector<std::string> words;
  while (!at.take("Test")) {
    words.push_back(lower_case(at.word()));
    if (words.back().empty() || words.size() > kMostTitleWords) return std::nullopt;
  }
  if (!at.at_cell_end()) return std::nullopt;
  title.operation = operation_of(std::move(words));
  if (library.starts_with("mpi_")) {
    title.operation = slug(library.substr(4)) + "_" + title.operation;
  } else if (library != "mpi") {
    title.family = "osu";
    title.operation = slug(library) + "_" + title.operation;
  }
  if (Cursor ahead = at; ahead.take("v") && is_digit(ahead.peek())) {
    title.version = ahead.word();
    at = ahead;
  }
  return title;
}

struct OsuTable {
  OsuCase its_case;
  bool has_size;
  std::vector<OsuColumn> columns;
  std::optional<std::uint64_t> last_size;
  int decimals = 2;  // a row cut off by the end of the input is known by having fewer
  bool last_failed = false;
};

// Moves the cursor even if it fails.
std::optional<OsuRow> read_cells(Cursor& at, const OsuTable& table) {
  const auto bytes = table.has_size ? at.integer() : 0;
  if (!bytes) return std::nullopt;
  OsuRow row{.bytes = *bytes, .decimals = table.decimals};
  for (const OsuColumn& column : table.columns) {
    if (!read_cell(at, column, &column == &table.columns.back(), row)) return std::nullopt;
  }
  return row;
}

class OsuReader final : public Reader {
 public:
  using Reader::Reader;

  bool in_table() const override { return table_.has_value(); }

  // OSU prints no footer, so only other signs can tell that a run was cut short.
  void close() override {
    if (!run_) return;
    end_table();
    const std::size_t promised = run_->command.value('T', "type") == "all" ? 3 : 1;
    if (run_->tables < promised || run_->awaits_table) {
      cut_short("ends before a table");
    } else if (log_.died_since(run_->first_line)) {
      cut_short("died");
    }
    run_.reset();
  }

  void cut_short(std::string_view how) {
    if (std::exchange(run_->cut_short, true)) return;
    log_.cut_short(run_->first_line, last_line_, fmt::format("osu_{} {}", run_->operation, how));
  }

  void open(OsuRun run) {
    close();
    const std::vector<CommandLine> commands = take_commands();
    const CommandLine any =
        sole_command(commands, [](auto name) { return name.starts_with("osu_"); });
    if (run.operation == kUnknown && !any.program.empty()) run.operation = any.program.substr(4);
    run.command = sole_command(commands, [&](auto name) { return name == "osu_" + run.operation; });
    run.first_line = log_.line;
    log_.findings.recognise("OSU");
    log_.findings.note_environment("osu", run.version);
    run_ = std::move(run);
  }

  void end_table() {
    if (!table_) return;
    const auto promised =
        run_->largest_so_far ? run_->largest_so_far : table_->its_case.largest_size();
    if (!table_->last_size) {
      cut_short("ends before its first row");
    } else if (table_->has_size && promised && *table_->last_size <= *promised / 2) {
      cut_short(fmt::format("ends at {} bytes of {}", *table_->last_size, *promised));
    }
    run_->largest_so_far = table_->last_size;
    table_.reset();
  }

  bool title(Cursor& at) {
    auto title = read_title(at);
    if (!title) return false;
    close();
    const bool has_table = !is_one_of(title->operation, {"hello_world", "init"});
    if (has_table) open(std::move(*title));
    return true;
  }

  bool datatype(Cursor& at) {
    const std::string_view name = at.name();
    if (!name.starts_with("MPI_")) return false;
    if (!run_) open_untitled();
    end_table();  // or, if the next header is damaged, its rows would get the last type
    if (run_->awaits_table && !run_->datatype.empty() && run_->datatype != name)
      cut_short("lacks the header of a table");
    run_->datatype = name;
    run_->awaits_table = true;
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
    const bool has_size = at.take("Size");
    std::vector<OsuColumn> columns;
    while (const auto column = columns.size() < kMostOsuColumns ? read_column(at) : std::nullopt)
      columns.push_back(*column);
    const auto is_headline = [](auto& c) {
      return c.kind == Kind::time || c.kind == Kind::bandwidth;
    };
    if (std::ranges::count_if(columns, is_headline) != 1) return false;
    const bool expected = run_ && run_->awaits_table;
    // Only a barrier has no sizes. Any other such header has lost its start.
    if (!has_size && !(expected && contains(run_->operation, "barrier"))) return false;
    if (!expected) open_untitled();
    end_table();
    table_.emplace(OsuTable{OsuCase(*run_, log_), has_size, std::move(columns)});
    ++run_->tables;
    run_->awaits_table = false;
    return true;
  }

  // Two numbers are not much to know a row by. It must have a line to itself or go on the sweep.
  bool belongs(const OsuRow& row, bool whole_line) const {
    const auto last = table_->last_size;
    if (!table_->has_size) return !last;
    if (whole_line) return true;
    if (last.value_or(0) == 0) return std::has_single_bit(row.bytes) || (!last && row.bytes == 0);
    return row.bytes > *last && row.bytes % *last == 0 && std::has_single_bit(row.bytes / *last);
  }

  bool read_row(Cursor& at) override {
    if (!table_ || !is_digit(at.peek())) return false;
    const bool starts_line = at.rest().data() == log_.line_start;
    const Cursor start = at;
    auto row = read_cells(at, *table_);
    if (!row) note_broken_row(start, starts_line);
    if (!row || !belongs(*row, starts_line && at.at_line_end())) return false;
    // More figures than the header has columns.
    if (starts_line && Cursor(at).number().value_or(Printed{}).decimals > 0) return false;
    table_->last_size = row->bytes;
    table_->decimals = row->decimals;
    table_->last_failed = row->valid == false;
    if (table_->last_failed) {
      log_.findings.add_wrong(table_->its_case.name(row->bytes), log_.line, "validation says Fail");
    } else {  // a barrier moves no data, so it has no check
      const auto checked = table_->has_size ? std::optional(row->valid.has_value()) : std::nullopt;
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

 private:
  std::optional<OsuRun> run_;
  std::optional<OsuTable> table_;
};

}  // namespace

std::unique_ptr<Reader> osu_reader(ImportContext& log, const Unprefixed& label) {
  using R = OsuReader;
  static const Reader::Phrases phrases{{&R::title, {"OSU"}},
                                       {&R::datatype, {"Datatype:"}},
                                       {&R::buffers, {"Send Buffer on", "Rank 0 Memory on"}},
                                       {&R::pairs, {"pairs:"}},
                                       {&R::window, {"window size:"}},
                                       {&R::header, {"Size", "Avg Latency", "Overall(us)"}},
                                       {&R::validation_error, {"DATA VALIDATION ERROR"}}};
  return std::make_unique<R>(phrases, log, label);
}

}  // namespace assay::logs
