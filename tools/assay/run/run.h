#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/judge/assessment.h"

namespace assay {

struct BenchCommand {
  std::string launcher;  // such as "srun --nodelist=n07"; empty to run it here
  std::string hosts;     // where the launcher runs it, as a host list
  std::vector<std::string> flags;
  std::string file;    // of the result
  std::string folder;  // to make first, if any
  std::string file_format = "json";
  double time_limit_seconds = 0;  // 0 for none
  bool shows_table = false;       // its output goes to ours, and not to the log
  std::string obstacle;           // if it is known already that the run cannot start

  // As "--name" or "--name=value", unless that is false.
  bool has_flag(std::string_view name) const;
};

struct Measurement {
  ExitCode code = ExitCode::incomplete;  // Assay's own, whatever the launcher made of it
  std::string error;                     // its last message
  std::string log;
  Result result{};  // empty after bad usage, or if the file is not JSON
};

// Runs assay_bench so that, however it ends, there is a result that names the node and says so.
// Given `hosts`, a refusal is theirs and no bad usage: the script has tried the flags before.
Measurement measure(const BenchCommand& command);

// A verdict is still given when a file cannot be written.
bool write_or_say(const std::filesystem::path& path, const std::string& content);

std::filesystem::path beside(std::filesystem::path result, const char* extension);

// The verdict on one node, for someone who has never seen Assay: a line for each component, then
// the cause and the next step. With the lines of progress it fits a screen of 24 lines.
std::string node_screen(const Fleet& fleet, const Assessment& assessment);

// The GPUs of the job whose prolog this is, as Slurm numbers them. Empty if it names none.
std::vector<std::string> job_gpus();

// Slurm's numbers for all GPUs of the node. Empty unless NVIDIA's driver lists them.
std::vector<std::string> node_gpus(const std::string& node);

// Sets CUDA_VISIBLE_DEVICES, so that a child sees these GPUs and no other job's. With none, it sees
// all. If the driver lacks one of them, it returns that as a sentence.
std::string make_visible(const std::vector<std::string>& gpus, const std::string& node);

// What Slurm's prolog adds to a run. The node may be shared, so each run stands only for its job's
// GPUs. The folder holds:
//
//   failed/, passed/      the latest results of each kind, with their logs
//   NODE.json, NODE.txt   links to the latest of all
//   .gpus/                for each GPU, the latest result that it took part in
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
