#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/assay/import/import_context.h"
#include "tools/assay/import/nccl_table.h"

namespace assay::logs {

// One launch of an nccl-tests program, as its log has it.
struct NcclRun {
  struct Measurement {
    NcclWork work;
    NcclFigures figures;
    std::uint64_t line = 0;
  };
  enum class Footer { none, ok, failed };

  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
  std::vector<CommandLine> commands;
  std::string program;
  std::map<int, RankInfo> ranks;
  std::optional<int> communicator_ranks;
  std::uint64_t gpus_per_process = 0;
  std::uint64_t iterations = 1;
  std::uint64_t aggregated = 1;
  bool has_settings = false;
  bool validation_off = false;
  bool graph = false;
  bool blocking = false;
  bool split = false;
  bool rccl = false;
  bool cpu_time = false;
  bool oldest_layout = false;  // its sizes are one rank's block, and there was no sendrecv
  std::deque<Measurement> measurements;
  std::map<std::size_t, Attributes> algorithms;  // by the index of a measurement
  NcclChoices choices;
  Attributes variables;  // of NCCL, as they stood at the first row
  Footer footer = Footer::none;

  bool lists_one_host() const;
};

// Names the measurements, judges them, and adds them to the findings.
void hand_over(const NcclRun& run, ImportContext& log);

}  // namespace assay::logs
