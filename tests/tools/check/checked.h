#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "support/core/results/inference.h"
#include "tests/common/scratch.h"
#include "tools/assay/check/formats.h"

namespace assay::test {

using Labels = std::vector<std::string>;

// As `assay check` does it. The files are called 0, 1 and so on.
struct Checked : Assessment {
  explicit Checked(const std::vector<Result>& results, const std::vector<Result>& baselines = {},
                   const Order& order = {}) {
    Fleet baseline;
    Fleet fleet(built_in_ranges(build_path("share/assay/expected_ranges.json")));
    for (const auto& [into, list] : {std::pair{&baseline, &baselines}, {&fleet, &results}}) {
      for (Result result : *list) {
        describe_rows(result);
        into->add(std::to_string(into->files.size()), result);
      }
    }
    Assessment::operator=(assess(fleet, {0.08, baselines.empty() ? nullptr : &baseline, order}));
  }

  Labels named() const {
    Labels labels = suspect_labels(*this);
    std::ranges::sort(labels);
    return labels;
  }

  Status status(NodeComponent component, std::size_t node = 0) const {
    return nodes.at(node).components.at(static_cast<std::size_t>(component));
  }
};

inline Labels texts(const std::vector<Remark>& remarks) {
  Labels all;
  for (const Remark& remark : remarks) all.push_back(remark.text);
  return all;
}

}  // namespace assay::test
