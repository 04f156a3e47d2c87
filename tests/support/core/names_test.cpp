#include <gtest/gtest.h>

#include "support/core/errors.h"
#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay {
namespace {

using Sizes = std::vector<std::uint64_t>;

TEST(CaseName, ReadsBackWhatItWrites) {
  const std::string text = "mpi/allgather/host/i32/place:out/bytes:1024/ranks:2/manual_time";
  const auto name = CaseName::parse(text);
  ASSERT_TRUE(name);
  EXPECT_EQ(name->number("bytes"), 1024U);
  EXPECT_EQ(name->value("place"), "out");
  EXPECT_FALSE(name->value("root"));
  EXPECT_EQ(name->str(), text);
  EXPECT_FALSE(CaseName::parse("BM_memcpy/8"));
}

TEST(Units, SuffixesArePowersOf1024InEitherCase) {
  for (const char* text : {"2M", "2m", "2MB", "2mib", "2MiB", "2048K", "2097152", "2097152B"}) {
    EXPECT_EQ(parse_bytes(text), 2 * kMiB) << text;
  }
}

TEST(Units, ReadsRangesAndLists) {
  EXPECT_EQ(parse_sizes("8:100:x4"), (Sizes{8, 32}));
  EXPECT_EQ(parse_sizes("1:4,1K"), (Sizes{1, 2, 4, 1024}));
  EXPECT_EQ(parse_sizes("1K:3K:+1K"), (Sizes{1024, 2048, 3072}));
  EXPECT_EQ(parse_shapes("8,1x2x3"), (std::vector<Shape>{{8, 8, 8}, {1, 2, 3}}));
  EXPECT_DOUBLE_EQ(parse_seconds("100ms"), 0.1);
  EXPECT_DOUBLE_EQ(parse_seconds("1.5m"), 90);
}

TEST(Units, RefusesNonsense) {
  for (const char* text : {"", "0", "-1", "1.5G", "4X", "1iB", "8,", "8:4", "1:8:x1", "1:8:+0",
                           "1:1G:+1", "1:2:x2:3", "99999999999999999999", "999999T"}) {
    EXPECT_THROW(parse_sizes(text), UsageError) << text;
  }
  for (const char* text : {"", "0", "4x4", "1x2x3x4", "-4", "axbxc", "99999999999"}) {
    EXPECT_THROW(parse_shapes(text), UsageError) << text;
  }
  for (const char* text : {"", "s", "-1", "nan", "inf", "5 days"}) {
    EXPECT_THROW(parse_seconds(text), UsageError) << text;
  }
}

TEST(Units, FormatsInNaturalUnits) {
  EXPECT_EQ(format_bytes(1536 * kMiB), "1.50 GiB");
  EXPECT_EQ(format_bytes(4096), "4 KiB");
  EXPECT_EQ(format_time(1'545'200), "1.545 ms");
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff\xc2\x9b\xc2\xb5"), "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\xc2\xb5");
  EXPECT_EQ(csv_text("=1+\"2\""), "\"'=1+\"\"2\"\"\"");
  EXPECT_EQ(number_ranges({0, 1, 2, 5}), "0-2, 5");
}

}  // namespace
}  // namespace assay
