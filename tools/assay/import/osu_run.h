#pragma once

#include "support/core/collectives/collective.h"
#include "tools/assay/import/import_context.h"

namespace assay::logs {

struct OsuTitle {
  std::string family = "mpi";  // "osu" for the programs over other libraries
  std::string operation;       // the program's name without osu_
  std::string where = "host";
  std::string version;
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

// What one launch of an OSU program says of itself above its rows.
struct OsuRun {
  OsuTitle title;
  std::uint64_t first_line = 0;
  CommandLine command;
  std::string datatype;
  std::string buffers;  // sender's and receiver's, as "DH"
  std::optional<int> ranks;
  std::optional<std::uint64_t> window;
};

// The case of every row in one table, but for its size.
class OsuCase {
 public:
  OsuCase(const OsuRun& run, ImportContext& log);

  std::string name(std::uint64_t bytes) const;
  Row row(OsuRow printed) const;

  // What the command line promises. Empty if the log does not have it.
  std::optional<std::uint64_t> largest_size() const;

 private:
  std::string where() const;
  std::string type(ImportContext& log) const;
  std::optional<int> ranks(ImportContext& log) const;

  OsuRun run_;
  std::optional<Flow> flow_;  // empty for point to point
  CollectiveName parts_;
  std::optional<int> ranks_;
};

}  // namespace assay::logs
