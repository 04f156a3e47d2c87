#include "support/harness/startup/placement.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <set>

#include <fmt/core.h>
#include <omp.h>

#include "support/core/control_groups.h"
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

CpuBinding::CpuBinding(const std::string& bus_id)
    : topology_(!bus_id.empty()), at_launch_(topology_.bound()) {
  const Cpus places = openmp_places();
  own_ = places.empty() ? at_launch_ : places;
  how_ = own_ == topology_.allowed() && places.empty() ? "unbound" : "bound at launch";
  const Cpus near = bus_id.empty() ? Cpus{} : topology_.near(bus_id);
  if (const Cpus target = cpus_to_bind(topology_.allowed(), at_launch_, near);
      !target.empty() && topology_.bind(target)) {
    own_ = target;
    how_ = "bound near the GPU";
  }
  far_ = !near.empty() && common(own_, near).empty();
  if (far_) how_ += ", far from the GPU";
}

void CpuBinding::undo() const {
  if (topology_.bound() != at_launch_) topology_.bind(at_launch_);
}

Placement CpuBinding::share_cores(const Communicator& node) const {
  std::set<int> used;
  std::size_t sharers = 0;
  for (const Cpus& cpus : cpus_of_all(node, own_)) {
    used.insert(cpus.begin(), cpus.end());
    if (!common(cpus, own_).empty()) ++sharers;
  }
  const auto ranks = static_cast<std::size_t>(node.size());
  const auto quota = static_cast<std::size_t>(ControlGroups().cpu_limit().value_or(INT_MAX));
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    const std::size_t share =
        std::min(own_.size() / std::max<std::size_t>(1, sharers), quota / ranks);
    omp_set_num_threads(std::max(1, static_cast<int>(share)));
  }
  const auto threads = static_cast<std::size_t>(omp_get_max_threads());
  const std::size_t own_cores = std::min(own_.size(), quota);
  Placement placement{
      .binding =
          fmt::format("{} on CPUs {} ({}{})", counted(threads, "thread"), number_ranges(own_), how_,
                      quota < used.size() ? ", a quota of " + counted(quota, "core") : ""),
      .cpu_model = topology_.cpu_model(),
      .cache_bytes = topology_.last_cache_bytes({used.begin(), used.end()}) / ranks,
      .node_cores = static_cast<int>(std::min(used.size(), quota))};
  if (node.size() > placement.node_cores) {
    placement.warning = fmt::format(
        "{} ranks share {}, so host and MPI times are too high: start fewer ranks, or ask for more "
        "cores",
        node.size(), counted(std::min(used.size(), quota), "core"));
  } else if (omp_get_proc_bind() != omp_proc_bind_false && sharers > 1) {
    placement.warning =
        "OpenMP binds several ranks' threads to the same cores, so host times are too high: unset "
        "OMP_PROC_BIND and OMP_PLACES, or have the launcher bind each rank apart";
  } else if (threads * sharers > own_cores) {
    placement.warning = fmt::format(
        "{} threads share {}, so host times are too high: lower OMP_NUM_THREADS, or widen the "
        "binding",
        threads * sharers, counted(own_cores, "core"));
  } else if (far_) {
    placement.warning =
        "its CPUs are far from its GPU, which slows copies: have the launcher leave ranks unbound, "
        "as with mpirun --bind-to none or srun --cpu-bind=none";
  }
  return placement;
}

}  // namespace assay
