#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/judge/fabric.h"
#include "support/judge/finding.h"
#include "support/judge/inventory.h"
#include "support/judge/latest.h"
#include "support/judge/observations.h"
#include "support/judge/order.h"
#include "support/judge/ranges.h"

namespace assay {

// What check keeps of any number of results: the table, the equipment, and what the rules found
// while each result was in memory.
class Fleet {
 public:
  Fleet() = default;
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // From now on, add the results newest first. Each must have a date.
  void keep_only_the_latest() { latest_.emplace(table); }
  void add(const std::string& file, const Result& result);

  Ranges ranges;
  Observations table;
  Inventory inventory;
  Findings findings;
  std::vector<Id> health_read;  // the GPUs whose health or telemetry the rules saw
  ErrorHistory error_counts;
  SlowSettings slow_settings;

 private:
  std::optional<Latest> latest_;
};

// What a fleet is judged by, besides its ranges.
struct Criteria {
  double threshold = kPolicy.loss_threshold;
  const Fleet* baseline = nullptr;
  Order order{};
  std::optional<bool> require_reference{};  // by default, unless only the host's CPU was tested
  FabricTopology topology{};
};

}  // namespace assay
