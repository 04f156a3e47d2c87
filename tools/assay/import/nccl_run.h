#pragma once

#include <deque>

#include "tools/assay/import/import_context.h"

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

// One launch of an nccl-tests program, as its log has it.
struct NcclRun {
  struct Measurement {
    NcclWork work;
    NcclFigures figures;
    std::uint64_t line = 0;
    Attributes algorithm;  // as rccl-tests prints it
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
  NcclChoices choices;
  Attributes variables;  // of NCCL, as they stood at the first row
  Footer footer = Footer::none;

  bool lists_one_host() const;
};

// Names the measurements, judges them, and adds them to the findings.
void hand_over(const NcclRun& run, ImportContext& log);

}  // namespace assay::logs
