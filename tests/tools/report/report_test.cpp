#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/core/results/inference.h"
#include "support/core/results/result_json.h"
#include "tests/common/process.h"
#include "tests/tools/sample_results.h"
#include "tools/assay/report/page.h"

namespace assay::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string page_of(const std::vector<Result>& results) {
  Fleet fleet;
  Page page;
  for (Result result : results) {
    describe_cases(result);
    fleet.add("file", result);
    page.add("file", result, false);
  }
  return page.html("Title", fleet, Fleet(), assess(fleet, {}));
}

// Text from a file in every place that the page shows.
Result hostile_node() {
  std::mt19937 random(2);
  Result result = full_node(kHostileName, random, 5);
  for (RankInfo& rank : result.ranks) rank.facts["device_name"] = kHostileName;
  for (Row& row : result.rows) row.run_name.insert(row.run_name.find('/') + 1, "<script>\"");
  result.environment[kHostileName] = kHostileName;
  result.failures = {{kHostileName, 1, kHostileName}};
  result.unavailable = {{kHostileName, kHostileName}};
  result.warnings = {kHostileName};
  result.drill = kHostileName;
  return result;
}

TEST(Report, PutsTheVerdictFirstAndThenEverySection) {
  const Scratch scratch;
  std::mt19937 random(1);
  const Finished done =
      run_assay({"report", scratch.write("n.json", to_json(full_node("n", random, 5))),
                 "--baseline", scratch.write("golden.json", to_json(full_node("golden", random))),
                 "-o", scratch.path("page.html")});
  EXPECT_EQ(done.status, 1) << done;
  EXPECT_THAT(done.out, HasSubstr("1 suspect: n GPU 5."));
  const std::string html = read_file(scratch.path("page.html"));
  std::size_t place = 0;
  for (const char* part :
       {"0 of 1 node accepted", "<th>Component", "thermal throttling",
        "<title>n GPU 0 and n GPU 5: ", "GPU links (nccl): bus bandwidth",
        "<title>bf16: ", "▲ n GPU 5", "Soak: temperature", "7 regressions", "580.1"}) {
    place = html.find(part, place);
    ASSERT_NE(place, std::string::npos) << part;
  }
  EXPECT_THAT(html, AllOf(Not(HasSubstr("http:")), Not(HasSubstr("https:")), Not(HasSubstr("src=")),
                          Not(HasSubstr("url(")), Not(HasSubstr("nan"))));
}

TEST(Report, AFleetLeadsWithItsBadNodesAndAGrid) {
  const std::string html =
      page_of({node("a", {100, 100}), node("b", {100, 50}), node("c", {100, 100})});
  EXPECT_THAT(html.substr(0, html.find("<nav>")),
              AllOf(HasSubstr("2 of 3 nodes accepted"), HasSubstr("GPU 1: slow memory"),
                    HasSubstr(R"(title="b GPU 1: slow memory">▲)")));
}

TEST(Report, OneGpusCaseNamesNoOtherAndRepeatsTheFinding) {
  const Scratch scratch;
  Result result = node("n", {100, 50, 100});
  result.ranks[1].facts["serial"] = "1650123";
  result.configuration["sizes"] = "200000000";
  const Arguments command{"report", scratch.write("n.json", to_json(result)), "-o",
                          scratch.path("case.html")};
  EXPECT_EQ(run_assay(command + Arguments{"--gpu=n:1"}).status, 1);
  EXPECT_THAT(read_file(scratch.path("case.html")),
              AllOf(HasSubstr("1650123"), HasSubstr("50% below"), HasSubstr("--sizes=200000000"),
                    HasSubstr("^stream/triad/"), Not(HasSubstr("GPU-n-0"))));
  EXPECT_EQ(run_assay(command + Arguments{"--gpu=n:7"}).status, 2);
}

TEST(Report, DrawsNoCurveThroughTwoPointsAndNoFabricOfOneRank) {
  Result result = node("n", {100});
  result.rows.push_back(row_at_rates("stream/triad/cuda/f32/bytes:8/manual_time", "GBps", 24, {1}));
  result.rows.push_back(
      row_at_rates("nccl/all_reduce/cuda/f32/bytes:8/ranks:1/manual_time", "algbw_GBps", 8, {1}));
  EXPECT_THAT(page_of({result}), AllOf(Not(HasSubstr("class=\"line\"")), Not(HasSubstr("(nccl)"))));
}

