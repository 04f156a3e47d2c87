#include "tests/common/process.h"

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/core/text.h"

namespace assay::test {

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "exit " << finished.status << "\n--- stdout\n"
                << finished.out << "--- stderr\n"
                << finished.err;
}

Process::Process(const Arguments& command, const Variables& variables, const std::string& input) {
  const std::string out = scratch_.write("out", "");
  const std::string err = scratch_.write("err", "");
  Arguments words = command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  setsid();
  dup2(open(input.c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  execvp(argv[0], argv.data());
  _exit(127);
}

Process::~Process() {
  for (const pid_t pid : living()) kill(pid, SIGKILL);
  if (reaped_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::string Process::out() const { return read_file(scratch_.path("out")); }

std::vector<pid_t> Process::living() const {
  std::vector<pid_t> pids;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto pid = parse_number<pid_t>(entry.path().filename().string());
    std::string line;
    if (!pid || !std::getline(std::ifstream(entry.path() / "stat"), line)) continue;
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    fields >> state >> parent >> group >> session;
    if (session == pid_ && state != 'Z') pids.push_back(*pid);
  }
  return pids;
}

Finished Process::wait(double limit_seconds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(limit_seconds);
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (Clock::now() > deadline) {
      throw std::runtime_error("the command hung:\n" + out() + read_file(scratch_.path("err")));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  reaped_ = true;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out(),
          read_file(scratch_.path("err"))};
}

Finished run(const Arguments& command, const Variables& variables) {
  return Process(command, variables).wait();
}

Finished run_assay(const Arguments& arguments) {
  return run(Arguments{build_path("bin/assay")} + arguments);
}

bool on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : split(path == nullptr ? "" : path, ':')) {
    if (access((std::filesystem::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace assay::test
