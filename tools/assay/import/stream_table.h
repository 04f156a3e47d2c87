#pragma once

#include "tools/assay/import/stream_run.h"

namespace assay::logs {

// Takes a unit such as MB or GiB, and gives its bytes.
inline std::optional<double> read_byte_unit(Cursor& at) {
  int power = 0;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    ++power;
    if (at.take(prefix + "B")) return std::pow(1000, power);
    if (at.take(prefix + "iB")) return std::pow(1024, power);
  }
  return std::nullopt;
}

// The columns of a STREAM or BabelStream table. Its header is read from behind the first title.
struct StreamLayout {
  static constexpr std::size_t kMostColumns = 16;

  std::vector<std::string> columns;  // as the CSV has their titles, but for "rate"
  double rate_unit = 1e6;
  char separator = ' ';
  bool babel = false;

  static std::optional<StreamLayout> read_text(Cursor& at) {
    // "Best Rate MB/s", "Rate (GB/s)", "MBytes/sec", "MiB/s".
    at.take_any({"Best Rate", "Rate"});
    at.take("(");
    const auto unit = read_byte_unit(at);
    if (!unit || !at.take_any({"ytes/sec", "/sec", "/s"})) return std::nullopt;
    at.take(")");
    StreamLayout layout{.columns = {"rate"}, .rate_unit = *unit, .babel = at.sees("Min (sec)")};
    while (layout.columns.size() < kMostColumns) {
      const bool least = at.take("Min");
      if (!least && !at.take_any({"Average", "Avg", "Max", "Med", "RMS"})) break;
      at.take("time");
      at.take_any({"(sec)", "(s)"});
      layout.columns.emplace_back(least ? "min_runtime" : "");
    }
    return layout;
  }

  static std::optional<StreamLayout> read_csv(Cursor& at) {
    at.take("\"");
    while (at.peek() == ' ') at.advance(1);
    StreamLayout layout{.separator = at.peek(), .babel = true};
    if (!contains(",;\t", {&layout.separator, 1})) return std::nullopt;
    while (at.peek() == layout.separator && layout.columns.size() < kMostColumns) {
      at.advance(1);
      at.take("\"");
      const std::string title = lower_case(at.take("avg_runtime") ? "avg_runtime" : at.name());
      if (at.peek() == '"') at.advance(1);
      while (at.peek() == ' ' && at.sees({&layout.separator, 1})) at.advance(1);
      if (title.empty() && at.peek() != layout.separator) break;
      const auto unit = csv_rate_unit(title);
      layout.columns.push_back(unit ? "rate" : title);
      layout.rate_unit = unit.value_or(layout.rate_unit);
    }
    if (std::ranges::count(layout.columns, "rate") != 1) return std::nullopt;
    return layout;
  }

  // From behind the kernel's label.
  std::optional<StreamRun::Measurement> read_row(Cursor& at) const {
    StreamRun::Measurement row;
    const bool text = separator == ' ';
    if (text) at.take(":");
    int decimals = 0;
    for (const std::string& column : columns) {
      // BabelStream's rate has three decimals, and from 10 TB/s on no space behind it.
      const bool three = text && babel && column == "rate";
      const auto cell = text ? at.leading_number(three ? 3 : 30) : read_csv_cell(at, column);
      if (!cell) return std::nullopt;
      const bool last = &column == &columns.back();
      if (text && !last && !at.at_cell_end() && !(three && at.sees("0."))) return std::nullopt;
      if (text && at.at_cut() && cell->decimals < decimals) return std::nullopt;
      decimals = column == "rate" ? 1 : cell->decimals;
      store(column, *cell, row);
    }
    // A further figure means decimal commas, or columns that the header lacks.
    if (Cursor ahead = at; !text && separator != '\t' && read_csv_cell(ahead, "rate"))
      return std::nullopt;
    return row;
  }

 private:
  void store(const std::string& column, const Printed& cell, StreamRun::Measurement& row) const {
    const auto whole = static_cast<std::uint64_t>(std::min(cell.value, 1e18));
    if (column == "rate") row.gbps = cell.value * rate_unit / 1e9;
    if (column == "min_runtime") row.min_seconds = cell;
    if (column == "num_times") row.passes = whole;
    if (column == "n_elements") row.elements = whole;
    if (column == "sizeof") row.element_bytes = whole;
  }

  // "max_mbytes_per_sec", "max_gibytes_per_sec", "max_MB_per_sec".
  static std::optional<double> csv_rate_unit(std::string_view title) {
    if (!title.starts_with("max_") || !title.ends_with("_per_sec")) return std::nullopt;
    const auto power = std::string_view("kmgt").find(title[4]);
    if (power == std::string_view::npos) return std::nullopt;
    return std::pow(title[5] == 'i' ? 1024.0 : 1000.0, static_cast<double>(power + 1));
  }

  std::optional<Printed> read_csv_cell(Cursor& at, std::string_view column) const {
    at.take("\"");
    if (separator != '\t' && !at.take({&separator, 1})) return std::nullopt;
    at.take("\"");
    const auto figure = at.leading_number();
    if (figure || is_one_of(column, {"rate", "min_runtime", "num_times", "n_elements", "sizeof"}))
      return figure;
    at.text({{&separator, 1}});  // a column that someone added
    return Printed{};
  }
};

}  // namespace assay::logs
