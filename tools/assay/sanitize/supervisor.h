#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace assay::sanitize {

using Clock = std::chrono::steady_clock;

struct Ending {
  int status = 0;  // the exit status, if `signal` is 0
  int signal = 0;
  bool timed_out = false;
  bool interrupted = false;       // by a signal to the supervisor
  std::uint64_t peak_memory = 0;  // resident bytes of all its processes together
};

// How a command is run, where that differs from a sanitizer.
struct Watch {
  int errors = 2;                   // the descriptor for its standard error
  bool signals_command = false;     // to stop it, and not only its children
  std::function<void()> on_tick{};  // at least once a second, and when the command has ended
};

// Runs commands so that none of their processes outlives a deadline or a request to stop. While it
// exists, SIGTERM, SIGINT, SIGHUP and SIGXCPU are such requests and do not end this process.
class Supervisor {
 public:
  Supervisor();
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // The command's standard output goes to the descriptor `output`.
  Ending run(const std::vector<std::string>& command, Clock::time_point deadline, int output,
             const Watch& watch = {});

  // Returns early on a request to stop, or when a child ends.
  void pause(Clock::duration longest);

  int stop_request() const { return stop_request_; }  // the signal, or 0

 private:
  pid_t start(std::vector<std::string> command, int output, int errors) const;

  sigset_t watched_{};
  sigset_t original_{};
  int stop_request_ = 0;
};

// A child's output. It is kept in memory, so that it can still say that the disk is full.
struct Capture {
  Capture();
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  std::string text(std::size_t from = 0) const;

  const int descriptor;
};

Clock::time_point deadline_after(double seconds);  // 0 for none
std::string signal_name(int signal);               // "signal 9 (Killed)"
std::string local_time(const char* format);        // now, by strftime

}  // namespace assay::sanitize
