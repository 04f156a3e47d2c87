#pragma once

#include <string>

#include "tests/common/scratch.h"

namespace assay::test {

// The files that describe a node, in a folder for ASSAY_SYSTEM_ROOT.
class FakeSysfs {
 public:
  std::string root() const { return scratch_.folder(); }
  void write(const std::string& name, const std::string& content) const;

  // `driver` may be empty. The defaults are an H100's.
  void add_pci_device(const std::string& bus_id, const std::string& driver = "nvidia",
                      const std::string& vendor = "0x10de",
                      const std::string& type = "0x030200") const;
  void add_port(const std::string& adapter, const std::string& state = "4: ACTIVE",
                const std::string& rate = "400 Gb/sec (4X NDR)") const;

 private:
  Scratch scratch_;
};

}  // namespace assay::test
