#include "tests/common/fake_sysfs.h"

namespace assay::test {

void FakeSysfs::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories((scratch_.folder() / name).parent_path());
  scratch_.write(name, content + "\n");
}

void FakeSysfs::add_pci_device(const std::string& bus_id, const std::string& driver,
                               const std::string& vendor, const std::string& type) const {
  const std::string device = "sys/bus/pci/devices/" + bus_id;
  write(device + "/vendor", vendor);
  write(device + "/class", type);
  write(device + "/config", "\xde\x10\x30\x23" + std::string(60, '\0'));
  if (!driver.empty())
    std::filesystem::create_symlink("../../drivers/" + driver, scratch_.path(device + "/driver"));
}

void FakeSysfs::add_port(const std::string& adapter, const std::string& state,
                         const std::string& rate) const {
  const std::string folder = "sys/class/infiniband/" + adapter;
  write(folder + "/ports/1/state", state);
  write(folder + "/ports/1/rate", rate);
  write(folder + "/ports/1/link_layer", "InfiniBand");
  write(folder + "/ports/1/counters/link_downed", "0");
  write(folder + "/device/current_link_width", "16");
  write(folder + "/device/max_link_width", "16");
}

}  // namespace assay::test
