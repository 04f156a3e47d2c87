#include <gtest/gtest.h>

#include "support/core/errors.h"
#include "tests/common/scratch.h"
#include "tools/assay/logs/line_reader.h"

namespace assay {
namespace {

using namespace std::string_literals;
using Lines = std::vector<std::string>;

Lines numbered(LineReader reader) {
  Lines lines;
  while (const auto line = reader.next()) {
    lines.push_back(std::to_string(line->number) + " " + std::string(line->text) +
                    (line->cut ? " (cut)" : ""));
  }
  return lines;
}

Lines numbered(std::string_view text) { return numbered(LineReader::from_text(text)); }

TEST(LineReader, TakesEveryLineEnd) {
  EXPECT_EQ(numbered("a\r\n\nb\r\r\n10%\r20%\nc"),
            (Lines{"1 a", "2 ", "3 b", "4 10%", "4 20%", "5 c (cut)"}));
  EXPECT_EQ(numbered("a\rb\r"), (Lines{"1 a", "2 b"}));
}

TEST(LineReader, RemovesWhatATerminalHides) {
  EXPECT_EQ(numbered("\xef\xbb\xbf\x1b[1;31mred\x1b(B\x1b[m\xc2\xa0\x1b]0;title\aµs\0\0\n"s),
            (Lines{"1 red µs"}));
}

TEST(LineReader, ReadsUtf16) {
  EXPECT_EQ(numbered("\xff\xfe\xb5\0\x3d\xd8\x00\xde\r\0\n\0"s), (Lines{"1 µ\xf0\x9f\x98\x80"}));
  EXPECT_EQ(numbered("\xfe\xff\0x\0\n"s), (Lines{"1 x"}));
  EXPECT_EQ(numbered("\xff\xfe\x3d\xd8x\0\n\0y"s), (Lines{"1 x"}));  // halves of characters
  std::string faces = "\xff\xfe";  // one of them lies across two blocks
  for (int i = 0; i < 70'000; ++i) faces += "\x3d\xd8\x00\xde"s;
  EXPECT_EQ(LineReader::from_text(faces).next()->text.size(), 4 * 70'000U);
}

TEST(LineReader, LosesNothingBetweenBlocks) {
  constexpr std::size_t kLines = 300'000;
  std::string text;
  for (std::size_t i = 0; i < kLines; ++i) text += "x\r\n";
  const test::Scratch scratch;
  const Lines lines = numbered(LineReader(scratch.write("log", text)));
  ASSERT_EQ(lines.size(), kLines);
  EXPECT_EQ(lines.back(), "300000 x");
}

TEST(LineReader, PartsALongLineBetweenWords) {
  std::string text;
  while (text.size() < 3 * LineReader::kLongestPiece) text += " twelve345";
  auto reader = LineReader::from_text(text);
  std::string joined;
  int pieces = 0;
  while (const auto line = reader.next()) {
    ++pieces;
    joined += line->text;
    EXPECT_TRUE(line->text.ends_with("345"));
    EXPECT_EQ(line->number, 1U);
    EXPECT_EQ(line->continues, joined.size() < text.size());
  }
  EXPECT_GE(pieces, 3);
  EXPECT_TRUE(joined == text);
}

TEST(LineReader, TellsWhatIsNoLog) {
  EXPECT_TRUE(LineReader::from_text(" \n").empty());
  EXPECT_TRUE(LineReader(test::build_path("tests/core_test")).binary());
  EXPECT_FALSE(LineReader::from_text("\x1b[1mtext\n").binary());
  const test::Scratch scratch;
  EXPECT_THROW(LineReader(scratch.path("absent")), UsageError);
  EXPECT_THROW(LineReader(scratch.folder().string()), UsageError);
}

TEST(LinePrefix, GivesTheRank) {
  for (const std::string prefix :
       {" 12: ", "[1,12]<stdout>:", "[prterun-n1-77@1,12]<stderr>: ", "[1,12][n1:77]<stdout>: ",
        "[12] ", "[rank12]: ", "nid001 12: ", "> > 12: ", "2026-03-12T14:17:56.123Z 12: ",
        "Thu Mar 12 14:17:56 2026[1,12]<stdout>:", "12: [2026-03-12 14:17:56] "}) {
    const std::string line = prefix + "==== text";
    EXPECT_EQ(strip_prefixes(line).text, "==== text") << prefix;
    EXPECT_EQ(strip_prefixes(line).rank, 12) << prefix;
  }
}

TEST(LinePrefix, GivesTheHost) {
  EXPECT_EQ(strip_prefixes("gpu-07: x").host, "gpu-07");
  EXPECT_EQ(strip_prefixes("worker-1  | x").text, "x");
  EXPECT_EQ(strip_prefixes("[pod/a/b] x").host, "pod/a/b");
}

TEST(LinePrefix, LeavesTheProgramsOwnText) {
  for (const char* line :
       {"srun: error: node01: task 3: Killed", "Triad: 1.0", "   8   2.50",
        "node01:33:71 [6] NCCL INFO", "[node01:318] Signal", "", "[", "1.5: x"}) {
    EXPECT_EQ(strip_prefixes(line).text, line);
    EXPECT_FALSE(strip_prefixes(line).rank);
  }
}

}  // namespace
}  // namespace assay
