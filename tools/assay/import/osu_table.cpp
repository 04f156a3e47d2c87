#include <array>

#include <fmt/core.h>

#include "tools/assay/import/osu_run.h"

namespace assay::logs {
namespace {

using Kind = OsuLayout::Column::Kind;

struct KnownColumn {
  std::string_view title;
  Kind kind;
  std::string_view counter;
};

constexpr auto kOsuColumns = std::to_array<KnownColumn>({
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
    {"Coll. Init (us)", Kind::other_time},
    {"MPI_Test (us)", Kind::other_time},
    {"MPI_Wait (us)", Kind::other_time},
    {"Min Comm. (us)", Kind::other_time},
    {"Max Comm. (us)", Kind::other_time},
    {"Overlap (%)", Kind::figure, "overlap_pct"},
    {"Messages/s", Kind::figure, "messages_per_second"},
    {"Iterations", Kind::iterations},
    {"Validation", Kind::validation},
    {"Transmit Size", Kind::count},
});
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

std::optional<OsuLayout::Column> read_column(Cursor& at) {
  for (const KnownColumn& known : kOsuColumns) {
    if (at.take(known.title)) return OsuLayout::Column{known.kind, std::string(known.counter)};
  }
  Cursor ahead = at;
  if (const auto percent = ahead.take("P") ? ahead.integer() : std::nullopt) {
    const bool time = ahead.take("Tail Lat(us)");
    if (!time && !ahead.take("Tail BW(MB/s)")) return std::nullopt;
    at = ahead;
    return OsuLayout::Column{Kind::other_time, time ? fmt::format("p{}_time", *percent) : ""};
  }
  // Any other column, such as "Foo Bar(us)", is passed over.
  ahead = at;
  if (!is_letter(ahead.skip_blanks().peek())) return std::nullopt;
  for (int words = 0; words < 3; ++words) {
    const std::string_view word = ahead.word();
    if (word.ends_with("(us)") || word.ends_with("/s)") || word.ends_with("(%)")) {
      at = ahead;
      return OsuLayout::Column{Kind::figure};
    }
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

bool read_cell(Cursor& at, const OsuLayout::Column& column, bool last, OsuRow& row) {
  if (column.kind == Kind::validation) {
    row.valid = at.take("Pass");
    return *row.valid || at.take("Fail");
  }
  if (column.kind == Kind::iterations || column.kind == Kind::count) {
    const auto count = at.integer();
    if (count && column.kind == Kind::iterations) {
      row.iterations = std::max<std::int64_t>(static_cast<std::int64_t>(*count), 1);
    }
    return count.has_value();
  }
  const auto printed = read_figure(at, row.decimals, last);
  if (!printed) return false;
  row.decimals = printed->decimals;
  if (column.kind == Kind::time) row.time_ns = printed->value * 1e3;
  if (column.kind == Kind::bandwidth) row.gbps = printed->value / 1e3;
  if (!column.counter.empty()) {
    row.counters[column.counter] = printed->value * (column.kind == Kind::other_time ? 1e3 : 1);
  }
  return true;
}

}  // namespace

std::optional<OsuTitle> OsuTitle::read(Cursor& at) {
  if (!is_blank(at.peek())) return std::nullopt;
  OsuTitle title;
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

std::optional<OsuLayout> OsuLayout::read(Cursor& at) {
  OsuLayout layout{.has_size = at.take("Size")};
  while (layout.columns.size() < kMostOsuColumns) {
    auto column = read_column(at);
    if (!column) break;
    layout.columns.push_back(std::move(*column));
  }
  const auto headline = [](const Column& c) {
    return c.kind == Kind::time || c.kind == Kind::bandwidth;
  };
  if (std::ranges::count_if(layout.columns, headline) != 1) return std::nullopt;
  return layout;
}

std::optional<OsuRow> OsuLayout::read_row(Cursor& at, int decimals) const {
  const auto bytes = has_size ? at.integer() : 0;
  if (!bytes) return std::nullopt;
  OsuRow row{.bytes = *bytes, .decimals = decimals};
  for (const Column& column : columns) {
    if (!read_cell(at, column, &column == &columns.back(), row)) return std::nullopt;
  }
  return row;
}

}  // namespace assay::logs
