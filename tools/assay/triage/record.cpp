#include "tools/assay/triage/record.h"

#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::triage {
namespace {

using Type = ToolMessage::Type;

constexpr std::size_t kLongestTitle = 300;
constexpr std::size_t kMostOthers = 8;
constexpr std::size_t kMostOuterFrames = 8;
constexpr std::size_t kLongestName = 1024;
constexpr std::size_t kLongestPath = 300;
constexpr std::size_t kLongestOffset = 20;

// Keeps its end.
std::string bounded_path(std::string_view path) {
  return std::string(path.substr(path.size() - std::min(kLongestPath, path.size())));
}

// The last `wanted` that is outside all of these brackets, as "()<>".
std::size_t last_outside(std::string_view text, char wanted, std::string_view brackets) {
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (const auto bracket = brackets.find(text[i]); bracket != kNowhere)
      depth += bracket % 2 == 1 ? 1 : -1;
    if (text[i] == wanted && depth == 0) return i;
  }
  return kNowhere;
}

// The '(' that matches the ')' at the end of the text.
std::size_t opening_of_last_group(std::string_view text) {
  return text.ends_with(')') ? last_outside(text, '(', "()") : kNowhere;
}

std::string bare_function(std::string_view name) {
  name = trim(name);
  if (name.ends_with(") const")) name.remove_suffix(6);
  name = name.substr(0, opening_of_last_group(name));
  // Only templates are printed with a return type.
  if (!consume(name, "void ") && name.ends_with('>'))
    name.remove_prefix(last_outside(name, ' ', "<>()[]") + 1);
  return std::string(name.substr(0, kLongestName));
}

// "a.cu:6:scale(float*)", or only a function.
Site source_then_function(std::string_view text) {
  for (auto colon = text.find(':'); colon != kNowhere; colon = text.find(':', colon + 1)) {
    const std::size_t end = colon + 1 + leading_digits(text.substr(colon + 1)).size();
    if (end > colon + 1 && end < text.size() && text[end] == ':') {
      return {.function = bare_function(text.substr(end + 1)),
              .source = bounded_path(text.substr(0, end))};
    }
  }
  return {.function = bare_function(text)};
}

// "scale(float *) in a.cu:6", or either of the older orders.
Site function_and_source(std::string_view text) {
  const auto in = text.rfind(" in ");
  if (in == kNowhere || !is_digit(text.back())) return source_then_function(text);
  return {.function = bare_function(text.substr(0, in)),
          .source = bounded_path(text.substr(in + 4))};
}

bool names_a_module(std::string_view text) {
  return starts_with_any(text, {"/", "./"}) || contains_any(text, {".so", ".dll", ".exe"});
}

// "0x70 in a.cu:6:scale(float*)" up to CUDA 12.2, "scale(float *)+0x70 in a.cu:6" since.
Site parse_device_location(std::string_view text) {
  text = trim(text);
  if (text.starts_with("0x")) {
    Site location = source_then_function(after(text, " in "));
    location.offset = before(text, " ").substr(0, kLongestOffset);
    return location;
  }
  auto plus = text.rfind('+');
  if (plus != kNowhere && !text.substr(plus).starts_with("+0x")) plus = text.rfind("+0x");
  if (plus == kNowhere) return function_and_source(text);
  const std::string_view rest = text.substr(plus + 1);
  return {.function = bare_function(text.substr(0, plus)),
          .source = bounded_path(after(rest, " in ")),
          .offset = std::string(before(rest, " ").substr(0, kLongestOffset))};
}

// What follows "Device Frame:" and "Host Frame:", in the layouts of both tools.
Site parse_device_frame(std::string_view text) {
  text = trim(text);
  const auto group = opening_of_last_group(text);
  if (group != kNowhere && contains(text.substr(group), " : 0x")) {  // "f (kernel : 0x3d0)"
    return source_then_function(text.substr(0, group));
  }
  return parse_device_location(before(text, " [0x"));
}

Site parse_host_frame(std::string_view text) {
  const auto bracket = text.find("[0x");
  if (bracket == kNowhere) return function_and_source(trim(text));
  const std::string_view head = trim(text.substr(0, bracket));
  const std::string_view tail = text.substr(bracket + 1);
  const auto group = opening_of_last_group(head);
  Site frame;
  if (group != kNowhere && contains(head.substr(group), " + 0x")) {  // "./app (main + 0xf3)"
    frame.function = bare_function(before(head.substr(group + 1), " + 0x"));
    frame.module = bounded_path(trim(head.substr(0, group)));
  } else {
    frame = function_and_source(head);
    if (frame.source.empty() && names_a_module(head)) frame = {.module = bounded_path(head)};
  }
  if (contains(tail, "] in ")) frame.module = bounded_path(trim(after(tail, "] in ")));
  frame.offset = before(tail, "]").substr(0, kLongestOffset);
  return frame;
}

