#pragma once

#include <vector>

#include "support/comm/communicator.h"
#include "support/core/collectives/exchange.h"

namespace assay {

// Why MPI's int counts cannot describe the call; empty if they can.
std::string why_too_large_for_mpi(const Call& call, int ranks);

// One MPI collective with its arguments worked out, ready to be called many times.
class MpiCall {
 public:
  // `from` and `to` are where the exchange's two sides start, in place too.
  MpiCall(const Call& call, const Communicator& communicator, void* from, void* to);

  void begin();  // a blocking call is also finished by this
  void finish();

 private:
  int call_blocking() const;

  Call call_;
  MPI_Comm comm_;
  MPI_Datatype type_;
  MPI_Op op_;
  int count_;
  void* from_;
  void* to_;
  std::vector<int> counts_;
  std::vector<int> offsets_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace assay
