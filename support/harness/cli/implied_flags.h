#pragma once

#include "support/core/results/case_name.h"
#include "support/core/results/result.h"

namespace assay {

// The flags, with their values, without which the catalogue may lack a case of that name.
Attributes flags_implied_by(const CaseName& name);

}  // namespace assay
