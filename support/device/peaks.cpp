#include "support/device/peaks.h"

#include <algorithm>
#include <array>
#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/core/files.h"
#include "support/core/lists.h"
#include "support/core/scan.h"

namespace assay {
namespace {

// Operations of an SM in a cycle, with sums in f32 where the inputs are narrower floats.
struct SmRates {
  std::string_view architecture;
  std::string_view product;  // a word of the name; empty for all other products
  double fma_f64, fma_f32, fma_f16;
  double tensor_f64, tf32, f16, f8, i8;
};

// The architecture does not fix the rate: some products have slower tensor cores or f64. Where they
// are known to differ, a product that is not named here gets no figure rather than a wrong one.
// clang-format off
constexpr auto kSmRates = std::to_array<SmRates>({
    //                    FMA            tensor cores
    //                    f64  f32  f16  f64  tf32  f16   f8     i8
    {"70",     "",        64,  128, 256, 0,   0,    1024, 0,     0},
    {"75",     "T4",      0,   128, 256, 0,   0,    1024, 0,     2048},
    {"75",     "",        0,   128, 256, 0,   0,    0,    0,     0},
    {"80",     "",        64,  128, 512, 128, 1024, 2048, 0,     4096},
    {"86",     "A10",     0,   256, 0,   0,   512,  1024, 0,     2048},
    {"86",     "A40",     0,   256, 0,   0,   512,  1024, 0,     2048},
    {"86",     "GeForce", 0,   256, 0,   0,   256,  512,  0,     2048},
    {"86",     "",        0,   256, 0,   0,   0,    0,    0,     2048},
    {"89",     "L4",      4,   256, 0,   0,   512,  1024, 2048,  2048},
    {"89",     "L40S",    4,   256, 0,   0,   512,  1024, 2048,  2048},
    {"89",     "GeForce", 4,   256, 0,   0,   256,  512,  1024,  2048},
    {"89",     "",        4,   256, 0,   0,   0,    0,    0,     0},
    {"90",     "H20",     0,   256, 512, 0,   0,    0,    0,     0},
    {"90",     "H800",    0,   256, 512, 0,   2048, 4096, 8192,  8192},
    {"90",     "",        128, 256, 512, 256, 2048, 4096, 8192,  8192},
    {"100",    "",        128, 256, 0,   0,   4096, 8192, 16384, 16384},
    {"103",    "",        0,   256, 0,   0,   0,    0,    0,     0},
    {"120",    "6000",    4,   256, 0,   0,   512,  1024, 2048,  2048},
    {"120",    "",        4,   256, 0,   0,   0,    0,    0,     0},
    {"gfx90a", "",        128, 256, 0,   0,   0,    0,    0,     0},
    {"gfx942", "",        128, 256, 0,   0,   0,    0,    0,     0},
    {"gfx950", "",        128, 256, 0,   0,   0,    0,    0,     0},
});
// clang-format on

constexpr auto kSmsOfModels = std::to_array<std::pair<std::string_view, int>>({
    {"NVIDIA A100-SXM4-40GB", 108},
    {"NVIDIA A100-SXM4-80GB", 108},
    {"NVIDIA A100-PCIE-40GB", 108},
    {"NVIDIA A100 80GB PCIe", 108},
    {"NVIDIA L40S", 142},
    {"NVIDIA H100 PCIe", 114},
    {"NVIDIA H100 80GB HBM3", 132},
    {"NVIDIA H200", 132},
    {"NVIDIA GH200 120GB", 132},
    {"NVIDIA GH200 480GB", 132},
    {"NVIDIA B200", 148},
    {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 188},
});

SmRates rates_of(const GpuInfo& gpu) {
  std::string words = " " + gpu.name + " ";
  std::ranges::replace(words, '-', ' ');
  const auto* found = std::ranges::find_if(kSmRates, [&](const SmRates& rates) {
    return rates.architecture == gpu.architecture &&
           (rates.product.empty() || contains(words, fmt::format(" {} ", rates.product)));
  });
  return found == kSmRates.end() ? SmRates{} : *found;
}

}  // namespace

double operations_per_cycle(const GpuInfo& gpu, Pipe pipe, DataType type) {
  const SmRates rates = rates_of(gpu);
  const bool tensor = pipe == Pipe::tensor;
  switch (type) {  // clang-format off
    case DataType::f64:  return tensor ? rates.tensor_f64 : rates.fma_f64;
    case DataType::f32:  return tensor ? 0 : rates.fma_f32;
    case DataType::f16:  return tensor ? rates.f16 : rates.fma_f16;
    case DataType::bf16: return tensor && rates.tf32 > 0 ? rates.f16 : 0;  // they came together
    case DataType::tf32: return tensor ? rates.tf32 : 0;
    case DataType::f8:   return tensor ? rates.f8 : 0;
    case DataType::i8:   return tensor ? rates.i8 : 0;
    default:             return 0;
  }  // clang-format on
}

double peak_tflops(const GpuInfo& gpu, const Metrics& limits, Pipe pipe, DataType type) {
  // A GeForce card reports its nominal clock to CUDA, and runs above it.
  const double clock_mhz = std::max(gpu.clock_mhz, figure_or_zero(limits, "max_sm_clock_mhz"));
  return 1e-6 * clock_mhz * gpu.multiprocessors * operations_per_cycle(gpu, pipe, type);
}

double gemm_peak_tflops(const GpuInfo& gpu, const Metrics& limits, DataType type) {
  if (const double listed = gemm_peak_tflops(gpu.name, type); listed > 0) return listed;
  const double tensor = peak_tflops(gpu, limits, Pipe::tensor, type);
  const bool is_wide = type == DataType::f64 || type == DataType::f32;
  return tensor == 0 && is_wide ? peak_tflops(gpu, limits, Pipe::fma, type) : tensor;
}

int sms_of_model(std::string_view gpu_name) {
  for (const auto& [name, sms] : kSmsOfModels) {
    if (name == gpu_name) return sms;
  }
  return 0;
}

double gemm_peak_tflops(std::string_view gpu_name, DataType type) {
  std::ifstream file(data_file("gemm_peaks.json"));
  if (!file) return 0;
  const auto table = nlohmann::json::parse(file);
  for (const auto& entry : table.at("gpus")) {
    if (contains(entry.at("names").get<std::vector<std::string>>(), gpu_name))
      return entry.at("dense_TFLOPS").value(std::string(name_of(type)), 0.0);
  }
  return 0;
}

}  // namespace assay
