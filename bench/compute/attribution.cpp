#include "bench/compute/attribution.h"

#include <fmt/core.h>

#include "kernels/compute/unit_run.h"
#include "support/core/errors.h"

namespace assay {

Mismatch attribute_product(Gpu& gpu, DataType type, Mismatch mismatch, bool brief) {
  constexpr int kLaunches = 16;
  for (const char* name : {"tensor", "fma"}) {
    const compute::Unit* unit = compute::find_unit(name, type);
    if (unit == nullptr) continue;
    try {
      compute::UnitRun run(gpu, *unit, 1, brief);
      for (int i = 0; i < kLaunches; ++i) run.launch();
      if (const auto own = run.check().mismatch) {
        mismatch.sm = own->sm;
        mismatch.text += "; our own kernel fails too: " + own->text;
      } else {
        mismatch.library = "cuBLAS";
        mismatch.text += fmt::format(
            "; our own {} kernel passes, so the library (cuBLAS) is as likely as the card",
            run.name());
      }
      break;
    } catch (const Unavailable&) {
      continue;  // older tensor cores lack some types
    }
  }
  return mismatch;
}

}  // namespace assay
