#pragma once

#include <memory>
#include <string>

#include "support/device/nvml.h"
#include "tests/common/process.h"

namespace assay::test {

// Steers the stand-in libnvidia-ml.so.1. At first every bus id is a sound H100 on an NVSwitch.
//
//   FakeNvml nvml;
//   nvml.set("ecc_uncorrected", "1", {.once_exists = marker});
//   nvml.set("serial", FakeNvml::kUnsupported, {.bus_id = "0000:18:00.0"});
//   Monitor monitor(nvml.open(), 1);  // or, for a child process: run(command, nvml.variables())
//
// The keys are those of kSoundH100 in fake_nvml.cpp, and a few more in fake_nvml_library.cpp.
class FakeNvml {
 public:
  static constexpr const char* kUnsupported = "!3";  // "!N" makes the call fail with status N

  struct Where {
    std::string bus_id = "*";
    std::string once_exists = "/";  // the value applies only while this file exists
  };

  FakeNvml();

  // Takes effect at once, in child processes too. The last value that applies wins.
  void set(const std::string& key, const std::string& value, const Where& where) const;
  void set(const std::string& key, const std::string& value) const { set(key, value, {}); }

  Variables variables() const;
  std::unique_ptr<Nvml> open(const std::string& bus_id = "0000:18:00.0") const;

 private:
  Scratch scratch_;
  std::string file_;
};

}  // namespace assay::test
