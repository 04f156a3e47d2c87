#include "support/comm/mpi_library.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <set>

#include <dlfcn.h>
#ifdef ASSAY_ASAN
#include <sanitizer/lsan_interface.h>
#endif

#include "support/comm/launcher.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {

// No other thread calls MPI. Declaring that there are any makes Open MPI take locks, which OSU's
// figures do not include.
MpiLibrary::MpiLibrary() {
#ifdef ASSAY_ASAN
  const __lsan::ScopedDisabler not_ours;  // Open MPI's start-up leaks, in plug-ins that it unloads
#endif
  // In a Slurm step Open MPI aborts without PMIx, though a lone task needs none.
  constexpr const char* kStep = "SLURM_STEP_ID";
  const char* step =
      launcher_tasks() == 1 && launched_without_pmix() ? std::getenv(kStep) : nullptr;
  const std::string hidden = step == nullptr ? "" : step;
  if (!hidden.empty()) unsetenv(kStep);
  // Without a launcher Open MPI 4 starts a daemon, which needs a PATH and is of no use here.
  constexpr const char* kNoDaemon = "OMPI_MCA_ess_singleton_isolated";
  const bool alone = launcher_tasks() == 1 && std::getenv(kNoDaemon) == nullptr;
  if (alone) setenv(kNoDaemon, "1", 1);
  check_mpi(MPI_Init(nullptr, nullptr), "MPI_Init");
  if (alone) unsetenv(kNoDaemon);
  if (!hidden.empty()) setenv(kStep, hidden.c_str(), 1);
}

MpiLibrary::~MpiLibrary() {
#ifdef ASSAY_ASAN
  __lsan_do_leak_check();  // now, while a suppression can still name the library that leaked
#endif
  MPI_Finalize();
}

std::unique_ptr<Communicator> MpiLibrary::world() const {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &copy), "MPI_Comm_dup");
  return std::make_unique<Communicator>(copy);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::ranges::replace(text, '\t', ' ');  // MPICH has one before its number
  const std::string_view all = text.data();
  return std::string(trim(all.substr(0, all.find_first_of(",\n"))));
}

// Open MPI unloads the plug-ins that it did not select. Those built into it cannot be seen.
std::string mpi_transport() {
  std::set<std::string> components;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::string file = line.substr(line.rfind('/') + 1);
    if (starts_with_any(file, {"mca_pml_", "mca_btl_", "mca_mtl_"}))
      components.emplace(before(after(file, "mca_"), "."));
  }
  return join({components.begin(), components.end()}, ", ");
}

// Looked up at run time, because the library that is loaded may not be the one built against.
bool mpi_is_gpu_aware(std::string_view vendor) {
  // MPICH 3.4 and Cray's MPI have Open MPI's query too, but it can abort there.
  if (void* symbol = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support")) {
    constexpr int kCuda = 0;  // MPIX_GPU_SUPPORT_CUDA
    constexpr int kHip = 2;   // MPIX_GPU_SUPPORT_HIP, which is an error to older versions
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF})
      MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int supported = 0;
    const int status =
        reinterpret_cast<int (*)(int, int*)>(symbol)(vendor == "cuda" ? kCuda : kHip, &supported);
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF})
      MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    return status == MPI_SUCCESS && supported != 0;
  }
  const std::string name = "MPIX_Query_" + std::string(vendor) + "_support";
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name.c_str()));
  return query != nullptr && query() == 1;
}

}  // namespace assay
