#include <filesystem>
#include <random>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/core/results/result_reader.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, length) == 0 && getsockname(probe, generic, &length) == 0;
  close(probe);
  if (!bound) throw std::runtime_error("no port is free on loopback");
  return ntohs(address.sin_port);
}

// A real one-node Slurm on loopback, in the test's folder.
class Slurm : public BenchTest {
 protected:
  void SetUp() override {
    if (!on_path("slurmctld") || !on_path("slurmd") || !on_path("munged"))
      GTEST_SKIP() << "Slurm is not installed";
    if (geteuid() != 0) GTEST_SKIP() << "a Slurm of the test's own needs root";
    std::string key(64, '\0');
    std::random_device random;
    for (char& byte : key) byte = static_cast<char>(random());
    fs::permissions(scratch.write("key", key), fs::perms::owner_read);
    set_prolog("true");
    variables["SLURM_CONF"] = scratch.write("slurm.conf", configuration());
    variables.erase("OMPI_MCA_ess_singleton_isolated");
    // Open MPI names its shared memory by the job's id, and every test's first job is 1.
    variables["OMPI_MCA_btl_vader_backing_directory"] = mpi_files.folder();
    start({"munged", "--foreground", "--force", "--key-file=" + scratch.path("key"),
           "--socket=" + scratch.path("munge"), "--pid-file=" + scratch.path("munge.pid"),
           "--seed-file=" + scratch.path("seed")});
    ASSERT_TRUE(eventually([&] { return fs::exists(scratch.path("munge")); }));
    start({"slurmctld", "-D"});
    start({"slurmd", "-D", "-N", "node"});
    ASSERT_TRUE(eventually([&] { return slurm({"sinfo", "-h", "-o", "%t"}).out == "idle\n"; }));
  }

  Finished slurm(const Arguments& command) const { return run(command, variables); }

  void set_prolog(const std::string& command) const {
    fs::permissions(scratch.write("prolog", "#!/bin/sh\n" + command + "\n"), fs::perms::owner_all);
  }

  Arguments srun(const std::string& mpi, const Arguments& flags) const {
    return Arguments{"srun", "--mpi=" + mpi, "-n3"} + command(1, flags);
  }

 private:
  void start(const Arguments& daemon) {
    daemons_.push_back(std::make_unique<Process>(daemon, variables));
  }

  std::string configuration() const {
    return fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
SlurmdPort={2}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={0}/munge
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
TmpFS={0}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
Prolog={0}/prolog
NodeName=node NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=4
PartitionName=all Nodes=node Default=YES
)",
                       scratch.folder().string(), free_port(), free_port());
  }

  std::vector<std::unique_ptr<Process>> daemons_;
};

TEST_F(Slurm, RunsTheSuiteAndRecordsItsIds) {
  ASSERT_THAT(slurm(srun("pmix", {"--sizes=4K", "--shapes=32"})), ExitsWith(0));
  const Result all = result();
  EXPECT_EQ(all.ranks.size(), 3U);
  EXPECT_THAT(all.environment,
              IsSupersetOf({Pair("slurm_job_id", "1"), Pair("slurm_step_id", "0")}));

  const Finished apart = slurm(srun("none", {}));
  EXPECT_THAT(apart, ExitsWith(2));
  EXPECT_THAT(apart.err, HasSubstr("srun --mpi=pmix"));
  const Arguments barrier{"--benchmark_filter=barrier"};
  EXPECT_THAT(slurm(srun("pmi2", barrier)).err, HasSubstr("srun --mpi=pmix"));
  EXPECT_THAT(slurm(Arguments{"srun", "--mpi=none", "-n1"} + command(1, barrier)), ExitsWith(0));
  EXPECT_EQ(result().environment.at("slurm_step_id"), "0");
  const Finished hung =
      slurm(srun("pmix", {"--benchmark_filter=barrier", "--inject=hang:1", "--timeout=3"}));
  EXPECT_THAT(hung, ExitsWith(3));
  EXPECT_THAT(hung.err, HasSubstr("rank 1 did not arrive"));
}

