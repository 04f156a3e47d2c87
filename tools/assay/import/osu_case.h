#pragma once

#include <optional>
#include <string>

#include "support/core/collectives/collective.h"
#include "tools/assay/import/import_context.h"
#include "tools/assay/import/osu_table.h"

namespace assay::logs {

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
