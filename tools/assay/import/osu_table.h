#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/import/cursor.h"

// The title, columns and rows of an OSU table.
namespace assay::logs {

struct OsuTitle {
  std::string family = "mpi";  // "osu" for the programs over other libraries
  std::string operation;       // the program's name without osu_
  std::string where = "host";
  std::string version;

  static std::optional<OsuTitle> read(Cursor& at);  // from behind "OSU"
};

struct OsuRow {
  std::uint64_t bytes = 0;
  double time_ns = 0;
  std::optional<double> gbps;
  std::int64_t iterations = 1;
  std::optional<bool> valid;
  Metrics counters;
  int decimals = 0;
};

struct OsuLayout {
  struct Column {
    enum class Kind { time, bandwidth, other_time, figure, count, iterations, validation };
    Kind kind;
    std::string counter;  // empty for a column that is not kept
  };
  bool has_size = true;
  std::vector<Column> columns;

  static std::optional<OsuLayout> read(Cursor& at);

  // A row cut off by the end of the input is known by having fewer than `decimals`.
  std::optional<OsuRow> read_row(Cursor& at, int decimals) const;
};

}  // namespace assay::logs
