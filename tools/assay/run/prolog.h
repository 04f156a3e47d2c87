#pragma once

// What Slurm's prolog adds to a run. The node may be shared, so each run stands only for its job's
// GPUs. The folder holds:
//
//   failed/, passed/      the latest results of each kind, with their logs
//   NODE.json, NODE.txt   links to the latest of all
//   .gpus/                for each GPU, the latest result that it took part in

#include <filesystem>
#include <string>
#include <vector>

#include "support/judge/assessment.h"
#include "tools/assay/run/launch.h"

namespace assay {

struct Prolog {
  std::string node;
  std::vector<std::string> gpus;  // the job's; empty for all
  std::filesystem::path folder;

  // --expect describes a whole fleet, and this is a part of one node.
  void narrow(Order& order, const Result& result) const;

  // Files the result, which is in failed/ until then, and returns its new path.
  std::filesystem::path keep(const std::filesystem::path& file, bool has_passed) const;

  // Adds the latest result of every other GPU to `fleet`, which holds `file`, and judges them all.
  // So a pass on one GPU does not hide another's failure.
  void write_metrics(const std::string& path, const std::filesystem::path& file, Fleet& fleet,
                     const Criteria& criteria) const;
};

// Slurm drains a node for any code but 0. That takes a confirmed finding or a run that broke. A
// test that ran but covered too little, as when a leftover process holds memory, counts as broken
// unless `allows_partial`.
ExitCode prolog_exit_code(const Measurement& measurement, const Assessment& assessment,
                          const Criteria& criteria, bool allows_partial);

}  // namespace assay
