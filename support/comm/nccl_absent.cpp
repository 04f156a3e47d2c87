#include "support/comm/nccl.h"
#include "support/core/errors.h"

namespace assay {

std::string nccl_version() { return {}; }

bool nccl_is_at_least(int /*minor*/) { return false; }

std::unique_ptr<Nccl> connect_nccl(const Communicator& /*communicator*/, Gpu& /*gpu*/) {
  throw Unavailable("this build has no NCCL");
}

}  // namespace assay
