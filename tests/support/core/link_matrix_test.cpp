#include "support/core/collectives/link_matrix.h"

#include <gmock/gmock.h>

namespace assay {
namespace {

using testing::ElementsAre;

TEST(LinkTurns, CoverEachOrderedPairOfAHostOnceAndOneAtATime) {
  const std::vector<std::string> hosts{"a", "b", "a", "c", "b", "a"};
  EXPECT_THAT(rank_turns(hosts), ElementsAre(Round{{0}, {1}, {3}}, Round{{2}, {4}}, Round{{5}}));
  EXPECT_THAT(pair_turns(hosts),
              ElementsAre(Round{{0, 2}, {1, 4}}, Round{{2, 5}, {4, 1}}, Round{{5, 0}},
                          Round{{0, 5}}, Round{{2, 0}}, Round{{5, 2}}));
}

TEST(LinkTurns, WrongPairsPointAtOneRankOnlyIfThereAreSeveral) {
  EXPECT_EQ(common_rank({{3, 0}, {3, 1}, {2, 3}}), 3);
  EXPECT_EQ(common_rank({{3, 0}, {0, 3}}), std::nullopt);
  EXPECT_EQ(common_rank({{3, 0}, {1, 2}}), std::nullopt);
}

}  // namespace
}  // namespace assay
