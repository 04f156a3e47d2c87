#include <algorithm>
#include <array>
#include <optional>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "tools/assay/triage/messages.h"

namespace assay::triage {
namespace {

using Type = ToolMessage::Type;

// What starts each line below a report's title.
constexpr auto kDetails = std::to_array<std::pair<std::string_view, Type>>({
    {"Host Frame:", Type::host_frame},
    {"in ", Type::module},
    {"at ", Type::location},
    {"Saved host backtrace", Type::backtrace},
    {"Device Frame:", Type::device_frame},
    {kNotePrefix, Type::note},
});

const Wordings kIgnoredDetails{"by thread",  "Address ",      "Access to ",
                               "and is ",    "Current Value", "Uninitialized access ",
                               "Not written"};

template <class Meaning>
struct Phrase {
  Meaning meaning;
  Wordings wordings;
};

const std::initializer_list<Phrase<Kind>> kTitles{
    {Kind::invalid_access,
     {"Invalid __", "Invalid managed ", "Invalid Managed ", "Invalid Address Space", "Invalid PC",
      "Fatal UVM ", "Hardware exception", "Out-of-range ", "Misaligned ", "Illegal instruction",
      "Illegal Instruction", "Warp illegal ", "Warp Illegal ", "Hardware Stack Overflow",
      "Stack overflow", "Malloc/Free ", "Use-after-free", "Use-before-alloc", "Free-before-alloc"}},
    {Kind::race, {"Potential invalid __shared__"}},  // a block of the cluster may not be running
    {Kind::uninitialized, {"Uninitialized __", "Host API "}},
    {Kind::unused_memory, {"Unused memory in allocation"}},
    {Kind::barrier, {"Barrier error detected", "Deadlock detected in "}},
    {Kind::api_error, {"CUDA API Error", "CUDA API Warning"}}};

// The tool's messages about itself and its target, wherever they stand in the line.
const std::initializer_list<Phrase<Stop>> kStops{
    {Stop::crashed, {"process didn't terminate successfully"}},
    {Stop::failed, {"Target application returned an error"}},
    {Stop::not_attached,
     {"terminated before first instrumented", "Target application doesn't exist",
      "Device not supported", "debugger interface", "debugging features are disabled",
      "anitizer will be disabled", "No attachable process", "Could not connect to target",
      "injection library", "Error launching target app", "unsupported driver version",
      "Error: Initialization failed", "Memcheck initialization failed"}},
    {Stop::unchecked,
     {"Internal Sanitizer ", "Internal Memcheck ", "Internal error", "errors were not printed",
      "error was not printed", "records have been dropped", "Maximum number of hazards reached",
      "Results might be incorrect", "records might be incomplete",
      "not supported by the selected tool", "Leakcheck will be disabled",
      "Detected possible deadlock"}}};

// The count that starts the text. The tool groups digits as the locale does: 4,092 or 4.092.
constexpr std::uint64_t leading_count(std::string_view text) {
  constexpr std::uint64_t kLargest = UINT64_MAX >> 16U;
  std::uint64_t count = 0;
  for (const char c : text) {
    if (c == ',' || c == '.' || c == '\'') continue;
    if (!is_digit(c) || count > kLargest) break;
    count = count * 10 + static_cast<std::uint64_t>(c - '0');
  }
  return count;
}

std::optional<ToolMessage> parse_detail(std::string_view text) {
  for (const auto& [words, type] : kDetails) {
    if (consume(text, words)) return ToolMessage{.type = type, .text = text};
  }
  if (starts_with_any(text, kIgnoredDetails)) return ToolMessage{};
  if (text.starts_with("and ") && contains(text, " access at ")) {
    text = after(text, " access at ");
    const auto bracket = text.rfind(" [");
    const bool counted = bracket != kNowhere && contains(text.substr(bracket), " hazard");
    return ToolMessage{.type = Type::other_access,
                       .text = counted ? text.substr(0, bracket) : text,
                       .count = counted ? leading_count(text.substr(bracket + 2)) : 0};
  }
  if (starts_with_any(text, {"Read Thread", "Write Thread"})) {
    return ToolMessage{.type = Type::hazard_access, .text = after(text, " at ")};
  }
  return std::nullopt;
}

// "Error: ", "WARN:" and their like. Returns the level in lower case.
std::string consume_level(std::string_view& text) {
  const auto colon = text.substr(0, 8).find(':');
  std::string level = colon == kNowhere ? "" : lower_case(text.substr(0, colon));
  if (!is_one_of(level, {"error", "fatal", "warn", "warning", "info"})) return "";
  text = trim(text.substr(colon + 1));
  return level;
}

// After one of these the context is lost: a kernel faulted, and no caller can handle that.
bool is_kernel_fault(std::string_view title) {
  const std::uint64_t code = leading_count(after(title, "(error "));
  return code == 700 || code == 710 || (code >= 714 && code <= 719) ||
         contains_any(title, {"illegal memory access", "unspecified launch failure"});
}

std::optional<ToolMessage> parse_title(std::string_view text) {
  ToolMessage report{.type = Type::report, .kind = Kind::race};
  if (text.starts_with("Race reported between ")) {
    report.text = "Race";
    report.location = after(text, " access at ");
  } else if (contains(text, " hazard detected") && contains(text, "Potential ")) {
    report.text = "Race";
    report.count = 1;
  } else if (text.starts_with("Program hit ") && contains(text, "CUDA API call")) {
    report.kind = is_kernel_fault(text) ? Kind::invalid_access : Kind::api_error;
    report.text = text;
  } else if (text.starts_with("Leaked ") && contains_any(text, {" at 0x", " with handle"})) {
    report.kind = Kind::leak;
    report.text = "Leak";
    report.count = leading_count(after(text, "Leaked "));
  } else {
    const auto* const title = std::ranges::find_if(
        kTitles, [text](const auto& known) { return starts_with_any(text, known.wordings); });
    if (title == kTitles.end()) return std::nullopt;
    report.kind = title->meaning;
    report.text = text;
    for (const auto* tail : {" at host access", " of size ", " at 0x", " 0x"}) {
      report.text = before(report.text, tail);
    }
  }
  return report;
}

std::optional<ToolMessage> parse_summary(std::string_view text) {
  if (consume(text, "ERROR SUMMARY: ") && starts_with_digit(text) && contains(text, " error") &&
      !contains(text, "not printed")) {
    return ToolMessage{.type = Type::summary, .count = leading_count(text)};
  }
  if (consume(text, "RACECHECK SUMMARY: ") && starts_with_digit(text) && contains(text, ")")) {
    const std::uint64_t displayed = leading_count(text);
    const std::uint64_t found = leading_count(after(text, "(")) + leading_count(after(text, ", "));
    return ToolMessage{
        .type = Type::summary, .count = displayed, .unprinted = found - std::min(found, displayed)};
  }
  if (consume(text, "LEAK SUMMARY: ")) {
    return ToolMessage{.type = Type::leak_summary, .count = leading_count(text)};
  }
  return std::nullopt;
}

}  // namespace

ToolMessage parse_tool_message(std::string_view text) {
  if (text.empty()) return {.type = Type::blank};
  if (text.ends_with("===")) return {};  // a program's heading
  if (const auto detail = parse_detail(text)) return *detail;
  if (starts_with_any(text, {"COMPUTE-SANITIZER", "CUDA-MEMCHECK"})) return {.type = Type::banner};
  if (const auto summary = parse_summary(text)) return *summary;
  std::string_view body = text;
  const std::string level = consume_level(body);
  if (const auto report = parse_title(body)) return *report;
  for (const auto& [stop, wordings] : kStops) {
    if (contains_any(text, wordings)) return {.type = Type::stop, .text = text, .stop = stop};
  }
  if (text.starts_with("No CUDA-MEMCHECK results found")) {
    return {.type = Type::stop, .text = text, .stop = Stop::no_summary};
  }
  if (contains(text, "couldn't find exit code")) return {};  // only ever follows a better message
  if (level == "error" || level == "fatal") return {.type = Type::stop, .text = text};
  return {.type = level.starts_with("warn") ? Type::warning : Type::unknown, .text = text};
}

}  // namespace assay::triage
