#pragma once

#include "support/harness/catalogue.h"

// The families, in the order in which they run. To add one, write its function in a new file in
// memory/, compute/ or comm/, and name it here. The memory test is first, because the libraries
// that the others load keep some memory.
// clang-format off
#define ASSAY_FAMILIES(FAMILY) \
  FAMILY(add_memtest) \
  FAMILY(add_stream) \
  FAMILY(add_compute) \
  FAMILY(add_gemm) \
  FAMILY(add_copies) \
  FAMILY(add_links) \
  FAMILY(add_latencies) \
  FAMILY(add_rdma) \
  FAMILY(add_nccl) \
  FAMILY(add_overlap) \
  FAMILY(add_mpi_collectives) \
  FAMILY(add_mpi_point_to_point)
// clang-format on

namespace assay {

#define ASSAY_DECLARE_FAMILY(add) void add(Catalogue& catalogue);
ASSAY_FAMILIES(ASSAY_DECLARE_FAMILY)

inline std::vector<Family> all_families() {
#define ASSAY_LIST_FAMILY(add) add,
  return {ASSAY_FAMILIES(ASSAY_LIST_FAMILY)};
}

}  // namespace assay
