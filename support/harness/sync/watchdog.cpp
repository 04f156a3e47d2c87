#include "support/harness/sync/watchdog.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <future>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include "support/comm/launcher.h"
#include "support/core/text.h"
#include "support/device/rdma_ports.h"
#include "support/harness/measure/clock.h"
#include "support/harness/report/display.h"
#include "support/harness/startup/environment.h"

namespace assay {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kPeriod(50);
constexpr milliseconds kForPorts(500);
// A waiting rank allows this much more, so that the one that is stuck speaks first.
constexpr double kWaitersGrace = 1 * kSecond;
// And rank 0, which has the file, speaks before another node's exit gets it killed.
constexpr double kOtherNodesGrace = 2.5 * kSecond;
constexpr double kStartUpGrace = 2 * kSecond;
constexpr double kAfterError = 10 * kSecond;
constexpr double kFrozen = 1 * kSecond;

// A signal handler can reach nothing else.
std::atomic<int>& received_signal() {
  static std::atomic<int> signal{0};
  return signal;
}

void handle_signals(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup stays nohup
}

const char* signal_name(int signal) {
  if (signal == SIGINT) return "SIGINT";
  return signal == SIGTERM ? "SIGTERM" : "SIGHUP";
}

// Ends the process after a delay. It needs no thread, whose stack a memory limit may refuse.
void exit_after(double seconds, ExitCode code, std::string_view last_line) {
  static std::atomic<int> status{0};
  static std::array<char, 128> line{};
  status = static_cast<int>(code);
  line = {};
  last_line.copy(line.data(), line.size() - 1);
  std::signal(SIGALRM, [](int /*signal*/) {
    [[maybe_unused]] const ssize_t written =
        write(STDERR_FILENO, line.data(), std::strlen(line.data()));
    _exit(status);
  });
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(static_cast<unsigned>(std::min(std::ceil(seconds), 1e9)));
}

// Those that are stopped or stuck alone; failing that, those that have met the others least often.
std::vector<int> missing_ranks(const NodeHeartbeats& heartbeats, double timeout_ns) {
  std::vector<int> stuck;
  std::vector<int> behind;
  std::int64_t most_meetings = 0;
  for (int i = 0; i < heartbeats.size(); ++i)
    most_meetings = std::max<std::int64_t>(most_meetings, heartbeats.slot(i).meetings);
  for (int i = 0; i < heartbeats.size(); ++i) {
    const NodeHeartbeats::Slot& slot = heartbeats.slot(i);
    if (slot.leaving) continue;
    if (ns_since(slot.heartbeat_ns) > kFrozen ||
        (!slot.waiting && ns_since(slot.progress_ns) > timeout_ns / 2)) {
      stuck.push_back(slot.rank);
    }
    if (slot.meetings < most_meetings) behind.push_back(slot.rank);
  }
  return stuck.empty() ? behind : stuck;
}

// Empty if none has gone down.
std::string lost_ports_text(const std::vector<Health>& ports) {
  std::vector<std::string> names;
  for (const Health& port : ports) {
    if (!port.after.empty()) names.push_back(port.name);
  }
  if (names.empty()) return {};
  return fmt::format("on {}, {} went down during the run: check the cable and switch port",
                     host_name(), join(names, ", "));
}

// An adapter may never answer, and standard error may be full. So another thread does the work.
std::vector<Health> read_ports_again(const std::vector<Health>& ports, bool prints) try {
  if (ports.empty()) return {};
  std::packaged_task reading([ports, prints] {
    std::vector<Health> again = mark_ports_gone_down(ports);
    if (const std::string lost = lost_ports_text(again); prints && !lost.empty()) print_error(lost);
    return again;
  });
  auto answer = reading.get_future();
  std::thread(std::move(reading)).detach();
  return answer.wait_for(kForPorts) == std::future_status::ready ? answer.get() : ports;
} catch (const std::system_error&) {
  return ports;  // a memory limit has refused the thread
}

}  // namespace

Watchdog::Watchdog(double timeout_seconds, int rank)
    : timeout_ns_(timeout_seconds * kSecond), heartbeats_(std::make_unique<NodeHeartbeats>(rank)) {
  received_signal() = 0;
  handle_signals([](int signal) { received_signal() = signal; });
  thread_ = std::thread([this] {
    try {
      watch();
    } catch (const std::exception&) {
      end_job_without_memory();
    }
  });
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  closed_.notify_all();
  thread_.join();
  handle_signals(SIG_DFL);
}

