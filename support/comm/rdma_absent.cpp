#include "support/comm/rdma.h"
#include "support/core/errors.h"

namespace assay {

std::string why_no_rdma(const std::string& /*port*/) {
  return "this build has no RDMA: install libibverbs-dev, and build in a new folder";
}

std::unique_ptr<RdmaConnection> open_rdma(const std::string& port, const Attributes& /*settings*/,
                                          const RdmaBuffer& /*buffer*/,
                                          const RdmaMessage& /*message*/) {
  throw Unavailable(why_no_rdma(port));
}

}  // namespace assay
