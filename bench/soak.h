#pragma once

#include <fmt/core.h>

#include "support/harness/catalogue.h"

namespace assay {

// Turns a family into one half of --soak: on the GPUs if the job has them, else on the hosts. With
// no filter and no --types, only `gpu_type` or `host_type` runs.
inline FamilySpec as_soak(const Catalogue& catalogue, FamilySpec family, DataType gpu_type,
                          DataType host_type) {
  const Selection& selection = catalogue.options().selection;
  family.name.family = "soak";
  family.traits.soak_seconds = selection.soak_seconds / 2;
  family.traits.presets = {Preset::standard, Preset::checkup};
  AxisValues seconds;
  if (selection.soak_seconds > 0)
    seconds.emplace_back(fmt::format("{}", selection.soak_seconds / 2));
  family.axes.emplace_back("seconds", seconds);
  family.adjust = [=, &catalogue, adjust = family.adjust](const CaseName& name,
                                                          CaseTraits& traits) {
    adjust(name, traits);
    traits.quick &= name.on_gpu() == catalogue.job().no_gpu.empty();
    traits.quick &= name.data_type() == (name.on_gpu() ? gpu_type : host_type) ||
                    !catalogue.options().selection.types.listed.empty();
  };
  return family;
}

}  // namespace assay
