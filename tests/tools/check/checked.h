#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "support/core/results/inference.h"
#include "tests/common/scratch.h"
#include "tools/assay/check/check.h"

namespace assay::test {

using Labels = std::vector<std::string>;

// As `assay check` does it. The files are called 0, 1 and so on.
struct Checked : Assessment {
  explicit Checked(const std::vector<Result>& results, const std::vector<Result>& baselines = {},
                   Criteria criteria = {}) {
    fleet->ranges.all = built_in_ranges(build_path("share/assay/expected_ranges.json"));
    fleet->ranges.oversubscription = criteria.order.oversubscription;
    for (const auto& [into, list] :
         {std::pair{baseline.get(), &baselines}, {fleet.get(), &results}}) {
      for (Result result : *list) {
        describe_cases(result);
        into->add(std::to_string(into->table.launches.size()), result);
      }
    }
    if (!baselines.empty()) criteria.baseline = baseline.get();
    Assessment::operator=(assess(*fleet, criteria));
  }

  Labels named() const {
    Labels labels = suspect_labels(*this);
    std::ranges::sort(labels);
    return labels;
  }

  std::vector<Finding> faults() const {
    std::vector<Finding> found = all;
    std::erase_if(found, [](const Finding& any) { return any.severity != Severity::fault; });
    return found;
  }

  Status status(NodeComponent component, std::size_t node = 0) const {
    return nodes.at(node).components.at(static_cast<std::size_t>(component));
  }

  Action action() const { return nodes.at(0).action; }

  std::string to_drain() const {
    Labels unlisted;
    return to_host_list(*this, unlisted);
  }

  std::shared_ptr<Fleet> fleet = std::make_shared<Fleet>();
  std::shared_ptr<Fleet> baseline = std::make_shared<Fleet>();
};

}  // namespace assay::test
