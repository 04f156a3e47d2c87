#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/numeric/data_type.h"
#include "support/core/results/result.h"

// NCCL has no call that says what it chose, but its INFO lines do. These read any piece of a log:
// one line or many, with prefixes, or with its newlines lost.
namespace assay {

// As nccl-tests spells them, in its flags and its table.
inline constexpr auto kNcclTypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"int8", DataType::i8},
                                                          {"uint8", DataType::u8},
                                                          {"int32", DataType::i32},
                                                          {"uint32", DataType::u32},
                                                          {"int64", DataType::i64},
                                                          {"uint64", DataType::u64},
                                                          {"half", DataType::f16},
                                                          {"float", DataType::f32},
                                                          {"double", DataType::f64},
                                                          {"bfloat16", DataType::bf16},
                                                          {"f8e4m3", DataType::f8},
                                                          {"f8e5m2", DataType::f8e5m2}});

// The connections that NCCL made.
//
//   NcclTransports transports;
//   transports.read("NCCL INFO Channel 00/0 : 1[1] -> 8[0] [send] via NET/IB/0/GDRDMA");
//   transports.facts();  // nccl_transport: IB, nccl_gpudirect: on
class NcclTransports {
 public:
  void read(std::string_view log);
  void merge(const Attributes& facts);  // those of another rank or case; other keys are ignored

  // A key is absent if the log does not tell. Several values are sorted and joined with ", ".
  //   nccl_transport  P2P, MNNVL, SHM, NVLS, CollNet, IB, Socket or a network plug-in's name
  //   nccl_gpudirect  on, off or mixed, if a network carried data
  //   nccl_network    the network that NCCL loaded, whether or not it carried data
  //   nccl_channels   how many channels a communicator has for collectives
  Attributes facts() const;

 private:
  void read_connection(std::string_view peers, std::string_view transport);
  void add(std::string_view key, std::string_view value);

  std::map<std::string, std::set<std::string>, std::less<>> values_;
  bool sends_through_host_ = false;
};

// Adds what another rank, round or case observed. Its transports are merged, and for any other key
// the first value stands.
void merge_details(Attributes& details, const Attributes& more);

// Whether a value of nccl_transport holds a network: anything but P2P, MNNVL, SHM and NVLS.
bool uses_network(std::string_view transports);

// How NCCL ran one call. It logs that from 2.22 on, with NCCL_DEBUG_SUBSYS=TUNING.
struct NcclAlgorithm {
  std::string collective;   // as NCCL spells it, such as AllReduce; 2.22 leaves it out
  std::uint64_t bytes = 0;  // for all_gather and reduce_scatter, one rank's block from 2.24 on
  Attributes details;       // algorithm, and if the log tells, protocol and channels
};
std::vector<NcclAlgorithm> nccl_algorithms(std::string_view log);

}  // namespace assay
