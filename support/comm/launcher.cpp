#include "support/comm/launcher.h"

#include <cstdlib>
#include <filesystem>
#include <initializer_list>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

const char* first_set(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return value;
  }
  return nullptr;
}

int number_or(int otherwise, const char* text) {
  return text == nullptr ? otherwise : parse_number<int>(text).value_or(otherwise);
}

}  // namespace

int launcher_rank() {
  return number_or(0, first_set({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}));
}

int launcher_tasks() {
  // In a batch script SLURM_NTASKS is the size of the allocation, not of a launch.
  const bool in_script = first_set({"SLURM_JOB_ID"}) != nullptr &&
                         first_set({"SLURM_STEP_ID"}) == nullptr && launcher_rank() == 0;
  return number_or(number_or(1, in_script ? nullptr : first_set({"SLURM_NTASKS"})),
                   first_set({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}));
}

std::optional<int> launcher_local_rank() {
  // Slurm's comes last: mpirun in a job passes its own task's on to every rank.
  const char* rank =
      first_set({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                 "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"});
  if (launcher_tasks() == 1) return 0;
  const int number = number_or(-1, rank);
  return number < 0 ? std::nullopt : std::optional(number);
}

void require_one_job(std::optional<int> mpi_ranks) {
  const int tasks = launcher_tasks();
  const bool connected =
      mpi_ranks ? *mpi_ranks > 1 : first_set({"PMIX_RANK", "PMI_RANK", "PMI_FD"}) != nullptr;
  if (tasks < 2 || connected) return;
  throw UsageError(fmt::format(
      "the launcher started {0} tasks, but MPI sees {0} separate jobs: use srun --mpi=pmix, or the "
      "mpirun of the Open MPI that this binary loads",
      tasks));
}

bool launched_without_pmix() {
  return first_set({"SLURM_STEP_ID"}) != nullptr && first_set({"PMIX_RANK"}) == nullptr;
}

bool output_reaches_a_terminal() {
  const char* kind = first_set({"TERM"});
  if (isatty(STDOUT_FILENO) == 0 || kind == nullptr || std::string_view(kind) == "dumb")
    return false;
  if (first_set({"OMPI_COMM_WORLD_RANK"}) == nullptr) return true;
  std::error_code unknown;
  const std::string parents =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", getppid()), unknown);
  const std::string own = std::filesystem::read_symlink("/proc/self/fd/1", unknown);
  return parents != own && (parents.starts_with("/dev/pts/") || parents.starts_with("/dev/tty"));
}

Attributes launcher_facts() {
  Attributes facts;
  if (const char* job = first_set({"SLURM_JOB_ID"})) facts["slurm_job_id"] = job;
  if (const char* step = first_set({"SLURM_STEP_ID"})) facts["slurm_step_id"] = step;
  return facts;
}

}  // namespace assay
