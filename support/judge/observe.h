#pragma once

#include "support/judge/run_view.h"

namespace assay {

class Latest;
class Ranges;

// Enters a run's rows, failures and skipped cases in its table. With `ranges`, each observation
// gets its limit. With `latest`, what a later launch has measured again is left out.
void observe(RunView& run, Ranges* ranges = nullptr, Latest* latest = nullptr);

// What a row's data crossed. Its description is that of the whole job, and knows no NVLink domain.
Component component_of(const Row& row, const RunView& run);

}  // namespace assay