TEST_F(Slurm, ACancelledRunLeavesAFileThatResumes) {
  const Arguments flags{"--benchmark_filter=mpi/allreduce/host/f32.*out", "--sizes=4,8,12,16",
                        "--resume"};
  Process job(srun("pmix", flags + Arguments{"--inject=hang:1:bytes:12"}), variables);
  ASSERT_TRUE(eventually([&] { return fs::exists(file) && result().rows.size() == 2; }));
  ASSERT_THAT(slurm({"scancel", "1"}), ExitsWith(0));
  EXPECT_THAT(job.wait(), Not(ExitsWith(0)));
  EXPECT_FALSE(result().complete);
  EXPECT_EQ(result().rows.size(), 2U);
  EXPECT_THAT(slurm(srun("pmix", flags)), ExitsWith(0));
  EXPECT_EQ(result().rows.size(), 4U);
}

TEST_F(Slurm, TheAcceptanceScriptReportsAndFailsOnWrongData) {
  variables.insert({{"ASSAY_BIN", build_path("bin")}, {"ASSAY_SOAK", "0.4s"}});
  // sbatch --wait looks only every half minute.
  const auto ending_of = [&](const std::string& id, const std::string& size,
                             const Arguments& flags) {
    const Arguments submit{"sbatch",
                           size,
                           "--chdir=" + scratch.folder().string(),
                           source_path("tools/slurm/accept-nodes.sbatch"),
                           "--sizes=4K",
                           "--shapes=32",
                           "--soak=0.2s",
                           "--pulse=4ms",
                           "--benchmark_min_time=3x"};
    EXPECT_THAT(slurm(submit + flags), ExitsWith(0));
    EXPECT_TRUE(eventually([&] { return slurm({"squeue", "-h"}).out.empty(); }));
    return slurm({"scontrol", "show", "job", id}).out;
  };
  EXPECT_THAT(ending_of("1", "--ntasks=2", {}), HasSubstr(" ExitCode=0:0"))
      << read_file(scratch.path("slurm-1.out"));
  EXPECT_TRUE(read_result(scratch.path("assay-1/soak.json")).complete);
  EXPECT_THAT(read_file(scratch.path("assay-1/report.html")), HasSubstr("<html"));
  const Arguments triad{"--benchmark_filter=^stream/triad"};  // which leaves out the soak step
  EXPECT_THAT(ending_of("2", "--ntasks=2", triad + Arguments{"--inject=wrong:1"}),
              HasSubstr(" ExitCode=1:0"));
  EXPECT_THAT(ending_of("3", "--nodes=1", triad), HasSubstr(" ExitCode=0:0"));
  variables["SLURM_DISTRIBUTION"] = "no such kind";  // srun itself refuses it, with status 1
  EXPECT_THAT(ending_of("4", "--ntasks=2", {}), HasSubstr(" ExitCode=3:0"));
}

TEST_F(Slurm, ThePrologLetsAJobStartOnSoundGpusAndDrainsTheNodeOtherwise) {
  fs::create_directory(scratch.path("bin"));
  fs::create_symlink(build_path("tests/faulty_bench"), scratch.path("bin/assay_bench"));
  fs::create_symlink(build_path("bin/assay"), scratch.path("bin/assay"));
  const auto with_flags = [&](const char* flags) {
    std::string settings = "OMPI_MCA_ess_singleton_isolated=1";
    for (const auto& [name, value] : variables) settings += fmt::format(" {}='{}'", name, value);
    set_prolog(fmt::format(
        "{0} CUDA_VISIBLE_DEVICES=0,1 MODEL_MARKER=/ ASSAY_BIN={1}/bin ASSAY_RESULTS={1}/kept "
        "ASSAY_METRICS={1}/assay.prom ASSAY_FLAGS='--preset=prolog --gpus=2 {2}' exec {3}",
        settings, scratch.folder().string(), flags, source_path("tools/slurm/prolog.sh")));
  };
  with_flags("");
  EXPECT_THAT(slurm({"srun", "--mpi=none", "true"}), ExitsWith(0));
  EXPECT_THAT(read_file(scratch.path("assay.prom")), ContainsRegex("assay_node_healthy.* 1\n"));
  with_flags("--inject=slow:1");
  const Process job({"srun", "--mpi=none", "true"}, variables);
  EXPECT_TRUE(eventually([&] { return slurm({"sinfo", "-h", "-o", "%t"}).out.starts_with("dr"); }));
  EXPECT_THAT(read_file(scratch.path("kept/node.txt")), HasSubstr("GPU 1: slow memory"));
}

}  // namespace
}  // namespace assay::test
