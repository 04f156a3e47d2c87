#include "support/harness/startup/placement.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <set>

#include <fmt/core.h>
#include <omp.h>

#include "support/core/text.h"

namespace assay {
namespace {

Cpus common(const Cpus& a, const Cpus& b) {
  Cpus both;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
  return both;
}

// With OMP_PROC_BIND the main thread sits on one place, but the rank has them all.
Cpus openmp_places() {
  std::set<int> cpus;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    Cpus ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    cpus.insert(ids.begin(), ids.end());
  }
  return {cpus.begin(), cpus.end()};
}

std::vector<Cpus> cpus_of_all(const Communicator& node, const Cpus& own) {
  std::vector<Cpus> all;
  for (const std::string& bytes :
       node.gather_to_all({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(int)})) {
    std::memcpy(all.emplace_back(bytes.size() / sizeof(int)).data(), bytes.data(), bytes.size());
  }
  return all;
}

}  // namespace

Cpus cpus_to_bind(const Cpus& allowed, const Cpus& bound, const Cpus& near_gpu) {
  const Cpus near = common(allowed, near_gpu);
  return bound == allowed && near != allowed ? near : Cpus{};
}

Placement place_rank(const Communicator& node, const std::string& bus_id) {
  const Topology topology(!bus_id.empty());
  const Cpus places = openmp_places();
  Cpus own = places.empty() ? topology.bound() : places;
  std::string how = own == topology.allowed() && places.empty() ? "unbound" : "bound at launch";
  const Cpus near = bus_id.empty() ? Cpus{} : topology.near(bus_id);
  if (const Cpus target = cpus_to_bind(topology.allowed(), topology.bound(), near);
      !target.empty() && topology.bind(target)) {
    own = target;
    how = "bound near the GPU";
  }
  const bool far = !near.empty() && common(own, near).empty();
  if (far) how += ", far from the GPU";

  std::set<int> used;
  std::ptrdiff_t sharers = 0;
  for (const Cpus& cpus : cpus_of_all(node, own)) {
    used.insert(cpus.begin(), cpus.end());
    if (!common(cpus, own).empty()) ++sharers;
  }
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    omp_set_num_threads(static_cast<int>(
        std::max<std::ptrdiff_t>(1, std::ssize(own) / std::max<std::ptrdiff_t>(1, sharers))));
  }
  const auto threads = static_cast<std::size_t>(omp_get_max_threads());
  Placement placement{.binding = fmt::format("{} on CPUs {} ({})", counted(threads, "thread"),
                                             number_ranges(own), how),
                      .cpu_model = topology.cpu_model(),
                      .cache_bytes = topology.last_cache_bytes({used.begin(), used.end()}) /
                                     static_cast<std::uint64_t>(node.size()),
                      .node_cores = static_cast<int>(used.size())};
  if (node.size() > placement.node_cores) {
    placement.warning = fmt::format(
        "{} ranks share {}, so host and MPI times are too high: start fewer ranks, or ask for more "
        "cores",
        node.size(), counted(used.size(), "core"));
  } else if (!places.empty() && sharers > 1) {
    placement.warning =
        "OpenMP binds several ranks' threads to the same cores, so host times are too high: unset "
        "OMP_PROC_BIND and OMP_PLACES, or have the launcher bind each rank apart";
  } else if (threads * static_cast<std::size_t>(sharers) > own.size()) {
    placement.warning = fmt::format(
        "{} threads share {}, so host times are too high: lower OMP_NUM_THREADS, or widen the "
        "binding",
        threads * static_cast<std::size_t>(sharers), counted(own.size(), "core"));
  } else if (far) {
    placement.warning =
        "its CPUs are far from its GPU, which slows copies: have the launcher leave ranks unbound, "
        "as with mpirun --bind-to none or srun --cpu-bind=none";
  }
  return placement;
}

}  // namespace assay
