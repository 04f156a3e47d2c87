#include "support/harness/startup/gpu_choice.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/comm/launcher.h"
#include "support/core/text.h"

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

}  // namespace

GpuChoice choose_gpu(const Suite& suite, const Options& options, int local_rank) {
  GpuChoice choice{local_rank};
  try {
    choice.gpu = suite.find_gpu(options.device, local_rank);
  } catch (const Unavailable& absence) {
    choice.absence = absence.what();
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
  const bool all = asked == Options::kAllGpus;
  if (options.list && !all) return asked;
  const std::string wanted = all ? "all GPUs" : counted(static_cast<std::size_t>(asked), "GPU");
  int visible = 0;
  try {
    visible = suite.find_gpu(options.device, 0)->info().visible;
  } catch (const Unavailable& absence) {
    throw Unavailable(fmt::format("asked for {}, but {}", wanted, absence.what()));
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