// cudaMalloc, cuLaunchKernel.
bool is_api_name(std::string_view name) {
  if (!consume(name, "cuda") && !consume(name, "cu")) return false;
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
}

// The driver, the runtime and the tool itself, which stand above every caller.
bool is_cuda_itself(const Site& frame) {
  const std::string_view module = file_name(frame.module);
  if (starts_with_any(module, {"libcuda.", "libcudart", "libsanitizer-", "nvcuda", "cudart",
                               "sanitizer-", "libcuda-", "libnvidia-"}))
    return true;
  if (module.starts_with("libcufile")) return false;  // its functions are named like the driver's
  const std::string_view function = frame.function;
  return (is_api_name(function) &&
          (frame.source.empty() || contains(frame.source, "cuda_runtime"))) ||
         starts_with_any(function, {"libcudart_static", "__cudart", "cudart::", "__device_stub"});
}

// Helpers that the compiler and the tool put on the device's stack.
bool is_internal(std::string_view function) {
  return function.empty() ||
         starts_with_any(function, {"__cuda_", "NVIDIA Internal", "NVIDIA internal"});
}

}  // namespace

// Not the C++ runtime's demangler, whose output can grow exponentially with its input.
std::string readable_name(std::string_view function) {
  std::string_view rest = function;
  if (!consume(rest, "_Z")) return std::string(function);
  const bool nested = consume(rest, "N");
  if (!consume(rest, "K")) consume(rest, "L");
  const auto identifier = [&rest]() -> std::string_view {
    const std::string_view digits = leading_digits(rest);
    const std::size_t length = parse_number<std::size_t>(digits).value_or(0);
    if (length == 0 || length > rest.size() - digits.size()) return {};
    const std::string_view word = rest.substr(digits.size(), length);
    rest.remove_prefix(digits.size() + length);
    return word;
  };
  std::string name(identifier());
  if (name.empty()) return std::string(function);
  while (nested) {
    const std::string_view part = identifier();
    if (part.empty()) break;
    name.append("::").append(part);
  }
  if (consume(rest, "I")) name.append("<").append(identifier()).append("...>");
  return name;
}

std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of("/\\") + 1);
}

Record::Record(const ToolMessage& title, std::uint64_t first_line)
    : kind(title.kind),
      what(title.text.substr(0, kLongestTitle)),
      line(first_line),
      amount(title.count),
      site(title.location.empty() ? Site() : parse_device_location(title.location)) {}

bool Record::conflicts_with(const ToolMessage& detail) const {
  if (detail.type == Type::backtrace) return count > 1 && !frame_.empty();
  if (detail.type != Type::location || site.empty()) return false;
  return count > 1 && site != parse_device_location(detail.text);
}

void Record::add(const ToolMessage& detail) {
  switch (detail.type) {
    case Type::location:
    case Type::hazard_access:
    case Type::other_access:
      amount += detail.count;
      add_other(parse_device_location(detail.text));
      break;
    case Type::device_frame:
      if (Site frame = parse_device_frame(detail.text); !is_internal(frame.function)) {
        outermost = std::move(frame);
        if (is_internal(site.function)) site = outermost;
      }
      break;
    case Type::host_frame:
      add_host_frame(detail.text);
      break;
    case Type::module:
      if (!caller_known_) frame_.module = bounded_path(trim(detail.text));
      if (!outer_frames.empty() && outer_frames.back().module.empty())
        outer_frames.back().module = bounded_path(trim(detail.text));
      break;
    default:
      in_backtrace_ = true;
  }
}

void Record::add_other(Site other) {
  if (site.empty()) {
    site = std::move(other);
  } else if (!contains(others, other)) {
    // A new function displaces a mere further offset, as it may be the one that is the user's.
    if (others.size() == kMostOthers && other.function != site.function) others.pop_back();
    if (others.size() < kMostOthers) others.push_back(std::move(other));
  }
}

// A frame is judged when the next one comes, as its module may follow on a line of its own.
void Record::add_host_frame(std::string_view text) {
  in_backtrace_ = true;
  caller_known_ = caller_known_ || !caller().empty();
  if (!caller_known_) {
    frame_ = parse_host_frame(text);
  } else if (kind == Kind::api_error && outer_frames.size() < kMostOuterFrames) {
    outer_frames.push_back(parse_host_frame(text));
  }
}

const Site& Record::caller() const {
  static const Site nobody;
  return caller_known_ || frame_.empty() || !is_cuda_itself(frame_) ? frame_ : nobody;
}

}  // namespace assay::triage
