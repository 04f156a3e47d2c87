#include "support/core/collectives/nccl_log.h"

#include <gmock/gmock.h>

namespace assay {
namespace {

std::string nccl_log_of(const std::vector<std::string>& messages, const std::string& line_end) {
  std::string log;
  for (const std::string& message : messages)
    log.append("n1:7:9 [0] NCCL INFO ").append(message).append(line_end);
  return log;
}

TEST(NcclLog, TellsTheTransportsWhateverEndsTheLines) {
  const std::string link = "Channel 00/0 : 1[1] -> 8[0] ";
  const std::vector<std::pair<std::vector<std::string>, Attributes>> cases{
      {{"Using network IB", link + "via P2P/CUMEM/read", "8 coll channels, 8 p2p channels"},
       {{"nccl_transport", "P2P"}, {"nccl_network", "IB"}, {"nccl_channels", "8"}}},
      {{link + "via SHM/direct", link + "via P2P/MNNVL", "NVLS comm 0x1 headRank 0"},
       {{"nccl_transport", "MNNVL, NVLS, SHM"}}},
      {{link + "via direct shared memory"}, {{"nccl_transport", "SHM"}}},
      {{"Using network AWS Libfabric", link + "[send] via NET/AWS Libfabric/2(3)/GDRDMA/Shared"},
       {{"nccl_transport", "AWS Libfabric"},
        {"nccl_network", "AWS Libfabric"},
        {"nccl_gpudirect", "on"}}},
      {{link + "[send] via NET/Socket/0"},
       {{"nccl_transport", "Socket"}, {"nccl_gpudirect", "off"}}},
      {{link + "[send] via NET/IB/0", link + "[receive] via NET/IB/0/GDRDMA"},
       {{"nccl_transport", "IB"}, {"nccl_gpudirect", "on"}}},
      {{link + "[receive] via NET/IB/1", link + "[receive] via NET/IB/0/GDRDMA"},
       {{"nccl_transport", "IB"}, {"nccl_gpudirect", "mixed"}}},
      {{"NVLS multicast support is available on dev 0", "Channel 00/08 : 0 1 2",
        link + "[send] via NET/Sock", "Connected all rings, use ring PXN 0 GDR 1"},
       {}}};
  for (const auto& [messages, facts] : cases) {
    for (const std::string line_end : {"\n", "\r\n", " "}) {
      NcclTransports transports;
      transports.read(nccl_log_of(messages, line_end));
      EXPECT_EQ(transports.facts(), facts) << nccl_log_of(messages, line_end);
    }
  }
}

TEST(NcclLog, MergesWhatTheRanksSaw) {
  Attributes all{{"nccl_transport", "none (not seen)"}};
  merge_details(all,
                {{"nccl_transport", "IB, P2P"}, {"nccl_gpudirect", "on"}, {"algorithm", "RING"}});
  merge_details(all, {{"nccl_transport", "NVLS, P2P"}, {"nccl_gpudirect", "off"}});
  EXPECT_EQ(all, (Attributes{{"nccl_transport", "IB, NVLS, P2P"},
                             {"nccl_gpudirect", "mixed"},
                             {"algorithm", "RING"}}));
  EXPECT_FALSE(uses_network("none (one rank)"));
  EXPECT_TRUE(uses_network("IB, NVLS, P2P"));
  EXPECT_FALSE(uses_network("NVLS, P2P"));
}

TEST(NcclLog, TellsTheAlgorithmInEachVersionsWording) {
  using testing::FieldsAre;
  const std::string log =
      nccl_log_of({"AllReduce: 1024 Bytes -> Algo RING proto LL channel{Lo..Hi}={0..7}",
                   "4096 Bytes -> Algo 4 proto 2 time 25.1", "Reduce: 8 Bytes -> Al",
                   "AllGather [Symmetric]: 64 Bytes -> Kernel AllGather_LL nchannels 2 nthreads 5"},
                  " ");
  EXPECT_THAT(
      nccl_algorithms(log),
      testing::ElementsAre(
          FieldsAre("AllReduce", 1024,
                    Attributes{{"algorithm", "RING"}, {"protocol", "LL"}, {"channels", "8"}}),
          FieldsAre("", 4096, Attributes{{"algorithm", "NVLS"}, {"protocol", "SIMPLE"}}),
          FieldsAre("AllGather", 64,
                    Attributes{{"algorithm", "AllGather_LL"}, {"channels", "2"}})));
}

}  // namespace
}  // namespace assay
