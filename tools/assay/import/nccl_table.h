#pragma once

#include <utility>

#include "tools/assay/import/nccl_run.h"

namespace assay::logs {

enum class NcclColumn { op, root, time, algbw, busbw, wrong, error, other };
constexpr auto spellings(NcclColumn) {
  return std::array{"op", "root", "time", "algbw", "busbw", "wrong", "error"};
}

inline constexpr std::size_t kMostNcclColumns = 40;

inline NcclColumn column_titled(std::string_view title) {
  if (title == "redop") return NcclColumn::op;
  if (title == "cputime") return NcclColumn::time;
  if (title == "res") return NcclColumn::error;
  return enum_named<NcclColumn>(title).value_or(NcclColumn::other);
}

// Rows are printed cell by cell, so another thread's "host:pid:tid" can follow one with no space.
inline bool cell_ends(const Cursor& at) {
  return at.at_cell_end() || contains(Cursor(at).word(), ":");
}

inline bool take_cell(Cursor& at, std::string_view cell) {
  Cursor ahead = at;
  if (!ahead.take(cell) || !cell_ends(ahead)) return false;
  at = ahead;
  return true;
}

inline std::optional<DataType> read_type(Cursor& at) {
  for (const auto& [name, type] : kNcclTypes) {
    if (take_cell(at, name)) return type;
  }
  // The spellings of old versions, and of rccl-tests.
  if (take_cell(at, "int")) return DataType::i32;
  if (take_cell(at, "char")) return DataType::i8;
  if (take_cell(at, "fp8_e4m3")) return DataType::f8;
  if (take_cell(at, "fp8_e5m2")) return DataType::f8e5m2;
  return std::nullopt;
}

// Some versions leave the cell blank.
inline std::string_view read_op(Cursor& at) {
  for (const std::string_view op : {"sum", "prod", "max", "min", "avg", "mulsum"}) {
    if (take_cell(at, op)) return op;
  }
  take_cell(at, "none");
  return {};
}

inline bool read_root(Cursor& at, int& root) {
  if (take_cell(at, "-1")) return true;
  const auto number = at.leading_integer();
  root = static_cast<int>(number.value_or(0));
  return number && std::in_range<int>(*number) && cell_ends(at);
}

inline bool read_check(Cursor& at, NcclColumn column, NcclFigures& figures) {
  if (at.take("N/A")) return true;
  if (at.take_any({"nan", "-nan", "inf"})) {
    figures.check = NcclFigures::Check::flagged;
    return true;
  }
  const std::size_t left = at.skip_blanks().rest().size();
  const bool zero = at.peek() == '0' && !at.sees("0.") && !at.sees("0e+");
  const auto error = at.leading_number();
  if (!error) return false;
  // "2e-07" cut to "2" would be a failure.
  if (column == NcclColumn::error && at.at_cut() && left < std::string_view("0e+00").size()) {
    return false;
  }
  figures.error = zero ? 0 : error->value;  // a host name may start with digits
  figures.check =
      column == NcclColumn::wrong ? NcclFigures::Check::count : NcclFigures::Check::largest_error;
  if (at.peek() == '*') {  // rccl-tests marks what exceeds its tolerance
    at.advance(1);
    figures.check = NcclFigures::Check::flagged;
  }
  return cell_ends(at) || (is_letter(at.peek()) && !at.sees("e"));
}

inline bool read_figure(Cursor& at, double& figure, double scale = 1) {
  const auto printed = at.number();
  if (printed) figure = printed->value * scale;
  return printed || take_cell(at, "inf") || take_cell(at, "-nan") || take_cell(at, "nan");
}

struct NcclLayout {
  using Column = NcclColumn;
  using Columns = std::vector<Column>;

  Columns work;  // after size, count and type
  std::vector<Columns> halves;
  bool oldest = false;   // its times are in ms
  bool guessed = false;  // the table has no header
  bool cpu_time = false;
  bool names_algorithm = false;

  // From behind "size count type".
  static std::optional<NcclLayout> read(Cursor& at) {
    NcclLayout layout;
    for (std::size_t i = 0; i < kMostNcclColumns; ++i) {
      Cursor ahead = at;
      if (ahead.sees("#wrong")) ahead.take("#");
      const std::string_view title = ahead.word();
      if (title.empty() || !is_letter(title[0]) || contains(title, ":")) break;
      at = ahead;
      const Column column = column_titled(title);
      if (column == Column::time) layout.halves.emplace_back();
      (layout.halves.empty() ? layout.work : layout.halves.back()).push_back(column);
      layout.cpu_time = layout.cpu_time || title == "cputime";
      layout.names_algorithm = layout.names_algorithm || title == "algo";
    }
    if (layout.halves.empty() || layout.halves.size() > 2) return std::nullopt;
    while (layout.halves.back().back() == Column::other) layout.halves.back().pop_back();
    // A header that was broken off would make the rows lose a half, or their checks.
    const auto whole = [](const Columns& half) { return half.size() >= 4; };
    if (!std::ranges::all_of(layout.halves, whole)) return std::nullopt;
    return layout;
  }

  std::optional<NcclWork> read_work(Cursor& at) const {
    Cursor ahead = at;
    const auto bytes = ahead.integer();
    const auto count = bytes ? ahead.integer() : std::nullopt;
    const auto type =
        count && is_letter(ahead.skip_blanks().peek()) ? read_type(ahead) : std::nullopt;
    if (!type) return std::nullopt;
    NcclWork result{*bytes, *count, *type};
    for (const Column column : work) {
      if (column == Column::root && !read_root(ahead, result.root)) return std::nullopt;
      if (column == Column::op) result.op = read_op(ahead);
      if (column != Column::op && column != Column::root) ahead.word();
    }
    at = ahead;
    return result;
  }

  // May move if it fails.
  std::optional<NcclFigures> read_half(Cursor& at, std::size_t half) const {
    NcclFigures figures{.in_place = half == 1};
    for (const Column column : halves[half]) {
      bool good = true;
      if (column == Column::time) {
        good = read_figure(at, figures.time_ns, oldest ? 1e6 : 1e3);
      } else if (column == Column::algbw || column == Column::busbw) {
        good = read_figure(at, column == Column::algbw ? figures.algbw : figures.busbw);
      } else if (column == Column::wrong || column == Column::error) {
        good = read_check(at, column, figures);
      } else {
        at.word();
      }
      if (!good) return std::nullopt;
    }
    return figures;
  }
};

// Whether algbw is what this size and time give, in any version's definition.
inline bool agree(const NcclWork& work, const NcclFigures& figures) {
  if (figures.time_ns <= 0) return false;
  const double algbw = static_cast<double>(work.bytes) / figures.time_ns;
  const auto near = [&](double share) {
    return std::abs(figures.algbw - share * algbw) <= 0.02 * algbw + 0.0051;
  };
  // Until 2020, algbw left out a rank's own block.
  const double block = static_cast<double>(work.count) * static_cast<double>(size_of(work.type));
  const auto bytes = static_cast<double>(work.bytes);
  return near(1) || (block < bytes && near(1 - block / bytes));
}

}  // namespace assay::logs
