#include "tests/common/fake_nvml.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <dlfcn.h>

namespace assay::test {
namespace {

// Pairs of a key and its value, in NVML's own units. Link N's value is under "KEY.N" if that is
// set.
constexpr const char* kSoundH100 = R"(
  handle 0  driver 580.65.06  serial 1650000000001  part_number 692-2G520-0200-000
  vbios 96.00.99.00.01  module_id 3  pci_id 0x233010de  mig_mode 0  processes 1
  sm_clock_mhz 1980  max_sm_clock_mhz 1980  memory_clock_mhz 2619  max_memory_clock_mhz 2619
  temperature_c 43  memory_temperature_c 51  throttle_bits 0
  watts 300  power_limit_mw 700000  default_power_limit_mw 700000
  pcie_generation 5  max_pcie_generation 5  gpu_pcie_generation 5  pcie_width 16  max_pcie_width 16
  pcie_replays 0  ecc_mode 1  ecc_corrected 0  ecc_uncorrected 0
  lifetime_ecc_corrected 0  lifetime_ecc_uncorrected 0
  remapped_rows_corrected 0  remapped_rows_uncorrected 0  remap_pending 0  remap_failed 0
  sram_threshold_exceeded 0  repair_pending 0  memory_unrepairable 0  recovery_action 0  xids none
  nvlinks 18  nvlink_state 1  nvlink_MBps 26562  nvlink_remote_type 2
  nvlink_replays 0  nvlink_recoveries 0  nvlink_crc_errors 0
  fabric_state 3  fabric_error 0  fabric_health_mask 0  cluster_uuid_byte 0  clique 0)";

}  // namespace

FakeNvml::FakeNvml() : file_(scratch_.path("nvml.txt")) {
  std::istringstream pairs(kSoundH100);
  for (std::string key, value; pairs >> key >> value;) set(key, value);
}

void FakeNvml::set(const std::string& key, const std::string& value, const Where& where) const {
  std::string word = value;
  std::ranges::replace(word, ' ', '~');
  std::ofstream(file_, std::ios::app)
      << where.bus_id + " " + key + " " + word + " " + where.once_exists + "\n";
}

Variables FakeNvml::variables() const {
  std::string path = build_path("tests/fake-nvml");
  if (const char* others = std::getenv("LD_LIBRARY_PATH")) path += std::string(":") + others;
  return {{"LD_LIBRARY_PATH", path}, {"FAKE_NVML", file_}};
}

// Once a library is loaded, dlopen finds it by its soname.
std::unique_ptr<Nvml> FakeNvml::open(const std::string& bus_id) const {
  if (dlopen(build_path("tests/fake-nvml/libnvidia-ml.so.1").c_str(), RTLD_NOW) == nullptr)
    throw std::runtime_error(dlerror());
  setenv("FAKE_NVML", file_.c_str(), 1);
  return Nvml::open(bus_id);
}

}  // namespace assay::test
