#pragma once

// Marks a function that a .cu file defines. A build without a GPU toolkit still links, and never
// calls it: there is no Gpu to pass.
#ifdef ASSAY_NO_GPU
#define ASSAY_ON_GPU [[gnu::weak]]
#else
#define ASSAY_ON_GPU
#endif

namespace assay {

class Gpu;

}  // namespace assay