TEST(Report, BadInputLeavesTheOldPage) {
  const Scratch scratch;
  const std::string page = scratch.write("page.html", "old");
  const std::string good = scratch.write("good.json", to_json(node("n", {1})));
  EXPECT_EQ(run_assay({"report", scratch.write("bad.json", "{]"), "-o", page}).status, 2);
  EXPECT_EQ(run_assay({"report", good}).status, 2);
  EXPECT_EQ(run_assay({"report", good, "-o", good}).status, 2);
  EXPECT_EQ(read_file(page), "old");
}

TEST(Report, PlotsAFamilyThatItHasNeverHeardOf) {
  Result result = node("n", {1, 1});
  result.rows = {row_at_rates("custom/fft/cuda/f32/manual_time", "TFLOPS", 1e6, {40, 20})};
  EXPECT_THAT(page_of({result}),
              AllOf(HasSubstr("Compute (custom): rate"), HasSubstr("▲ n GPU 1")));
}

TEST(Report, NamesStayText) {
  EXPECT_THAT(page_of({hostile_node()}), AllOf(HasSubstr("&lt;script&gt;"),
                                               Not(HasSubstr("<script")), Not(HasSubstr("\x1b"))));
}

TEST(Report, DrawsNothingFromAbsurdFigures) {
  Result result = node("n", {1e300, 1e-300});
  for (const auto& [bytes, time] :
       {std::pair{"0", 1.0}, {"1", 1e300}, {"18446744073709551615", 1.0}}) {
    result.rows.push_back({.run_name = fmt::format("mpi/bw/host/i8/bytes:{}/manual_time", bytes),
                           .time_ns = time,
                           .groups = {{{-1, 2'000'000'000}, 1, 1}, {{}, 0, 0}},
                           .series = {{7, {{{"seconds", 0}, {"GBps", 0}}}}, {8, {}}}});
  }
  EXPECT_THAT(page_of({result}), AllOf(HasSubstr("</html>"), Not(HasSubstr("nan"))));
}

TEST(Report, StaysUnderTenMegabytesWhateverTheNumberOfCases) {
  Result result = node("n", {1, 1});
  for (int i = 0; i < 20'000; ++i) {
    result.rows.push_back(
        row_at_rates(fmt::format("stream/op{}/cuda/f32/bytes:{}/manual_time", i / 10, 8 << i % 10),
                     "GBps", 1e9, {100, 50}));
  }
  const std::string html = page_of({result});
  EXPECT_LT(html.size(), 10'000'000U);
  EXPECT_THAT(html, HasSubstr("charts left out"));
}

// Added to a copy of the page, which it replaces with what it measured.
constexpr std::string_view kProbe = R"(<script>
const all = selector => [...document.querySelectorAll(selector)];
const outside = all('figure text, figure rect, figure .mark').filter(mark => {
  const own = mark.getBoundingClientRect(), card = mark.closest('figure').getBoundingClientRect();
  return own.left < card.left || own.right > card.right || own.bottom > card.bottom;
});
const mark = document.querySelector('.mark');
mark.scrollIntoView({block: 'center'});
const box = mark.getBoundingClientRect();
const hit = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
const page = document.documentElement;
document.body.textContent = ['scripts', all('script').length, 'outside', outside.length,
  'sideways', page.scrollWidth > page.clientWidth,
  'hover', /GB\/s/.test(hit.closest('.hover').querySelector('title').textContent),
  'background', getComputedStyle(document.body).backgroundColor].join(' ');
</script>)";

TEST(Report, LaysOutInChromiumLightAndDark) {
  const std::string browser = on_path("chromium") ? "chromium" : "google-chrome";
  if (!on_path(browser)) GTEST_SKIP() << "needs chromium or google-chrome";
  const Scratch scratch;
  // Without its policy, the page would also run any script that a name had slipped in.
  std::string html = page_of({hostile_node()});
  const std::size_t policy = html.find("<meta http-equiv");
  html.erase(policy, html.find('\n', policy) - policy);
  const std::string page = scratch.write("page.html", html + std::string(kProbe));
  for (const auto& [scheme, background] : {std::pair{1, "255, 255, 255"}, {0, "18, 22, 28"}}) {
    const Finished done =
        run({browser, "--headless", "--no-sandbox", "--disable-gpu",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--window-size=1200,900", "--user-data-dir=" + scratch.path("profile"),
             fmt::format("--blink-settings=preferredColorScheme={}", scheme), "--dump-dom",
             "file://" + page});
    const std::size_t body = done.out.find("<body>");
    ASSERT_NE(body, std::string::npos) << done;
    EXPECT_THAT(
        done.out.substr(body, 200),
        HasSubstr(fmt::format("scripts 1 outside 0 sideways false hover true background rgb({})",
                              background)));
  }
}

}  // namespace
}  // namespace assay::test
