#include "support/core/name_filter.h"

#include <gtest/gtest.h>

namespace assay {
namespace {

TEST(NameFilter, NeverRulesOutANameThatMatchesWithOtherDigits) {
  for (const char* pattern : {"all", "mpi/allreduce", "-stream", "stream|mpi", "(nccl|mpi)/all",
                              "nx?ccl|allx*reduce", "x{0}mpi", "[l-n]pi", "(stream)?mpi",
                              "bytes:1024/", "^mpi.*f(16|32)/", "\\bmpi", "mpix+?"}) {
    const NameFilter filter(pattern);
    ASSERT_TRUE(filter.matches("mpi/allreduce/host/f32/bytes:1024/manual_time")) << pattern;
    EXPECT_TRUE(filter.may_match_like("mpi/allreduce/host/f32/bytes:0/manual_time")) << pattern;
  }
}

TEST(NameFilter, RulesOutANameThatLacksAWord) {
  EXPECT_FALSE(NameFilter("stream/(copy|add)|gemm").may_match_like("mpi/allreduce/host"));
}

}  // namespace
}  // namespace assay
