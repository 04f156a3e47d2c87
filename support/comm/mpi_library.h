#pragma once

#include <string>

#include "support/comm/communicator.h"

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

}  // namespace assay
