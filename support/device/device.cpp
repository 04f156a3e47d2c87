#include "support/device/device.h"

#include <fmt/core.h>
#ifdef ASSAY_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

#include "support/core/errors.h"
#include "support/core/units.h"

namespace assay {

SharedBuffer Device::allocate_shared(std::uint64_t /*bytes*/) {
  throw Unavailable("this device cannot share its memory with other processes");
}

Buffer Device::map_shared(const std::string& /*handle*/) {
  throw Unavailable("this device cannot map the memory of other processes");
}

void require_memory(const Device& device, std::uint64_t bytes) {
  const std::uint64_t free = device.free_bytes();
  if (bytes <= free) return;
  throw Unavailable(fmt::format("needs {} bytes ({}) of {} memory, and {} is free", bytes,
                                format_bytes(bytes), device.where(), format_bytes(free)));
}

#ifdef ASSAY_HAVE_NVTX
ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

}  // namespace assay
