#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <map>

#include <fcntl.h>
#include <unistd.h>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/device/health.h"

namespace assay {
namespace {

// Each read of the device gives one record. EPIPE means that some were overwritten meanwhile.
std::optional<std::string> whole_log(const sysfs::Path& file) {
  constexpr std::size_t kMostBytes = std::size_t{256} << 20U;
  const int descriptor = open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::string log;
  std::array<char, 16384> record{};
  ssize_t size = 0;
  while (log.size() < kMostBytes && (size = read(descriptor, record.data(), record.size())) != 0) {
    if (size < 0 && errno != EPIPE && errno != EINTR) break;
    if (size > 0) log.append(record.data(), static_cast<std::size_t>(size));
  }
  const bool has_failed = size < 0 && errno != EAGAIN;
  close(descriptor);
  // A container may have /dev/null in its place.
  std::error_code error;
  const bool is_hidden = log.empty() && !std::filesystem::is_regular_file(file, error);
  return has_failed || is_hidden ? std::nullopt : std::optional(std::move(log));
}

// The log's clock. A container's /proc/uptime may count from the container's start.
std::optional<double> seconds_since_boot(const sysfs::Path& root) {
  std::error_code error;
  if (!std::filesystem::is_character_file(root / "dev/kmsg", error))
    return sysfs::number_in(root / "proc/uptime");
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// From "4,812,5140900,-;text", or from dmesg's "[    5.140900] text".
std::optional<double> time_of_line(std::string_view line) {
  if (line.starts_with('[')) return sysfs::leading_number(trim(line.substr(1, line.find(']') - 1)));
  const auto fields = split(before(line, ";"), ',');
  const auto microseconds = fields.size() > 2 ? sysfs::leading_number(fields[2]) : std::nullopt;
  return microseconds ? std::optional(*microseconds / 1e6) : std::nullopt;
}

struct LogEvent {
  std::string device;
  std::string source;  // Xid, SXid or AER
  int code = 0;        // of an AER: 0 corrected, 1 uncorrected
  bool is_fatal = false;

  auto operator<=>(const LogEvent&) const = default;
};

//   NVRM: Xid (PCI:0000:18:00): 79, pid=...
//   nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, ...
//   pcieport 0000:17:01.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=...
std::optional<LogEvent> event_in(std::string_view line, const std::set<sysfs::Path>& pci_devices) {
  // A process's name, which other lines may hold, is too short to imitate these.
  const bool of_switch = contains(line, ": SXid (PCI:") && contains(line, "nvidia-nvswitch");
  const std::string_view device =
      before(after(line, of_switch ? "SXid (PCI:" : "NVRM: Xid (PCI:"), ")");
  if (!device.empty()) {
    const auto code = parse_number<int>(trim(before(after(line, "): "), ",")));
    if (!code || device.size() > 16 ||
        device.find_first_not_of("0123456789abcdefABCDEF:.") != std::string_view::npos) {
      return std::nullopt;
    }
    const bool of_nvlink5 = !of_switch && *code >= 144 && *code <= 150;
    return LogEvent{lower_case(device) + (contains(device, ".") ? "" : ".0"),
                    of_switch ? "SXid" : "Xid", *code,
                    (of_switch || of_nvlink5) && contains(line, " Fatal")};
  }
  const std::string_view severity = before(after(line, "PCIe Bus Error: severity="), ",");
  if (severity.empty()) return std::nullopt;
  for (const sysfs::Path& folder : pci_devices) {
    const std::string bus_id = folder.filename();
    if (!contains(line, bus_id + ": ")) continue;
    return LogEvent{bus_id, "AER", severity.starts_with("Unc") ? 1 : 0,
                    severity.ends_with("(Fatal)")};
  }
  return std::nullopt;
}

// The driver says when it loads, and introduces a GPU before its first Xid after each reset.
void forget_what_was_reset(std::string_view line, std::map<LogEvent, Metrics>& events) {
  const bool is_reload = contains(line, "NVRM: loading NVIDIA");
  const std::string gpu = lower_case(before(after(line, "NVRM: GPU at PCI:"), ": "));
  if (!is_reload && gpu.empty()) return;
  std::erase_if(events, [&](const auto& entry) {
    return entry.first.source != "AER" && (is_reload || entry.first.device.starts_with(gpu));
  });
}

}  // namespace

std::optional<std::vector<Health>> read_kernel_events(const sysfs::Path& root,
                                                      const std::set<sysfs::Path>& pci_devices) {
  const std::optional<std::string> log = whole_log(root / "dev/kmsg");
  if (!log) return std::nullopt;
  const std::optional<double> now = seconds_since_boot(root);
  std::map<LogEvent, Metrics> events;
  for (const std::string_view line : split(*log, '\n')) {
    forget_what_was_reset(line, events);
    const std::optional<LogEvent> event = event_in(line, pci_devices);
    if (!event) continue;
    Metrics& figures = events[*event];
    ++figures["count"];
    if (const auto time = time_of_line(line); time && now)
      figures["age_s"] = std::floor(std::max(*now - *time, 0.0));
  }
  std::vector<Health> health;
  for (auto& [event, figures] : events) {
    std::string code = std::to_string(event.code);
    if (event.source == "AER") code = event.code == 0 ? "corrected" : "uncorrected";
    Health& entry = health.emplace_back(Health{.kind = "event",
                                               .name = event.device,
                                               .facts = {{"source", event.source}, {"code", code}},
                                               .before = std::move(figures)});
    if (event.is_fatal) entry.facts["severity"] = "fatal";
  }
  return health;
}

}  // namespace assay
