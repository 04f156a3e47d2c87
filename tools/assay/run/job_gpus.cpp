// Slurm numbers a node's GPUs by their device files, and CUDA by their speed or their PCI address.
// The two agree only by chance, so a job's GPUs are looked up in the driver's list.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "support/core/host_name.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "tools/assay/run/run.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

struct DriverGpu {
  std::string device_file;  // "nvidia3"
  std::string name;         // for CUDA_VISIBLE_DEVICES
};

// In PCI order.
std::vector<DriverGpu> driver_gpus() {
  const fs::path root = variable_or("ASSAY_SYSTEM_ROOT", "/");
  std::error_code no_driver;
  std::vector<fs::path> folders(fs::directory_iterator(root / "proc/driver/nvidia/gpus", no_driver),
                                {});
  std::ranges::sort(folders);
  std::vector<DriverGpu> gpus;
  for (const fs::path& folder : folders) {
    Attributes facts;
    std::ifstream information(folder / "information");
    for (std::string line; std::getline(information, line);)
      facts[std::string(before(line, ":"))] = trim(after(line, ":"));
    // The UUID reads as question marks until something has opened the GPU.
    const std::string uuid = fact_or(facts, "GPU UUID", "?");
    gpus.push_back({"nvidia" + fact_or(facts, "Device Minor"),
                    uuid.find('?') == std::string::npos ? uuid : std::to_string(gpus.size())});
  }
  return gpus;
}

// The settings on each line of gres.conf that applies to this node, in lower case.
std::vector<Attributes> gres_lines(const std::string& node, const fs::path& name = "gres.conf",
                                   int depth = 0) {
  constexpr int kDeepestInclude = 8;
  std::ifstream file(fs::path(variable_or("SLURM_CONF", "/etc/slurm/slurm.conf")).parent_path() /
                     name);
  std::vector<Attributes> lines;
  for (std::string line, next; std::getline(file, next);) {
    line += trim(std::string_view(next).substr(0, next.find('#')));
    std::erase(line, '"');
    if (line.ends_with('\\')) {
      line.pop_back();
      continue;
    }
    if (lower_case(line).starts_with("include ") && depth < kDeepestInclude)
      std::ranges::move(gres_lines(node, trim(after(line, " ")), depth + 1),
                        std::back_inserter(lines));
    Attributes settings;
    std::istringstream words(lower_case(std::exchange(line, {})));
    for (std::string word; words >> word;)
      settings[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    if (!settings.contains("nodename") ||
        std::ranges::count(expand_host_list(settings["nodename"]), lower_case(node)) > 0) {
      lines.push_back(std::move(settings));
    }
  }
  return lines;
}

// The device file for each of Slurm's numbers. AutoDetect=nvml puts them in PCI order.
std::vector<std::string> slurm_order(const std::vector<DriverGpu>& gpus, const std::string& node) {
  std::string detection;
  std::vector<std::string> files;
  for (const Attributes& line : gres_lines(node)) {
    if (detection.empty() || line.contains("nodename"))
      detection = fact_or(line, "autodetect", detection);
    if (fact_or(line, "name") != "gpu" || !line.contains("file")) continue;
    const std::string list = replace_all(line.at("file"), "/dev/", "");
    std::ranges::move(expand_host_list(list), std::back_inserter(files));
  }
  if (detection != "nvml" && !files.empty()) return files;
  files.clear();
  for (const DriverGpu& gpu : gpus)
    files.push_back(detection == "nvml" ? gpu.device_file : fmt::format("nvidia{}", files.size()));
  return files;
}

}  // namespace

std::vector<std::string> job_gpus() {
  const std::string list = variable_or("CUDA_VISIBLE_DEVICES", variable_or("SLURM_JOB_GPUS", ""));
  if (list.empty()) return {};
  const auto numbers = split(list, ',');
  return {numbers.begin(), numbers.end()};
}

std::vector<std::string> node_gpus(const std::string& node) {
  std::vector<std::string> numbers = slurm_order(driver_gpus(), node);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  return numbers;
}

std::string make_visible(const std::vector<std::string>& gpus, const std::string& node) {
  if (gpus.empty()) return {};
  const std::vector<DriverGpu> known = driver_gpus();
  const std::vector<std::string> files = slurm_order(known, node);
  std::vector<std::string> names = gpus;
  for (std::string& name : names) {
    const auto number = parse_number<std::size_t>(name);
    if (!number || known.empty()) continue;  // a UUID or a MIG slice, or another vendor's GPU
    const std::string file = *number < files.size() ? files[*number] : "nvidia" + name;
    const auto gpu = std::ranges::find(known, file, &DriverGpu::device_file);
    if (gpu == known.end())
      return fmt::format("the job has /dev/{}, but the driver lists no such GPU", file);
    name = gpu->name;
  }
  setenv("CUDA_VISIBLE_DEVICES", join(names, ",").c_str(), 1);
  setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
  setenv("ROCR_VISIBLE_DEVICES", join(gpus, ",").c_str(), 0);
  return {};
}

}  // namespace assay
