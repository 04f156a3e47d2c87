#include "support/comm/nccl_debug.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

// NCCL's own rule: %h is the short host name and %p the process.
std::string expand_file_name(std::string_view pattern) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const Attributes fields{{"%h", std::string(split(host.data(), '.').front())},
                          {"%p", std::to_string(getpid())},
                          {"%%", "%"}};
  std::string name;
  while (!pattern.empty()) {
    const auto field = fields.find(pattern.substr(0, 2));
    name += field == fields.end() ? pattern.substr(0, 1) : std::string_view(field->second);
    pattern.remove_prefix(field == fields.end() ? 1 : 2);
  }
  return name;
}

bool lists_subsystem(std::string_view list, std::string_view name) {
  const bool inverted = list.starts_with('^');
  const auto covers = [&](std::string_view item) {
    return lower_case(trim(item)) == lower_case(name) || lower_case(trim(item)) == "all";
  };
  return std::ranges::any_of(split(list.substr(inverted ? 1 : 0), ','), covers) != inverted;
}

std::string with_subsystem(const std::string& list, const std::string& name) {
  if (lists_subsystem(list, name)) return list;
  if (!list.starts_with('^')) return list.empty() ? name : list + "," + name;
  std::vector<std::string> left_out;
  for (const std::string_view item : split(std::string_view(list).substr(1), ',')) {
    if (!lists_subsystem(item, name)) left_out.emplace_back(item);
  }
  return left_out.empty() ? "ALL" : "^" + join(left_out, ",");
}

// Takes the log through a pipe, and passes on what the user asked for as it comes, so that a job
// that hangs has still shown it.
class NcclDebugLog {
 public:
  NcclDebugLog() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a pipe for NCCL's log");
    pipe_ = ends[0];
    if (std::FILE* file = std::fopen(settings_.file().c_str(), "we")) out_ = file;
    setenv("NCCL_DEBUG", settings_.level().c_str(), 1);
    setenv("NCCL_DEBUG_FILE", fmt::format("/proc/self/fd/{}", ends[1]).c_str(), 1);
    ask_for(false);
    std::thread([this] {
      for (pollfd readable{pipe_, POLLIN, 0};; poll(&readable, 1, -1)) flush();
    }).detach();
  }

  void flush() {
    const std::lock_guard lock(mutex_);
    read_pipe();
  }

  // Returns what was recorded until now.
  std::optional<std::string> turn_recording(bool on, bool with_tuning) {
    if (with_tuning && reread_settings_ != nullptr) ask_for(on);
    const std::lock_guard lock(mutex_);
    read_pipe();
    return std::exchange(recorded_, on ? std::optional<std::string>("") : std::nullopt);
  }

 private:
  void ask_for(bool tuning) {
    setenv("NCCL_DEBUG_SUBSYS", settings_.subsystems(tuning).c_str(), 1);
    if (reread_settings_ != nullptr) reread_settings_();
  }

  void read_pipe() {
    std::array<char, 4096> bytes{};
    for (ssize_t count = 0; (count = read(pipe_, bytes.data(), bytes.size())) > 0;) {
      partial_line_.append(bytes.data(), static_cast<std::size_t>(count));
      for (std::size_t end = 0; (end = partial_line_.find('\n')) != std::string::npos;) {
        if (recorded_) recorded_->append(partial_line_, 0, end + 1);
        const std::string shown = settings_.shown(std::string_view(partial_line_).substr(0, end));
        if (!shown.empty() && std::fputs(shown.c_str(), out_) >= 0) std::fflush(out_);
        partial_line_.erase(0, end + 1);
      }
    }
  }

  NcclDebugSettings settings_ = NcclDebugSettings::of_this_process();
  void (*reread_settings_)() = reinterpret_cast<void (*)()>(dlsym(RTLD_DEFAULT,
                                                                  "ncclResetDebugInit"));
  int pipe_ = -1;
  std::FILE* out_ = stdout;
  std::mutex mutex_;
  std::string partial_line_;
  std::optional<std::string> recorded_;
};

// Never destroyed, since NCCL's threads may log until the process ends.
NcclDebugLog* debug_log = nullptr;

}  // namespace

NcclDebugSettings::NcclDebugSettings(const Attributes& variables)
    : subsystems_(fact_or(variables, "NCCL_DEBUG_SUBSYS", "INIT,BOOTSTRAP,ENV")),
      info_after_warning_(fact_or(variables, "NCCL_WARN_ENABLE_DEBUG_INFO") == "1") {
  const std::string level = lower_case(trim(fact_or(variables, "NCCL_DEBUG")));
  if (level == "version") level_ = Level::version;
  if (level == "warn") level_ = Level::warn;
  if (level == "info" || level == "abort") level_ = Level::info;
  if (level == "trace") level_ = Level::trace;
  if (level_ > Level::version) file_ = expand_file_name(fact_or(variables, "NCCL_DEBUG_FILE"));
}

NcclDebugSettings NcclDebugSettings::of_this_process() {
  Attributes variables;
  const auto add = [&](std::string_view setting) {
    if (contains(setting, "=")) variables.emplace(before(setting, "="), after(setting, "="));
  };
  for (char** entry = environ; *entry != nullptr; ++entry) add(*entry);
  std::string own_file = fact_or(variables, "NCCL_CONF_FILE");
  if (own_file.empty()) own_file = fact_or(variables, "HOME") + "/.nccl.conf";
  for (const std::string& path : {own_file, std::string("/etc/nccl.conf")}) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) add(trim(line));
  }
  return NcclDebugSettings(variables);
}

std::string NcclDebugSettings::level() const { return level_ == Level::trace ? "TRACE" : "INFO"; }

std::string NcclDebugSettings::subsystems(bool with_tuning) const {
  const bool shows_info = level_ >= Level::info || info_after_warning_;
  const std::string list = with_subsystem(shows_info ? subsystems_ : "", "INIT");
  return with_tuning ? with_subsystem(list, "TUNING") : list;
}

std::string NcclDebugSettings::shown(std::string_view line) {
  const std::string whole = std::string(line) + '\n';
  if (level_ >= Level::info)
    return contains(line, " Bytes -> ") && !lists_subsystem(subsystems_, "TUNING") ? "" : whole;
  if (level_ == Level::none || line.empty()) return {};
  if (contains(line, "NCCL INFO ")) {
    in_warning_ = false;
    const std::size_t version = line.find("NCCL version ");
    return version == std::string_view::npos ? "" : whole.substr(version);
  }
  if (level_ != Level::warn || !contains(line, "NCCL WARN ")) return in_warning_ ? whole : "";
  in_warning_ = true;
  if (info_after_warning_) level_ = Level::info;
  return '\n' + whole;
}

std::string record_nccl_log(const std::function<void()>& calls, bool with_tuning) {
  if (debug_log == nullptr) debug_log = new NcclDebugLog;
  debug_log->turn_recording(true, with_tuning);
  try {
    calls();
  } catch (...) {
    debug_log->turn_recording(false, with_tuning);
    throw;
  }
  return *debug_log->turn_recording(false, with_tuning);
}

void flush_nccl_log() { debug_log->flush(); }

}  // namespace assay
