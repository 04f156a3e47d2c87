#include "support/device/peaks.h"

#include <array>
#include <fstream>

#include <nlohmann/json.hpp>

#include "support/core/files.h"

namespace assay {

double gemm_peak_tflops(std::string_view gpu_name, DataType type) {
  std::ifstream file(data_file("gemm_peaks.json"));
  if (!file) return 0;
  const auto table = nlohmann::json::parse(file);
  for (const auto& entry : table.at("gpus")) {
    for (const auto& name : entry.at("names")) {
      if (name.get<std::string>() == gpu_name) {
        return entry.at("dense_TFLOPS").value(std::string(name_of(type)), 0.0);
      }
    }
  }
  return 0;
}

double pcie_peak_gbps(const Metrics& limits) {
  // Gigabits a second in one lane: the transfer rate times the efficiency of its encoding.
  constexpr std::array kLaneRates{2.5 * 8 / 10,     5.0 * 8 / 10,     8.0 * 128 / 130,
                                  16.0 * 128 / 130, 32.0 * 128 / 130, 64.0 * 242 / 256};
  const auto generation = limits.find("max_pcie_generation");
  const auto width = limits.find("max_pcie_width");
  if (generation == limits.end() || width == limits.end()) return 0;
  const auto index = static_cast<std::size_t>(generation->second) - 1;
  return index < kLaneRates.size() ? kLaneRates.at(index) * width->second / 8 : 0;
}

}  // namespace assay
