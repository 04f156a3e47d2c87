#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "support/comm/launcher.h"
#include "support/core/text.h"
#include "support/device/health.h"
#include "support/harness/startup/placement.h"

namespace assay {
namespace {

// The real job is not known yet, so this asks the catalogue of a model: two ranks with everything.
bool may_communicate_from(const Gpu& gpu, const Suite& suite, Options options) {
  if (!options.memory.empty()) return options.memory != "host";
  const MemorySize memory{gpu.info().memory_bytes, gpu.info().memory_bytes};
  const Job model{.ranks = 2,
                  .hosts = {"a", "a"},
                  .machines = {"a", "a"},
                  .machine_cores = {2, 2},
                  .vendor = std::string(gpu.where()),
                  .gpu_memory = memory,
                  .host_memory = memory};
  options.selection.groups.clear();
  options.selection.roots = {};
  try {
    Catalogue catalogue(options, model);
    for (const Family family : suite.families) family(catalogue);
    return std::ranges::any_of(catalogue.take(), [](const Case& entry) {
      return entry.traits.among_ranks && entry.traits.uses_gpu;
    });
  } catch (const UsageError&) {
    return options.selection.filter.find("/host") == std::string::npos;  // it may name more ranks
  }
}

bool user_hides_all_gpus() {
  return std::ranges::any_of(
      std::array{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"},
      [](const char* name) {
        const char* list = std::getenv(name);
        return list != nullptr && (*list == '\0' || *list == '-');
      });
}

// A node with GPUs must not pass on its host cases. Hiding them is the user's choice, but that does
// not explain a missing driver.
std::string fault_behind(const std::string& absence) {
  if (user_hides_all_gpus() && absence.find("driver") == std::string::npos) return {};
  for (const Health& health : read_health(nullptr, true)) {
    const auto gpus = health.before.find("gpus_on_bus");
    if (gpus == health.before.end() || gpus->second == 0) continue;
    return fmt::format(
        "the PCI bus has {}, but {}. To test only the host, add --benchmark_filter=/host",
        counted(static_cast<std::size_t>(gpus->second), "GPU"), absence);
  }
  return {};
}

}  // namespace

GpuChoice choose_gpu(const Suite& suite, const Options& options, int local_rank) {
  GpuChoice choice{local_rank};
  try {
    choice.gpu = suite.find_gpu(options.device, local_rank);
  } catch (const Unavailable& absence) {
    choice.absence = absence.what();
    if (options.memory.empty()) choice.fault = fault_behind(choice.absence);
  } catch (const GpuFault& fault) {
    choice.absence = choice.fault = fault.what();
  }
  choice.cpus.emplace(choice.gpu && options.bind ? choice.gpu->info().bus_id : "");
  return choice;
}

std::optional<GpuChoice> choose_gpu_before_mpi(const Suite& suite, const Options& options) {
  const std::optional<int> local_rank = launcher_local_rank();
  if (!local_rank) return std::nullopt;
  std::optional<GpuChoice> choice;
  try {
    choice = choose_gpu(suite, options, *local_rank);
    if (choice->gpu && launcher_tasks() > 1 && !options.list &&
        may_communicate_from(*choice->gpu, suite, options)) {
      choice->gpu->activate();
    }
    return choice;
  } catch (const std::exception&) {
    if (choice) choice->cpus->undo();
    return std::nullopt;
  }
}

int ranks_for_gpus(const Suite& suite, const Options& options) {
  const int asked = options.gpus.value();
  const bool all = asked == Options::kAllGpus || asked == Options::kAnyGpus;
  if (options.list && !all) return asked;
  const std::string wanted = all ? "all GPUs" : counted(static_cast<std::size_t>(asked), "GPU");
  int visible = 0;
  try {
    visible = suite.find_gpu(options.device, 0)->info().visible;
  } catch (const Unavailable& absence) {
    if (asked == Options::kAnyGpus) return 1;
    throw Unavailable(fmt::format("asked for {}, but {}", wanted, absence.what()));
  } catch (const GpuFault&) {
    if (asked == Options::kAnyGpus) return 1;  // that rank reads the node's health, and says why
    throw;
  }
  const int first = options.device.value_or(0);
  if (all) return visible - first;
  if (first + asked <= visible || options.share_gpu) return asked;
  throw Unavailable(fmt::format(
      "asked for {}{}, but this process sees {}: check nvidia-smi and CUDA_VISIBLE_DEVICES, or add "
      "--share_gpu to test correctness only",
      wanted, first == 0 ? "" : fmt::format(" from GPU {} on", first), visible));
}

}  // namespace assay
