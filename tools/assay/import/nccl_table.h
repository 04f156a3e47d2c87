#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/numeric/data_type.h"
#include "tools/assay/import/cursor.h"

// The columns and rows of an nccl-tests table.
namespace assay::logs {

// The left of a row: what was run.
struct NcclWork {
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  DataType type = DataType::f32;
  int root = -1;
  std::string_view op;  // a literal; empty where the row has none
};

// The out-of-place or the in-place half of a row.
struct NcclFigures {
  enum class Check : std::uint8_t { none, count, largest_error, flagged };
  double time_ns = 0;
  double algbw = 0;
  double busbw = 0;
  double error = 0;
  Check check = Check::none;
  bool in_place = false;
};

struct NcclLayout {
  enum class Column { op, root, time, algbw, busbw, wrong, error, other };
  using Columns = std::vector<Column>;

  Columns work;  // after size, count and type
  std::vector<Columns> halves;
  double time_unit_ns = 1e3;
  bool cpu_time = false;
  bool names_algorithm = false;

  static NcclLayout usual();
  static std::optional<NcclLayout> read(Cursor& at);  // from behind "size count type"

  std::optional<NcclWork> read_work(Cursor& at) const;
  std::optional<NcclFigures> read_half(Cursor& at, std::size_t half) const;
};

// Whether algbw is what this size and time give, in any version's definition.
bool agree(const NcclWork& work, const NcclFigures& figures);

}  // namespace assay::logs
