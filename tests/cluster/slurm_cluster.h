#pragma once

#include <filesystem>
#include <random>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/core/text.h"
#include "tests/cluster/model_node.h"

namespace assay::test {

inline int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, generic, length) == 0 && getsockname(probe, generic, &length) == 0;
  close(probe);
  if (!bound) throw std::runtime_error("no port is free on loopback");
  return ntohs(address.sin_port);
}

inline constexpr std::array kFaults{"no_program", "no_driver", "lost_gpu",
                                    "hang",       "crash",     "full_disk"};

// A real Slurm on loopback, in the test's folder. Its nodes are n1, n2 and so on. Each has its own
// slurmd, under its own host name.
class SlurmCluster : public ModelNode {
 protected:
  explicit SlurmCluster(int nodes) : nodes_(nodes) {}

  void SetUp() override {
    if (!on_path("slurmctld") || !on_path("slurmd") || !on_path("munged"))
      GTEST_SKIP() << "Slurm is not installed";
    if (geteuid() != 0) GTEST_SKIP() << "a Slurm of the test's own needs root";
    if (run({"unshare", "--uts", "--mount", "true"}).status != 0)
      GTEST_SKIP() << "namespaces cannot be made here";
    std::string key(64, '\0');
    std::random_device random;
    for (char& byte : key) byte = static_cast<char>(random());
    std::filesystem::permissions(scratch.write("key", key), std::filesystem::perms::owner_read);
    set_prolog("true");
    variables["SLURM_CONF"] = scratch.write("slurm.conf", configuration());
    variables.erase("OMPI_MCA_ess_singleton_isolated");
    // Open MPI names its shared memory by the job's id, and every test's first job is 1.
    variables["OMPI_MCA_btl_vader_backing_directory"] = mpi_files.folder();
    // Or PMIx 4.2 ends some fences within a node, and a rank that is still in MPI_Init crashes on
    // another's first message.
    variables["PMIX_MCA_pmix_server_fence_localonly_opt"] = "0";
    start({"munged", "--foreground", "--force", "--key-file=" + scratch.path("key"),
           "--socket=" + scratch.path("munge"), "--pid-file=" + scratch.path("munge.pid"),
           "--seed-file=" + scratch.path("seed")});
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(scratch.path("munge")); }));
    start({"slurmctld", "-D"});
    // slurmd looks up its own name.
    const std::string hosts = scratch.write("hosts", "127.0.0.1 localhost n1 n2 n3 n4\n");
    for (int node = 1; node <= nodes_; ++node) {
      std::filesystem::create_directory(scratch.path(fmt::format("tmp-n{}", node)));
      start({"unshare", "--uts", "--mount", "sh", "-c",
             "hostname $0 && mount --bind $1 /etc/hosts && exec slurmd -D -N $0",
             fmt::format("n{}", node), hosts});
    }
    ASSERT_TRUE(eventually([&] { return slurm({"sinfo", "-h", "-o", "%t"}).out == "idle\n"; }));
  }

  Finished slurm(const Arguments& command) const { return run(command, variables); }

  void set_prolog(const std::string& command) const {
    std::filesystem::permissions(scratch.write("prolog", "#!/bin/sh\n" + command + "\n"),
                                 std::filesystem::perms::owner_all);
  }

  // Submits the acceptance script, and gives the job's exit code and output. sbatch --wait would
  // look only every half minute.
  Finished accept(const Arguments& size, const Arguments& flags) const {
    const Finished submitted =
        slurm(Arguments{"sbatch", "--parsable", "--chdir=" + scratch.folder().string()} + size +
              Arguments{source_path("tools/slurm/accept-nodes.sbatch"), "--benchmark_min_time=3x"} +
              flags);
    const std::string id(trim(submitted.out));
    EXPECT_TRUE(eventually([&] { return slurm({"squeue", "-h"}).out.empty(); }));
    const std::string job = slurm({"scontrol", "show", "job", id}).out;
    constexpr std::string_view kKey = " ExitCode=";
    return {std::stoi(job.substr(job.find(kKey) + kKey.size())),
            read_file(scratch.path("slurm-" + id + ".out")), ""};
  }

  // From now on, that node's assay_bench has one of the kFaults.
  void break_node(const std::string& node, const std::string& fault) {
    const std::map<std::string, std::string> scripts{
        {"no_program", "exec /absent/assay_bench"},
        {"no_driver", fmt::format("exec {} \"$@\" --benchmark_filter=triad --require=cuda",
                                  build_path("bin/assay_bench"))},
        {"lost_gpu", "export MODEL_GPUS=1"},
        {"hang", fmt::format("set -- \"$@\" --inject=hang:1 --timeout={}", 2 * kShortSeconds)},
        {"crash", "set -- \"$@\" --inject=crash:1"},
        {"wrong", "set -- \"$@\" --inject=wrong:1"},
        {"full_disk", R"sh(
for flag; do case $flag in --benchmark_out=*) folder=$(dirname "${flag#*=}") ;; esac; done
exec unshare --mount sh -c 'mount -t tmpfs -o size=4k none $0 && head -c 4096 /dev/zero >$0/all &&
  exec "$@"' "${folder:-/mnt}" $model "$@")sh"}};
    wrap_bench(fmt::format("if [ $(hostname) = {} ]; then {}\nfi\nexec $model \"$@\"", node,
                           scripts.at(fault)));
  }

 private:
  void start(const Arguments& daemon) {
    daemons_.push_back(std::make_unique<Process>(daemon, variables));
  }

  std::string configuration() const {
    std::string nodes;
    for (int node = 1; node <= nodes_; ++node) {
      nodes += fmt::format("NodeName=n{} NodeAddr=127.0.0.1 Port={} CPUs=4\n", node, free_port());
    }
    if (nodes_ == 4) {
      nodes += "TopologyPlugin=topology/tree\n";
      scratch.write("topology.conf",
                    "SwitchName=leaf1 Nodes=n[1-2]\nSwitchName=leaf2 Nodes=n[3-4]\n"
                    "SwitchName=top Switches=leaf[1-2]\n");
    }
    return fmt::format(R"(ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={1}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={0}/munge
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd-%n.pid
TmpFS={0}/tmp-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
Prolog={0}/prolog
{2}PartitionName=all Nodes=ALL Default=YES
)",
                       scratch.folder().string(), free_port(), nodes);
  }

  int nodes_;
  std::vector<std::unique_ptr<Process>> daemons_;
};

}  // namespace assay::test
