#include "tools/assay/sanitize/supervisor.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay::sanitize {
namespace {

using namespace std::chrono_literals;

struct Process {
  pid_t pid;
  std::uint64_t resident_bytes;
};

// By parentage: a process group of their own would hide them from the terminal and the launcher.
std::vector<Process> living_descendants() {
  constexpr std::size_t kState = 0;
  constexpr std::size_t kParent = 1;
  constexpr std::size_t kResidentPages = 21;
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  std::multimap<pid_t, Process> by_parent;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const auto pid = parse_number<pid_t>(entry->path().filename().string());
    std::string line;
    if (!pid || !std::getline(std::ifstream(entry->path() / "stat"), line, '\0')) continue;
    const auto fields = split(trim(std::string_view(line).substr(line.rfind(')') + 1)), ' ');
    if (fields.size() <= kResidentPages || fields[kState] == "Z") continue;
    by_parent.emplace(
        parse_number<pid_t>(fields[kParent]).value_or(0),
        Process{*pid, page * parse_number<std::uint64_t>(fields[kResidentPages]).value_or(0)});
  }
  std::vector<Process> found{{getpid(), 0}};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = by_parent.equal_range(found[i].pid);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    by_parent.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

// Collects every child that has ended, and says whether `command` was among them.
bool reap(pid_t command, Ending& ending) {
  bool ended = false;
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
    // The kernel's figure catches a spike between two samples.
    ending.peak_memory =
        std::max(ending.peak_memory, static_cast<std::uint64_t>(usage.ru_maxrss) * kKiB);
    if (pid != command) continue;
    ended = true;
    ending.status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  }
  return ended;
}

// Sparing the sanitizer lets it write out what it has found.
void ask_to_stop(pid_t spared) {
  const auto processes = living_descendants();
  for (const Process& process : processes) {
    if (process.pid != spared || processes.size() == 1) kill(process.pid, SIGTERM);
  }
}

}  // namespace

Supervisor::Supervisor() {
  sigemptyset(&watched_);
  std::signal(SIGCHLD, SIG_DFL);
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGXCPU}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched_, signal);  // respects nohup
  }
  sigprocmask(SIG_BLOCK, &watched_, &original_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // orphans stay among our descendants
}

Supervisor::~Supervisor() {
  const timespec now{};
  while (sigtimedwait(&watched_, nullptr, &now) > 0) continue;
  sigprocmask(SIG_SETMASK, &original_, nullptr);
}

void Supervisor::pause(Clock::duration longest) {
  const auto nanoseconds = std::chrono::nanoseconds(std::max(longest, Clock::duration())).count();
  const timespec wait{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
  const int signal = sigtimedwait(&watched_, nullptr, &wait);
  if (signal > 0 && signal != SIGCHLD) stop_request_ = signal;
}

pid_t Supervisor::start(std::vector<std::string> command, int output, int errors) const {
  auto words = transformed(command, [](std::string& word) { return word.data(); });
  words.push_back(nullptr);
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (pid > 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGXFSZ, SIG_DFL);
  sigprocmask(SIG_SETMASK, &original_, nullptr);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  execvp(words[0], words.data());
  std::perror(words[0]);
  _exit(127);
}

Ending Supervisor::run(const std::vector<std::string>& command, Clock::time_point deadline,
                       int output, const Watch& watch) {
  Ending ending;
  const pid_t pid = start(command, output, watch.errors);
  bool ended = false;
  for (Clock::duration interval = 10ms;; interval = std::min<Clock::duration>(interval * 2, 1s)) {
    pause(std::min(interval, deadline - Clock::now()));
    ending.interrupted = stop_request_ != 0;
    ended = reap(pid, ending);
    if (watch.on_tick) watch.on_tick();
    if (ended) break;
    std::uint64_t resident = 0;
    for (const Process& process : living_descendants()) resident += process.resident_bytes;
    ending.peak_memory = std::max(ending.peak_memory, resident);
    ending.timed_out = Clock::now() >= deadline;
    if (ending.timed_out || ending.interrupted) break;
  }
  if (!ended) {
    ask_to_stop(watch.signals_command ? 0 : pid);
    // mpirun follows its SIGTERM with SIGKILL after a second.
    const auto patience = Clock::now() + (ending.interrupted ? 400ms : 3000ms);
    while (!reap(pid, ending) && Clock::now() < patience) pause(20ms);
  }
  // A process that is stuck in the driver may never go.
  const auto patience = Clock::now() + 5s;
  for (auto left = living_descendants(); !left.empty() && Clock::now() < patience;
       left = living_descendants()) {
    for (const Process& process : left) kill(process.pid, SIGKILL);
    pause(10ms);
  }
  reap(pid, ending);
  return ending;
}

Capture::Capture() : descriptor(memfd_create("output", MFD_CLOEXEC)) {
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
}

Capture::~Capture() { close(descriptor); }

std::string Capture::text(std::size_t from) const {
  std::string text(static_cast<std::size_t>(lseek(descriptor, 0, SEEK_CUR)) - from, '\0');
  const ssize_t length = pread(descriptor, text.data(), text.size(), static_cast<off_t>(from));
  return text.substr(0, static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
}

Clock::time_point deadline_after(double seconds) {
  constexpr auto kNever = 24h * 365 * 10;
  const std::chrono::duration<double> limit(seconds);
  return Clock::now() + (seconds > 0 ? std::chrono::duration_cast<Clock::duration>(limit) : kNever);
}

std::string signal_name(int signal) {
  return fmt::format("signal {} ({})", signal, strsignal(signal));
}

std::string local_time(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 40> text{};
  std::strftime(text.data(), text.size(), format, localtime_r(&now, &parts));
  return text.data();
}

}  // namespace assay::sanitize
