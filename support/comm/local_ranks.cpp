#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/comm/launcher.h"
#include "support/comm/mpi_library.h"
#include "support/core/lists.h"
#include "support/core/scan.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kVerdictFile = "ASSAY_VERDICT_FILE";

// PATH may be empty, or lead to another MPI. Debian tells its launchers apart by a suffix.
std::string find_mpiexec(bool open_mpi) {
  Dl_info loaded{};
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &loaded);
  const fs::path library =
      fs::canonical(loaded.dli_fname == nullptr ? "/proc/self/exe" : loaded.dli_fname);
  for (fs::path folder = library; folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char* name : {open_mpi ? "mpiexec.openmpi" : "mpiexec.hydra", "mpiexec"}) {
      if (const fs::path path = folder / "bin" / name; access(path.c_str(), X_OK) == 0) return path;
    }
  }
  throw Unavailable(fmt::format(
      "--gpus needs the mpiexec that came with {}, and there is none in a bin folder above it: "
      "install it, or start the ranks with mpirun or srun",
      library.string()));
}

// Unbound, so that each rank can move next to its GPU; and here, whatever a scheduler allocated.
Words mpiexec_command(const std::string& mpiexec, bool open_mpi, int ranks) {
  // Called by its path, Open MPI would put its own folders first in the ranks' search paths.
  Words words = open_mpi ? Words{"mpiexec",
                                 "--allow-run-as-root",
                                 "--oversubscribe",
                                 "--bind-to",
                                 "none",
                                 "--stdin",
                                 "none",
                                 "--host",
                                 fmt::format("localhost:{}", ranks)}
                         : Words{mpiexec, "-launcher", "fork", "-hosts", "localhost"};
  // The path as it was typed, since the name of a link selects --as.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const fs::path program = fs::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  words.insert(words.end(), {"-n", std::to_string(ranks), program});
  std::ifstream own("/proc/self/cmdline");
  std::string word;
  std::getline(own, word, '\0');
  while (std::getline(own, word, '\0')) words.push_back(word);
  return words;
}

// This process may itself be the one task of an mpirun or an srun, which mpiexec must not join.
void forget_outer_launcher() {
  const Wordings of_open_mpi{"OMPI_COMM_",      "OMPI_UNIVERSE_", "OMPI_APP_",    "OMPI_NUM_APP_",
                             "OMPI_FIRST_",     "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix",
                             "OMPI_MCA_rmaps_", "PRTE_LAUNCHED"};
  const Wordings settings{"PMIX_MCA_", "PMIX_PKG", "PMIX_SYSCONFDIR", "PMIX_PREFIX"};
  const bool under_mpirun = std::getenv("OMPI_COMM_WORLD_RANK") != nullptr;
  Words names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name = before(*entry, "=");
    const bool of_any_launch =
        starts_with_any(name, {"PMI_", "PMIX_", "MPI_LOCAL"}) && !starts_with_any(name, settings);
    if (of_any_launch || (under_mpirun && starts_with_any(name, of_open_mpi)))
      names.emplace_back(name);
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

// mpirun binds its one task to one core. The kernel still keeps the ranks to the job's CPUs.
void widen_binding(int ranks) {
  cpu_set_t cpus;
  if (std::getenv("OMPI_COMM_WORLD_RANK") == nullptr ||
      sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) >= 2 * ranks) {
    return;
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

// Versions 4 and 5 each read their own. Both look for ssh, which one node does not need.
void keep_open_mpi_on_this_node() {
  for (const std::string prefix : {"OMPI_MCA_", "PRTE_MCA_"}) {
    setenv((prefix + "ras").c_str(), "^slurm,tm,pbs,lsf,gridengine", 1);
    setenv((prefix + "plm").c_str(), "^slurm,tm,lsf", 1);
  }
  const char* path = std::getenv("PATH");
  if (path == nullptr || *path == '\0') setenv("PATH", "/usr/bin:/bin", 1);  // or it finds no agent
  setenv("OMPI_MCA_plm_rsh_agent", "/bin/false", 1);
  setenv("PRTE_MCA_plm_ssh_agent", "/bin/false", 1);
  setenv("OMPI_MCA_orte_execute_quiet", "1", 0);  // Assay says why it failed
}

std::atomic<pid_t> launcher_to_signal{0};

// Once only, and not what the terminal sends to both of us: a second signal cuts the clean-up
// short.
void forward_signals(pid_t launcher) {
  launcher_to_signal = launcher;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    const pid_t pid = launcher_to_signal.exchange(0);
    if (pid != 0 && info->si_code != SI_KERNEL) kill(pid, SIGTERM);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

// Returns the status as waitpid has it.
int run_and_wait(const std::string& program, Words words) {
  auto arguments = transformed(words, [](std::string& word) { return word.data(); });
  arguments.push_back(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "starting " + program);
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);  // no rank may outlive this process
    execv(program.c_str(), arguments.data());
    std::perror(program.c_str());
    _exit(static_cast<int>(ExitCode::incomplete));
  }
  forward_signals(child);
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  launcher_to_signal = 0;
  return status;
}

}  // namespace

ExitCode run_local_ranks(int ranks) {
  const bool open_mpi = mpi_version().starts_with("Open MPI");
  const std::string mpiexec = find_mpiexec(open_mpi);
  const int verdicts = memfd_create("verdicts", MFD_CLOEXEC);
  if (verdicts < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  setenv(kVerdictFile, fmt::format("/proc/{}/fd/{}", getpid(), verdicts).c_str(), 1);
  widen_binding(ranks);
  forget_outer_launcher();
  if (open_mpi) keep_open_mpi_on_this_node();
  const int status = run_and_wait(mpiexec, mpiexec_command(mpiexec, open_mpi, ranks));
  const bool bad_verdict = lseek(verdicts, 0, SEEK_END) > 0;
  close(verdicts);
  if (bad_verdict) return ExitCode::bad_verdict;
  const auto code =
      WIFEXITED(status) ? static_cast<ExitCode>(WEXITSTATUS(status)) : ExitCode::incomplete;
  return code == ExitCode::passed || code == ExitCode::usage ? code : ExitCode::incomplete;
}

bool is_local_rank() { return std::getenv(kVerdictFile) != nullptr; }

void tell_parent(ExitCode code) {
  if (code != ExitCode::bad_verdict || !is_local_rank()) return;
  const int file = open(std::getenv(kVerdictFile), O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t written = write(file, "1", 1);
  close(file);
}

}  // namespace assay
