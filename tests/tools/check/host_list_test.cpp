#include "support/judge/host_list.h"

#include <gmock/gmock.h>

#include "support/core/errors.h"

namespace assay {
namespace {

using namespace testing;

TEST(HostList, ExpandsAndCompressesAsSlurmDoes) {
  EXPECT_THAT(expand_host_list("n[08-10,3],login"),
              ElementsAre("n08", "n09", "n10", "n3", "login"));
  EXPECT_THAT(expand_host_list("r[1-2]n[1-2]"), ElementsAre("r1n1", "r1n2", "r2n1", "r2n2"));
  EXPECT_EQ(compress_host_list({"n10", "n08", "login", "n09", "n12", "n09"}), "login,n[08-10,12]");
  const std::vector<std::string> hosts{"a1", "a01", "a9", "a10", "a001", "7", "b-1.x", "b-2.x"};
  EXPECT_THAT(expand_host_list(compress_host_list(hosts)), UnorderedElementsAreArray(hosts));
}

TEST(HostList, RefusesWhatIsMalformedOrHuge) {
  for (const char* list : {"", "n[1-", "n[3-1]", "n[a]", "n]", "n[1-999999999]", "n[1-999][1-999]"})
    EXPECT_THROW(expand_host_list(list), UsageError) << list;
}

}  // namespace
}  // namespace assay
