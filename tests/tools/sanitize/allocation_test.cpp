#include "tools/assay/sanitize/allocation.h"

#include <utility>

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "support/core/lists.h"
#include "support/core/units.h"
#include "tests/common/process.h"

namespace assay::test {
namespace {

using namespace sanitize;

// What the function gives in an environment of only these variables.
auto with(const Variables& variables, const auto& function, const auto&... arguments) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  auto pointers = transformed(entries, [](std::string& entry) { return entry.data(); });
  pointers.push_back(nullptr);
  char** const original = std::exchange(environ, pointers.data());
  auto result = function(arguments...);
  environ = original;
  return result;
}

ControlGroups groups_of(const Scratch& scratch, const std::string& membership,
                        const Variables& files) {
  for (const auto& [name, content] : files) {
    create_directories((scratch.folder() / name).parent_path());
    scratch.write(name, content);
  }
  return {scratch.write("membership", membership), scratch.folder()};
}

TEST(Placement, ComesFromTheInnermostLauncher) {
  Variables step{{"SLURM_PROCID", "9"},  {"SLURM_STEP_NUM_TASKS", "11"},
                 {"SLURM_NODEID", "2"},  {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"},
                 {"SLURM_JOB_ID", "77"}, {"SLURM_STEP_ID", "1"}};
  const Placement srun = with(step, find_placement);
  EXPECT_EQ(std::tuple(srun.rank, srun.ranks, srun.local_ranks, srun.job),
            std::tuple(9, 11, 3, "77-1"));
  step.insert({{"OMPI_COMM_WORLD_RANK", "1"},
               {"OMPI_COMM_WORLD_SIZE", "2"},
               {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"},
               {"PMIX_NAMESPACE", "../a@1"}});
  const Placement mpirun = with(step, find_placement);
  EXPECT_EQ(std::tuple(mpirun.rank, mpirun.ranks, mpirun.local_ranks, mpirun.job),
            std::tuple(1, 2, 2, "77----a-1"));
}

TEST(Placement, ABatchScriptIsOneProcess) {
  EXPECT_EQ(with({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}, find_placement).ranks, 1);
  EXPECT_EQ(with({{"RANK", "3"}}, find_placement).rank, std::nullopt);
}

TEST(Workers, AreThisRanksShareOfTheAllocation) {
  const Placement four{.local_ranks = 4};
  EXPECT_EQ(with({}, racecheck_workers, Cpus{128, 128}, four), 32);
  EXPECT_EQ(with({}, racecheck_workers, Cpus{128, 6}, four), 6);
  EXPECT_EQ(with({}, racecheck_workers, Cpus{128, 128, 8}, four), 2);
  EXPECT_EQ(with({{"SLURM_CPUS_ON_NODE", "16"}}, racecheck_workers, Cpus{128, 16}, four), 4);
  EXPECT_EQ(with({{"SLURM_CPUS_PER_TASK", "3"}}, racecheck_workers, Cpus{128, 128}, four), 3);
  EXPECT_EQ(with({}, racecheck_workers, Cpus{2, 2}, four), 1);
}

TEST(ControlGroups, Version2TakesTheTightestAncestor) {
  const Scratch scratch;
  const auto groups = groups_of(scratch, "0::/job/task\n",
                                {{"job/task/memory.max", "max\n"},
                                 {"job/task/memory.events", "oom 5\noom_kill 2\n"},
                                 {"job/task/cpu.max", "max 100000\n"},
                                 {"job/memory.max", "4294967296\n"},
                                 {"job/memory.stat", "file 9\nanon 1073741824\n"},
                                 {"job/cpu.max", "350000 100000\n"}});
  EXPECT_EQ(groups.free_bytes(), 3 * kGiB);
  EXPECT_EQ(groups.memory_limit(), 4 * kGiB);
  EXPECT_EQ(groups.cpu_limit(), 3);
  EXPECT_EQ(groups.out_of_memory_kills(), 2U);
  EXPECT_EQ(with({{"SLURM_MEM_PER_NODE", "8192"}}, job_memory_limit, groups), 4 * kGiB);
  EXPECT_EQ(
      with({{"SLURM_MEM_PER_CPU", "512"}, {"SLURM_CPUS_ON_NODE", "2"}}, job_memory_limit, groups),
      kGiB);
}

TEST(ControlGroups, Version1WithoutAMemoryLimit) {
  const Scratch scratch;
  const auto groups = groups_of(scratch, "5:memory:/job\n3:cpu,cpuacct:/job\n",
                                {{"memory/job/memory.limit_in_bytes", "9223372036854771712\n"},
                                 {"cpu/job/cpu.cfs_quota_us", "200000\n"},
                                 {"cpu/job/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(with({{"SLURM_MEM_PER_NODE", "0"}}, job_memory_limit, groups), std::nullopt);
  EXPECT_EQ(groups.cpu_limit(), 2);
}

}  // namespace
}  // namespace assay::test
