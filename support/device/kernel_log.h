#pragma once

#include <set>

#include "support/core/results/result.h"
#include "support/device/sysfs.h"

namespace assay {

// An `event` for each kind of Xid, SXid and PCIe error of each device in dev/kmsg, since the device
// was last reset. PCIe errors count only on `pci_devices`. A line may name another user's process,
// so no text of it is kept. Empty if the log cannot be read.
std::optional<std::vector<Health>> read_kernel_events(const sysfs::Path& root,
                                                      const std::set<sysfs::Path>& pci_devices);

}  // namespace assay
