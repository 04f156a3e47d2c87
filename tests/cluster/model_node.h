#pragma once

#include <filesystem>

#include "tests/common/bench.h"
#include "tests/common/fake_nvml.h"
#include "tests/common/fake_sysfs.h"

namespace assay::test {

// An install whose assay_bench has modelled GPUs, on the buses 0000:00:00.0 to 0000:07:00.0.
class ModelNode : public BenchTest {
 protected:
  ModelNode() {
    std::filesystem::create_directory(install.path("bin"));
    std::filesystem::create_symlink(build_path("bin/assay"), assay);
    std::filesystem::create_symlink(build_path("tests/faulty_bench"),
                                    install.path("bin/assay_bench"));
    variables.insert({{"MODEL_MARKER", "/"},
                      {"ASSAY_BIN", install.path("bin")},
                      {"ASSAY_SYSTEM_ROOT", sysfs.root()}});
  }

  // Replaces assay_bench by a shell script, in which $model is the real one.
  void wrap_bench(const std::string& script) const {
    std::filesystem::remove(install.path("bin/assay_bench"));
    std::filesystem::permissions(
        install.write("bin/assay_bench", "#!/bin/sh\nmodel=" + build_path("tests/faulty_bench") +
                                             "\n" + script + "\n"),
        std::filesystem::perms::owner_all);
  }

  std::vector<std::string> results_in(const std::string& folder) const {
    std::vector<std::string> files;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(scratch.path(folder), absent)) {
      if (entry.path().extension() == ".json") files.push_back(entry.path());
    }
    return files;
  }

  Scratch install;
  FakeSysfs sysfs;
  std::string assay = install.path("bin/assay");
};

}  // namespace assay::test
