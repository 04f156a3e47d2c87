#include "tests/common/bench.h"

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include <nlohmann/json.hpp>

#include "support/core/results/result_json.h"
#include "support/core/text.h"

namespace assay::test {

BenchTest::BenchTest()
    : variables{{"CUDA_VISIBLE_DEVICES", ""},
                {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                {"OMPI_MCA_pml", "ob1"},
                {"OMPI_MCA_btl", "^openib,ofi,uct,usnic"},
                {"OMPI_MCA_btl_tcp_if_include", "lo"},
                {"OMPI_MCA_oob_tcp_if_include", "lo"},
                {"OMPI_MCA_ess_singleton_isolated", "1"},
                {"OMPI_MCA_orte_tmpdir_base", mpi_files.folder()},
                {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
                {"OMPI_MCA_mpi_yield_when_idle", "1"},
                {"OMP_WAIT_POLICY", "passive"}} {}

Arguments BenchTest::mpirun(int ranks) {
  return {"mpirun", "--oversubscribe", "--bind-to", "none", "-np", std::to_string(ranks)};
}

Arguments BenchTest::command(int ranks, const Arguments& flags) const {
  return (ranks > 1 ? mpirun(ranks) : Arguments{}) +
         Arguments{program, "--benchmark_min_time=3x", "--benchmark_out=" + file} + flags;
}

Finished BenchTest::bench(int ranks, const Arguments& flags) const {
  return run(command(ranks, flags), variables);
}

Finished BenchTest::bench_apart(const Arguments& shared, const std::vector<Arguments>& own) const {
  Arguments all = mpirun(1);
  for (const Arguments& flags : own) {
    all = all + (&flags == own.data() ? Arguments{} : Arguments{":", "-np", "1"}) +
          command(1, shared + flags);
  }
  return run(all, variables);
}

Result BenchTest::passing(int ranks, const Arguments& flags) const {
  EXPECT_THAT(bench(ranks, flags), ExitsWith(0));
  return result();
}

std::vector<std::string> BenchTest::listed(int ranks, const Arguments& flags) const {
  const Finished finished = bench(ranks, flags + Arguments{"--benchmark_list_tests"});
  EXPECT_THAT(finished, ExitsWith(0));
  const auto lines = split(trim(finished.out), '\n');
  return {lines.begin(), lines.end()};
}

Result BenchTest::result() const {
  const std::string text = read_file(file);
  if (!nlohmann::json::accept(text))
    throw std::runtime_error("not valid JSON: " + text.substr(0, 2000));
  return parse_result(text);
}

std::vector<std::string> row_names(const Result& result) {
  std::vector<std::string> names;
  names.reserve(result.rows.size());
  for (const Row& row : result.rows) names.push_back(row_name(row));
  return names;
}

const Row& row_named(const Result& result, std::string_view part) {
  for (const Row& row : result.rows) {
    if (row_name(row).find(part) != std::string::npos) return row;
  }
  throw std::runtime_error("no row has " + std::string(part));
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

bool eventually(const std::function<bool()>& happened) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (std::chrono::steady_clock::now() < deadline) {
    if (happened()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

pid_t process_of_rank(const Process& launch, int rank) {
  for (const pid_t pid : launch.living()) {
    std::ifstream environment("/proc/" + std::to_string(pid) + "/environ");
    for (std::string entry; std::getline(environment, entry, '\0');) {
      for (const char* variable : {"OMPI_COMM_WORLD_RANK=", "PMI_RANK="}) {
        if (entry == variable + std::to_string(rank)) return pid;
      }
    }
  }
  return 0;
}

void signal_rank(const Process& launch, int rank, int signal) {
  const pid_t pid = process_of_rank(launch, rank);
  // A signal to 0 would reach the test itself, and ctest.
  if (pid == 0) throw std::runtime_error("no process has rank " + std::to_string(rank));
  kill(pid, signal);
}

}  // namespace assay::test
