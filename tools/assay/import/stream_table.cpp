#include "tools/assay/import/stream_run.h"

namespace assay::logs {
namespace {

using StreamColumn = StreamLayout::Column;
constexpr std::size_t kMostStreamColumns = 16;

// "Best Rate MB/s", "Rate (GB/s)", "MBytes/sec", "MiB/s".
std::optional<double> read_rate_title(Cursor& at) {
  at.take_any({"Best Rate", "Rate"});
  at.take("(");
  const auto unit = read_byte_unit(at);
  if (!unit || !at.take_any({"ytes/sec", "/sec", "/s"})) return std::nullopt;
  at.take(")");
  return unit;
}

std::optional<StreamColumn> read_time_title(Cursor& at) {
  const bool least = at.take("Min");
  if (!least && !at.take_any({"Average", "Avg", "Max", "Med", "RMS"})) return std::nullopt;
  at.take("time");
  at.take_any({"(sec)", "(s)"});
  return least ? StreamColumn::min_time : StreamColumn::other;
}

// "max_mbytes_per_sec", "max_gibytes_per_sec", "max_MB_per_sec".
std::optional<double> csv_rate_unit(std::string_view title) {
  if (!title.starts_with("max_") || !title.ends_with("_per_sec")) return std::nullopt;
  const auto power = std::string_view("kmgt").find(title[4]);
  if (power == std::string_view::npos) return std::nullopt;
  return std::pow(title[5] == 'i' ? 1024.0 : 1000.0, static_cast<double>(power + 1));
}

StreamColumn csv_column(std::string_view title) {
  if (title == "num_times") return StreamColumn::passes;
  if (title == "n_elements") return StreamColumn::elements;
  if (title == "sizeof") return StreamColumn::element_bytes;
  return title == "min_runtime" ? StreamColumn::min_time : StreamColumn::other;
}

std::optional<Printed> read_csv_cell(Cursor& at, char separator,
                                     StreamColumn column = StreamColumn::rate) {
  at.take("\"");
  if (separator != '\t' && !at.take({&separator, 1})) return std::nullopt;
  at.take("\"");
  const auto figure = at.leading_number();
  if (figure || column != StreamColumn::other) return figure;
  at.text({{&separator, 1}});  // a column that someone added
  return Printed{};
}

void store(const Printed& cell, StreamColumn column, double rate_unit,
           StreamRun::Measurement& row) {
  const auto whole = static_cast<std::uint64_t>(std::min(cell.value, 1e18));
  if (column == StreamColumn::rate) row.gbps = cell.value * rate_unit / 1e9;
  if (column == StreamColumn::min_time) row.min_seconds = cell;
  if (column == StreamColumn::passes) row.passes = whole;
  if (column == StreamColumn::elements) row.elements = whole;
  if (column == StreamColumn::element_bytes) row.element_bytes = whole;
}

}  // namespace

std::optional<double> read_byte_unit(Cursor& at) {
  double decimal = 1;
  double binary = 1;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    decimal *= 1000;
    binary *= 1024;
    if (at.take(prefix + "B")) return decimal;
    if (at.take(prefix + "iB")) return binary;
  }
  return std::nullopt;
}

std::optional<StreamLayout> StreamLayout::read_text(Cursor& at) {
  const auto unit = read_rate_title(at);
  if (!unit) return std::nullopt;
  StreamLayout layout{{StreamColumn::rate}, *unit};
  layout.babel = at.sees("Min (sec)");
  while (layout.columns.size() < kMostStreamColumns) {
    const auto column = read_time_title(at);
    if (!column) break;
    layout.columns.push_back(*column);
  }
  return layout;
}

std::optional<StreamLayout> StreamLayout::read_csv(Cursor& at) {
  at.take("\"");
  while (at.peek() == ' ') at.advance(1);
  StreamLayout layout{.separator = at.peek(), .babel = true};
  if (!contains(",;\t", {&layout.separator, 1})) return std::nullopt;
  while (at.peek() == layout.separator && layout.columns.size() < kMostStreamColumns) {
    at.advance(1);
    at.take("\"");
    const std::string title = lower_case(at.take("avg_runtime") ? "avg_runtime" : at.name());
    if (at.peek() == '"') at.advance(1);
    while (at.peek() == ' ' && at.sees({&layout.separator, 1})) at.advance(1);
    if (title.empty() && at.peek() != layout.separator) break;
    const auto unit = csv_rate_unit(title);
    layout.columns.push_back(unit ? StreamColumn::rate : csv_column(title));
    layout.rate_unit = unit.value_or(layout.rate_unit);
  }
  if (std::ranges::count(layout.columns, StreamColumn::rate) != 1) return std::nullopt;
  return layout;
}

std::optional<StreamRun::Measurement> StreamLayout::read_row(Cursor& at) const {
  StreamRun::Measurement row;
  const bool text = separator == ' ';
  if (text) at.take(":");
  int decimals = 0;
  for (const StreamColumn& column : columns) {
    // BabelStream's rate has three decimals, and from 10 TB/s on no space behind it.
    const bool three = text && babel && column == StreamColumn::rate;
    const auto cell =
        text ? at.leading_number(three ? 3 : 30) : read_csv_cell(at, separator, column);
    if (!cell) return std::nullopt;
    const bool last = &column == &columns.back();
    if (text && !last && !at.at_cell_end() && !(three && at.sees("0."))) return std::nullopt;
    if (text && at.at_cut() && cell->decimals < decimals) return std::nullopt;
    decimals = column == StreamColumn::rate ? 1 : cell->decimals;
    store(*cell, column, rate_unit, row);
  }
  // A further figure means decimal commas, or columns that the header lacks.
  if (Cursor ahead = at; !text && separator != '\t' && read_csv_cell(ahead, separator))
    return std::nullopt;
  return row;
}

}  // namespace assay::logs
