#include <gmock/gmock.h>

#include "support/core/results/result.h"

namespace assay {
namespace {

TEST(TuningVariables, KeepSettingsAndLeaveOutAnythingLikeACredential) {
  const std::vector<const char*> environment{"NCCL_ALGO=Ring",
                                             "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1",
                                             "OMP_NUM_THREADS=8",
                                             "HOME=/home/someone",
                                             "NCCL_API_TOKEN=plain",
                                             "NCCL_OF_OUR_SITE=plain",
                                             "NCCL_NET_AUTH=plain",
                                             "NCCL_NET_PLUGIN=ghp_abc",
                                             "NCCL_TOPO_FILE=https://me:word@example.org/topology",
                                             "NCCL_DEBUG_FILE=9f86d081884c7d659a2feaa0c55ad015",
                                             "UCX_TLS=password=x",
                                             "NCCL_NET_PLUGIN_PSK=1234",
                                             "FI_CXI_OURS=swordfish",
                                             "NCCL_TUNER_URL=https://example.org/T0/B1",
                                             "NCCL_IB_PKEY=0x7fff",
                                             "UCX_RNDV_THRESH=64kb",
                                             "NCCL_NET_GDR_LEVEL=PHB",
                                             "NCCL_PROTO",
                                             nullptr};
  EXPECT_EQ(tuning_variables(environment.data()), (Attributes{{"NCCL_ALGO", "Ring"},
                                                              {"NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1"},
                                                              {"OMP_NUM_THREADS", "8"},
                                                              {"NCCL_IB_PKEY", "0x7fff"},
                                                              {"FI_CXI_OURS", "(set)"},
                                                              {"NCCL_TUNER_URL", "(set)"},
                                                              {"UCX_RNDV_THRESH", "64kb"},
                                                              {"NCCL_NET_GDR_LEVEL", "PHB"}}));
}

}  // namespace
}  // namespace assay