void Watchdog::join(const Communicator& node, int rank, int ranks) {
  heartbeats_->own().rank = rank;
  std::unique_ptr<NodeHeartbeats> shared = NodeHeartbeats::shared(node, rank);
  const std::lock_guard lock(mutex_);
  ranks_ = ranks;
  if (shared) heartbeats_ = std::move(shared);
}

void Watchdog::watch_ports() {
  std::vector<Health> active = read_active_ports();  // without the lock, since it may hang
  const std::lock_guard lock(mutex_);
  ports_ = std::move(active);
}

void Watchdog::on_stop(OnAbort on_abort) {
  const std::lock_guard lock(mutex_);
  on_abort_ = std::move(on_abort);
}

void Watchdog::enter_case(std::string name) {
  const std::lock_guard lock(mutex_);
  case_name_ = std::move(name);
}

void Watchdog::enter_phase(const char* phase) {
  phase_ = phase;
  note_progress();
}

void Watchdog::enter_shutdown(ExitCode code) {
  final_code_ = code;
  enter_phase("shutdown");
  heartbeats_->own().waiting = true;
}

void Watchdog::note_progress() { heartbeats_->own().progress_ns = now_ns(); }

void Watchdog::note_meeting() {
  ++heartbeats_->own().meetings;
  note_progress();
}

void Watchdog::note_error(std::string error, bool others_find_out) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  waits_in_vain_ = !error_.empty() && !others_find_out;
}

void Watchdog::abandon(const std::string& error) {
  const std::lock_guard lock(mutex_);
  const int rank = heartbeats_->own().rank;
  try {
    end_job(
        {Stop::Cause::error, rank, fmt::format("rank {} failed {}: {}", rank, position(), error)});
  } catch (const std::exception&) {
    end_job_without_memory();
  }
}

void Watchdog::watch() {
  std::unique_lock lock(mutex_);
  std::int64_t awake_since = now_ns();
  while (!closed_.wait_for(lock, kPeriod, [this] { return closing_; })) {
    // Time spent suspended, as by Ctrl-Z or the scheduler, is no hang.
    if (ns_since(heartbeats_->own().heartbeat_ns) > kFrozen) awake_since = now_ns();
    heartbeats_->own().heartbeat_ns = now_ns();
    if (const auto stop = heartbeats_->alarm()) end_job(*stop);
    const std::optional<Stop> death = find_death();
    const int signal = received_signal();
    // The launcher kills the other ranks once the first has exited with an error. That is no news.
    if ((death || signal != 0) && final_code_ != ExitCode::passed)
      _exit(static_cast<int>(final_code_.load()));
    if (death) end_job(*death);
    if (signal != 0) {
      end_job({Stop::Cause::signal, std::nullopt,
               fmt::format("rank {} received {} {}{}", heartbeats_->own().rank.load(),
                           signal_name(signal), position(),
                           error_.empty() ? "" : ", after: " + error_)});
    }
    if (const auto stop = find_hang(awake_since)) end_job(*stop);
    name_lost_ports_early();
  }
}

// Rank 0 times out first, and its exit may get another node's ranks killed before they have spoken.
void Watchdog::name_lost_ports_early() {
  const int rank = heartbeats_->own().rank;
  const std::int64_t last = heartbeats_->own().progress_ns;
  if (rank == 0 || rank != heartbeats_->slot(0).rank || ns_since(last) < timeout_ns_ / 2) return;
  if (std::exchange(stall_seen_, last) != last) read_ports_again(ports_, true);
}

std::string Watchdog::position() const {
  return fmt::format("during {}{}{}", phase_.load(), case_name_.empty() ? "" : " of ", case_name_);
}

std::optional<Stop> Watchdog::find_death() const {
  for (int i = 0; i < heartbeats_->size(); ++i) {
    if (heartbeats_->is_alive(i) || heartbeats_->slot(i).leaving) continue;
    const int rank = heartbeats_->slot(i).rank;
    return Stop{Stop::Cause::error, rank, fmt::format("rank {} died {}", rank, position())};
  }
  return std::nullopt;
}

