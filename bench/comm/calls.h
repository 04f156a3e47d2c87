#pragma once

#include <vector>

#include "support/core/collectives/exchange.h"
#include "support/harness/catalogue.h"
#include "support/harness/workload.h"

// What the NCCL and the MPI collectives share.
namespace assay {

struct CallRange {
  Axis where;
  std::vector<DataType> types;
  std::vector<DataType> usual_types;
  SizeRange sizes;
};

// Every call of the collective over its types, reductions, places, roots and sizes.
FamilySpec collective_family(const Catalogue& catalogue, const Collective& collective,
                             const CallRange& range);

// The call that a case of that family makes.
Call call_of(const Collective& collective, const CaseName& name);

// No rate where nothing moves, and no bus where there is one rank.
Amount amount_of(const Call& call, const Exchange& exchange, int ranks);

struct Regions {
  Region sent;
  Region received;
};
Regions regions_in(Device& device, const std::vector<void*>& buffers, const Call& call,
                   const Exchange& exchange);

}  // namespace assay
