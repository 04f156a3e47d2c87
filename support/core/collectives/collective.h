#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/numeric/data_type.h"
#include "support/core/results/case_name.h"

// The one table of collectives, for NCCL, MPI and the importers.
//
//   bus_factor(find_collective(Library::nccl, "all_reduce")->flow, 8)  // 1.75
namespace assay {

enum class Library { nccl, mpi };

// Who ends up with whose data.
enum class Flow {
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  reduce,
  alltoall,
  gather,
  scatter,
  sendrecv,
  barrier
};

// MPI's other calls for the same flow.
enum class Form { plain, vector, nonblocking };

struct Collective {
  Library library;
  std::string_view name;
  Flow flow;
  Form form = Form::plain;
  bool out_of_place = true;
  bool in_place = true;
};

const std::vector<Collective>& collectives(Library library);
const Collective* find_collective(Library library, std::string_view name);

bool reduces(Flow flow);
bool has_root(Flow flow);
bool has_blocks(Flow flow);  // the largest buffer is one block for each rank

// busbw / algbw.
double bus_factor(Flow flow, int ranks);

struct Extent {
  std::uint64_t count;        // one block where the flow has blocks, else the whole vector
  std::uint64_t named_bytes;  // `bytes` in the case name: nccl-tests' or OSU's size column
  std::uint64_t moved_bytes;  // the numerator of algbw
};

// MPI's reduce_scatter is the exception: as in OSU, its count is the whole vector, split unevenly.
Extent extent_of(const Collective& collective, std::uint64_t bytes_asked, DataType type, int ranks);

// The parts of a collective's name. They are text because a log may leave any of them unknown.
struct CollectiveName {
  std::string where;
  std::string type;
  std::string op = "sum";
  std::string place = "out";
  std::string root = "0";
  std::uint64_t bytes = 0;
  std::string ranks;
};

// Leaves out the keys that do not apply to the collective, or have their default value.
CaseName name_of(const Collective& collective, const CollectiveName& parts);

}  // namespace assay