std::optional<Stop> Watchdog::find_hang(std::int64_t awake_since) const {
  const NodeHeartbeats::Slot& own = heartbeats_->own();
  std::int64_t last = std::max<std::int64_t>(own.progress_ns, awake_since);
  double patience = waits_in_vain_ ? std::min(timeout_ns_, kAfterError) : timeout_ns_;
  if (ranks_ == 0) patience += kStartUpGrace;
  if (own.waiting) {
    for (int i = 0; i < heartbeats_->size(); ++i)
      last = std::max<std::int64_t>(last, heartbeats_->slot(i).progress_ns);
    if (error_.empty())
      patience += heartbeats_->slot(0).rank == 0 ? kWaitersGrace : kOtherNodesGrace;
  }
  if (ns_since(last) < patience) return std::nullopt;
  if (!error_.empty()) {
    return Stop{Stop::Cause::error, own.rank.load(),
                fmt::format("rank {} failed {}, and the others cannot go on: {}", own.rank.load(),
                            position(), error_)};
  }
  const std::string hang =
      fmt::format("timed out after {:g} s without progress {}", timeout_ns_ / kSecond, position());
  if (std::string_view(phase_) == kGpuStartUp) {
    return Stop{Stop::Cause::hang, own.rank.load(),
                fmt::format("{}: the driver does not answer rank {}", hang, own.rank.load())};
  }
  if (ranks_ == 0)
    return Stop{Stop::Cause::hang, std::nullopt,
                hang + ": MPI did not start; some rank may be missing"};
  const std::vector<int> missing = missing_ranks(*heartbeats_, timeout_ns_);
  if (missing.empty()) {
    return Stop{Stop::Cause::hang, std::nullopt,
                hang + (heartbeats_->size() == ranks_
                            ? ": every rank arrived, so the operation itself is stuck"
                            : ": every rank of this node arrived; one that is stuck "
                              "on another names itself on standard error")};
  }
  return Stop{Stop::Cause::hang, missing.front(),
              fmt::format("{}: rank{} {} did not arrive", hang, missing.size() > 1 ? "s" : "",
                          number_ranges(missing))};
}

void Watchdog::end_job_without_memory() const {
  std::fprintf(stderr, "%s: the run was stopped, and there is no memory left to say why\n",
               program_invocation_short_name);
  tell_parent(exit_code_);
  _exit(static_cast<int>(exit_code_.load()));
}

// The launcher kills every rank once one exits, so the others let rank 0 write its file first.
void Watchdog::end_job(const Stop& own_finding) {
  constexpr double kHardLimitSeconds = 3;
  constexpr double kForRankZero = 2 * kSecond;
  tell_parent(exit_code_);
  exit_after(kHardLimitSeconds, exit_code_, "");
  const bool first = heartbeats_->raise_alarm(own_finding);
  Stop stop = heartbeats_->alarm().value_or(own_finding);
  for (int i = 0; i < heartbeats_->size(); ++i) heartbeats_->wake(i);
  stop.ports = read_ports_again(ports_, false);
  const std::string lost = lost_ports_text(stop.ports);
  if (!lost.empty()) stop.reason += "; " + lost;
  const bool is_rank_zero = heartbeats_->own().rank == 0;
  const std::int64_t start = now_ns();
  while (!is_rank_zero && heartbeats_->slot(0).rank == 0 && heartbeats_->is_alive(0) &&
         heartbeats_->reported_code() == 0 && ns_since(start) < kForRankZero) {
    std::this_thread::sleep_for(kPeriod / 5);
  }
  if (on_abort_) exit_code_ = worse(exit_code_, on_abort_(case_name_, stop));
  tell_parent(exit_code_);
  // Every node gets the same signal, which is worth one line only.
  const bool is_news = stop.cause != Stop::Cause::signal || !lost.empty();
  if (is_rank_zero || (first && is_news && heartbeats_->reported_code() == 0)) {
    print_error(stop.reason);
    heartbeats_->reported_code() = static_cast<int>(exit_code_.load());
  }
  _exit(static_cast<int>(
      worse(exit_code_, static_cast<ExitCode>(heartbeats_->reported_code().load()))));
}

void watch_exit(double timeout_seconds, ExitCode code) {
  struct Timer {
    double seconds;
    ExitCode code;
    std::string line;

    ~Timer() { exit_after(seconds, code, line); }
  };
  // Made last, it is destroyed first.
  static const Timer timer{
      timeout_seconds, worse(code, ExitCode::incomplete),
      fmt::format("{}: timed out after {:g} s during shutdown, in a library's exit\n",
                  program_invocation_short_name, timeout_seconds)};
}

}  // namespace assay
