#include "support/device/device.h"

#ifdef ASSAY_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace assay {

#ifdef ASSAY_HAVE_NVTX
ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

}  // namespace assay
