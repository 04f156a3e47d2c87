#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "support/core/collectives/nccl_log.h"
#include "tools/assay/import/nccl_table.h"

namespace assay::logs {

// What NCCL's INFO lines say about one run: its transports, and its algorithm for each size.
class NcclChoices {
 public:
  void read(std::string_view text);

  Attributes environment() const { return transports_.facts(); }

  // Those of the environment that every row repeats.
  Attributes transport_details() const;

  // `largest` is the run's largest row.
  Attributes algorithm_details(const NcclWork& work, const NcclWork& largest) const;

 private:
  NcclTransports transports_;
  std::map<std::uint64_t, Attributes> algorithms_;  // by bytes; empty where calls differed
};

}  // namespace assay::logs
