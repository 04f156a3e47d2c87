#include <gmock/gmock.h>

#include "support/core/errors.h"
#include "support/core/text.h"
#include "tests/tools/import/samples.h"

// Logs as people keep them must give the rows of the clean log.
namespace assay::test {
namespace {

Names all_samples() {
  return {"nccl",          "nccl-old", "osu",       "osu-bw", "stream",
          "nvidia-stream", "babel",    "babel-csv", "cublas"};
}

Names digest(const Result& result) {
  Names lines;
  for (const Row& row : result.rows) {
    lines.push_back(row.run_name + " " + std::to_string(row.time_ns) +
                    (row.counters.contains("wrong") ? " checked" : ""));
  }
  for (const Failure& failure : result.failures) lines.push_back(failure.name + " failed");
  if (!result.complete) lines.emplace_back("incomplete");
  return lines;
}

std::string around_lines(const std::string& log, const std::string& before,
                         const std::string& after = "") {
  std::string text;
  for (const std::string_view line : split(std::string_view(log).substr(0, log.size() - 1), '\n')) {
    text.append(before).append(line).append(after).append("\n");
  }
  return text;
}

class Mangled : public testing::TestWithParam<std::string> {
 protected:
  void expect_same(const std::string& text) const {
    EXPECT_EQ(digest(imported(text)), digest(imported(log))) << printable(text.substr(0, 80));
  }

  const std::string log = sample(GetParam());
};

TEST_P(Mangled, Prefixes) {
  for (const char* prefix : {"  0: ", "[1,0]<stdout>:", "> > ", "node-7: ", "[0] ", "\t", "# ",
                             "2026-03-12T14:17:56.1234567Z ", "[2026-03-12 14:17:56] [rank0]: ",
                             "(worker, rank=0, pid=77) ", "INFO:root:", "+"}) {
    expect_same(around_lines(log, prefix));
  }
}

TEST_P(Mangled, Encodings) {
  expect_same("\xef\xbb\xbf" + replaced(log, "\n", "\r\n"));
  expect_same(around_lines(log, "\x1b[1;32m", "\x1b[0m"));
  expect_same(around_lines(log, "^[[32m", "^[[0m"));
  std::string wide = "\xff\xfe";
  for (const char c : log) wide.append({c, '\0'});
  expect_same(wide);
}

TEST_P(Mangled, WebPages) {
  expect_same("Skip to content\n1\n2\n3\n```\n" + log + "```\n4\n5\nFooter\n");
  expect_same(replaced(log, " ", "\xc2\xa0"));
  expect_same(replaced(log, "\n", "\n\n"));

  expect_same("<pre>" + replaced(replaced(log, " ", "&nbsp;"), "\n", "<br>") + "</pre>");
  expect_same(R"({"log": ")" + replaced(log, "\n", "\\n") + "\"}");
}

TEST_P(Mangled, LostLineEnds) {
  expect_same(replaced(log, "\n", " "));
  expect_same(replaced(log, "\n", ""));
  expect_same(replaced(around_lines(log, "[1,0]<stdout>:"), "\n", " "));
}

TEST_P(Mangled, OtherOutputBetweenAllLines) {
  expect_same(around_lines(log, "", "\nb2:13:14 [0] NCCL INFO Channel 00/04 : 0 1 2 3"));
}

TEST_P(Mangled, TwoHostsAtOnce) {
  std::string both;
  for (const std::string_view line : split(log, '\n')) {
    both.append("n1: ").append(line).append("\nn2: ").append(line).append("\n");
  }
  EXPECT_THAT(digest(imported(both)),
              testing::UnorderedElementsAreArray(digest(imported(log + log))));
}

// Wherever the log ends, each time is one of the whole log's, and nothing lost goes unreported.
TEST_P(Mangled, CutAtEveryByte) {
  const Result whole = imported(log);
  for (std::size_t length = 0; length < log.size(); ++length) {
    const std::string text = log.substr(0, length);
    Result cut;
    try {
      cut = imported(text);
    } catch (const UsageError&) {
      EXPECT_LT(length, log.size() / 2) << text;
      continue;
    }
    ASSERT_TRUE(cut.failures.empty()) << text;
    ASSERT_LE(cut.rows.size(), whole.rows.size());
    for (std::size_t i = 0; i < cut.rows.size(); ++i) {
      ASSERT_EQ(cut.rows[i].time_ns, whole.rows[i].time_ns) << text;
      ASSERT_LE(cut.rows[i].counters.count("wrong"), whole.rows[i].counters.count("wrong")) << text;
    }
    const bool between_launches =
        GetParam() == "cublas" && text.find("size 4") == std::string::npos;
    ASSERT_TRUE(!cut.complete || cut.rows.size() == whole.rows.size() || between_launches) << text;
  }
}

INSTANTIATE_TEST_SUITE_P(Logs, Mangled, testing::ValuesIn(all_samples()));

TEST(SeveralTools, InOneFileGiveAllTheirRows) {
  std::string log;
  Names expected;
  for (const std::string& name : all_samples()) {
    log += sample(name);
    for (const std::string& line : digest(imported(sample(name)))) expected.push_back(line);
  }
  EXPECT_EQ(digest(imported(log)), expected);
  EXPECT_EQ(digest(imported(replaced(log, "\n", " "))), expected);
}

TEST(LongLines, NoRowIsLostWhereTheyAreParted) {
  const std::string run = replaced(sample("nccl"), "\n", " ");
  const std::size_t runs = 3 * LineReader::kLongestPiece / run.size();
  std::string log;
  for (std::size_t i = 0; i < runs; ++i) log += run;
  const Result result = imported(log);
  ASSERT_EQ(result.rows.size(), 6 * runs);
  for (const Row& row : result.rows) ASSERT_EQ(row.repetitions, static_cast<std::int64_t>(runs));
  EXPECT_TRUE(result.complete);
  EXPECT_EQ(result.warnings, Names{});
}

}  // namespace
}  // namespace assay::test
