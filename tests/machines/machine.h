#pragma once

#include <nlohmann/json.hpp>

#include "tests/common/fake_nvml.h"
#include "tests/common/fake_sysfs.h"

// Builds the stand-ins for a machine from its file in this folder. README.md has the format.
namespace assay::test {

class Machine {
 public:
  explicit Machine(const nlohmann::json& description);

  // The `nvml`, `files` and `rates` of a fault. With `during`, they appear once a case runs.
  void change(const nlohmann::json& fault);

  // With each {gpu2}, {slot2}, {uplink2} and {mlx5_2} replaced by that device's folder, and each
  // {bus2} by its GPU's address.
  std::string expanded(std::string text) const;

  Variables variables() const;
  int ranks() const { return static_cast<int>(own_gpus_.size()); }

 private:
  std::string add_device(const std::string& parent, const nlohmann::json& link, const char* type);
  void add_gpu(int number, const std::string& parent);
  void add_ports(const nlohmann::json& ports, const std::vector<std::string>& switches);
  void link(const std::string& name, const std::string& target) const;

  nlohmann::json description_;
  FakeNvml nvml_;
  FakeSysfs root_;
  FakeSysfs during_;
  std::map<std::string, std::string> places_;
  std::vector<std::string> own_gpus_;
  int buses_ = 0;
};

}  // namespace assay::test
