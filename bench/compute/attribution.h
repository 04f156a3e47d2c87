#pragma once

#include "support/core/numeric/data_type.h"
#include "support/core/results/mismatch.h"
#include "support/device/gpu.h"

namespace assay {

// Says who is to blame for a wrong cuBLAS product of that input type. It runs our own kernel on the
// same unit: if that is right, the library is as likely as the card.
Mismatch attribute_product(Gpu& gpu, DataType type, Mismatch mismatch, bool brief);

}  // namespace assay
