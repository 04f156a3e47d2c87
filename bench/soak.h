#pragma once

#include <fmt/core.h>

#include "support/harness/catalogue.h"

namespace assay {

// Adds an ordinary fixture as one half of --soak: on the GPUs if the job has them, else on the
// hosts.
inline void add_soak(Catalogue& catalogue, std::string operation, CaseName name, CaseTraits listing,
                     MakeFixture make) {
  listing.soak_seconds = catalogue.options().selection.soak_seconds / 2;
  if (listing.soak_seconds == 0) return;
  listing.quick = listing.quick && listing.uses_gpu == catalogue.job().no_gpu.empty();
  name.family = "soak";
  name.operation = std::move(operation);
  catalogue.add(name.with("seconds", fmt::format("{}", listing.soak_seconds)), listing,
                std::move(make));
}

}  // namespace assay
