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
    return;
  }
  if (contains(others, other)) return;
  // A new function displaces a mere further offset, as it may be the one that is the user's.
  if (others.size() == kMostOthers && other.function != site.function) others.pop_back();
  if (others.size() < kMostOthers) others.push_back(std::move(other));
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
