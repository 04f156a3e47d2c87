#pragma once

#include <optional>
#include <string>

#include "support/comm/communicator.h"
#include "support/core/numeric/data_type.h"

namespace assay {

// MPI from start to finish. Every Communicator must end before this does.
class MpiLibrary {
 public:
  MpiLibrary();
  ~MpiLibrary();
  MpiLibrary(const MpiLibrary&) = delete;
  MpiLibrary& operator=(const MpiLibrary&) = delete;

  std::unique_ptr<Communicator> world() const;
};

std::string mpi_version();
std::string mpi_transport();  // the components in use, where they can be seen

// Asks the library whether it takes pointers into this vendor's memory.
bool mpi_is_gpu_aware(std::string_view vendor);

// MPI has no narrow floats. They can be moved as integers, but not reduced.
bool mpi_reduces(DataType type, ReduceOp op);
MPI_Datatype mpi_type(DataType type);
MPI_Op mpi_op(ReduceOp op);

}  // namespace assay
