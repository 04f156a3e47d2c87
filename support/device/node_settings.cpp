#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "support/device/node_health.h"

namespace assay {
namespace {

using Setting = std::optional<double>;

// Whether ACS sends traffic between the devices below a bridge up to the CPU. Only root may read
// the extended capabilities, which are a list in the configuration space.
std::optional<bool> redirects_peers(const sysfs::Path& bridge) {
  constexpr std::size_t kFirstExtended = 0x100;
  constexpr unsigned kAcs = 0x000d;
  constexpr unsigned kRedirects = 0x000c;  // of requests and of completions
  const std::string config = sysfs::first_bytes(bridge / "config", sysfs::kPageBytes);
  if (config.size() <= kFirstExtended) return std::nullopt;
  std::size_t at = kFirstExtended;
  // A damaged list may be a ring.
  for (int left = 256; left > 0 && at >= kFirstExtended && at + 8 <= config.size(); --left) {
    std::array<std::uint16_t, 4> words{};  // the id, the next entry, the abilities and the controls
    std::memcpy(words.data(), &config[at], sizeof words);
    if (words[0] == kAcs) return (words[3] & kRedirects) != 0;
    at = words[1] >> 4U;
  }
  return false;
}

Setting count_acs_bridges(const std::set<sysfs::Path>& devices) {
  Setting count;
  for (const sysfs::Path& device : devices) {
    if (!sysfs::first_line(device / "class").starts_with("0x0604")) continue;
    if (const auto redirects = redirects_peers(device))
      count = count.value_or(0) + (*redirects ? 1 : 0);
  }
  return count;
}

Setting iommu_translates(const PciTree& tree) {
  if (tree.gpus.empty()) return std::nullopt;
  const std::string type = sysfs::first_line(tree.gpus.front().back() / "iommu_group/type");
  return type.empty() ? Setting() : type.starts_with("DMA");
}

// A NIC reaches GPU memory through a peer-memory module, or through dma-buf, which only NVIDIA's
// open kernel module has.
Setting has_peer_memory(const sysfs::Path& root) {
  const std::string driver = sysfs::first_line(root / "proc/driver/nvidia/version");
  if (driver.empty() || !sysfs::is_present(root / "sys/module")) return std::nullopt;
  bool found = driver.find("Open Kernel Module") != std::string::npos;
  for (const char* module : {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"})
    found |= sysfs::is_present(root / "sys/module" / module);
  return found;
}

}  // namespace

Metrics read_node_settings(const PciTree& tree, const std::set<sysfs::Path>& devices) {
  const sysfs::Path& root = tree.root;
  Metrics settings{{"virtual", tree.is_virtual ? 1 : 0}};
  const auto keep = [&](const char* key, Setting setting) {
    if (setting) settings[key] = *setting;
  };
  keep("acs_bridges", count_acs_bridges(devices));
  keep("iommu_translates", iommu_translates(tree));
  keep("peer_memory", has_peer_memory(root));
  constexpr unsigned kIpcLock = 14;  // the capability that lifts the limit, which root has
  const std::string capabilities = sysfs::line_after(root / "proc/self/status", "CapEff:");
  if ((std::strtoull(capabilities.c_str(), nullptr, 16) >> kIpcLock & 1U) == 0)
    keep("memlock_bytes", sysfs::number_in(root / "proc/self/limits", "Max locked memory"));
  std::error_code error;
  if (const auto shm = std::filesystem::space(root / "dev/shm", error); !error && shm.capacity > 0)
    keep("shm_bytes", shm.capacity);
  if (sysfs::is_present(root / "dev/nvidiactl"))
    keep("imex_channels", sysfs::entries_of(root / "dev/nvidia-caps-imex-channels").size());
  return settings;
}

}  // namespace assay
