#include <cmath>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "bench/compat/tool_command.h"
#include "support/core/collectives/collective.h"
#include "support/core/name_filter.h"
#include "support/core/text.h"
#include "support/harness/cli/options.h"
#include "tests/common/process.h"
#include "tests/common/scratch.h"
#include "tools/assay/import/import_log.h"

namespace assay::test {
namespace {

using namespace testing;

// A random command of one tool, with random results for the cases that it selects.
class RandomRun {
 public:
  explicit RandomRun(unsigned seed) : random_(seed) {}

  std::string pick(const Arguments& choices) { return choices[random_() % choices.size()]; }

  void start(const std::string& line, int ranks) {
    const auto words = split(trim(line), ' ');
    stand_in_ = compat::compat_mode_for({words.begin(), words.end()}).value();
    options = parse_options(stand_in_.arguments);
    result = {
        .complete = true, .checked = options.validate, .configuration = options.configuration};
    for (int rank = 0; rank < ranks; ++rank) {
      result.ranks.push_back(
          {rank, "node" + std::to_string(rank / 8), rank % 8,
           Attributes{{"device_name", "NVIDIA H100"}, {"bus_id", "0000:1b:00.0"}}});
    }
  }

  // One case in 40 has wrong data, where the table can tell which.
  Row& add(const CaseName& name, bool may_fail) {
    names_.push_back(name.str());
    EXPECT_TRUE(NameFilter(options.selection.filter).matches(name.str())) << name.str();
    if (may_fail && options.validate && random_() % 40 == 0) {
      result.failures.push_back(
          {name.str(), 0, "index 3: expected 5, actual 4 (7 of 64 elements wrong)"});
      result.failures.back().mismatches = {{.count = 7}};
      return discarded_;
    }
    const double time = std::pow(10, 3 + static_cast<double>(random_() % 6000) / 1000);
    result.rows.push_back({.run_name = name.str(), .iterations = 100, .time_ns = time});
    if (options.validate) result.rows.back().counters["wrong"] = 0;
    return result.rows.back();
  }

  void add_sizes(const Collective& collective, DataType type, CollectiveName parts, bool may_fail) {
    const int ranks = static_cast<int>(result.ranks.size());
    parts.type = name_of(type);
    parts.ranks = std::to_string(ranks);
    parts.root = std::to_string(options.selection.roots.listed.at(0));
    for (const std::uint64_t bytes : options.selection.sizes) {
      const Extent extent = extent_of(collective, bytes, type, ranks);
      if (extent.count == 0) continue;
      parts.bytes = extent.named_bytes;
      CaseName name = name_of(collective, parts);
      if (options.selection.graph) name.with("graph", 1);
      if (options.selection.registered) name.with("registered", 1);
      Row& row = add(name, may_fail);
      row.counters["algbw_GBps"] = static_cast<double>(extent.moved_bytes) / row.time_ns;
      row.counters["busbw_GBps"] = row.counters["algbw_GBps"] * bus_factor(collective.flow, ranks);
    }
  }

  // Shows only so many of the cases, in the order in which they were added.
  std::string table(std::size_t cases = SIZE_MAX) const {
    std::string text;
    const auto display = stand_in_.display([&](const std::string& more) { text += more; });
    display->begin(result, names_);
    for (std::size_t i = 0; i < std::min(cases, names_.size()); ++i) {
      const auto row = std::ranges::find(result.rows, names_[i], &Row::run_name);
      if (row != result.rows.end()) {
        display->show(result, std::vector{*row});
      } else {
        display->show(result, *std::ranges::find(result.failures, names_[i], &Failure::name));
      }
    }
    display->end(result, verdict_on(result));
    return text;
  }

  // Calls `compare` with each row as it was printed and as it was read.
  void expect_read_back(const std::function<void(const Row&, const Row&)>& compare) const {
    const std::string text = table();
    SCOPED_TRACE(text.substr(0, 3000));
    const Result read = import_log(LineReader::from_text(text));
    std::map<std::string, const Row*> rows;
    for (const Row& row : read.rows) rows[row.run_name] = &row;
    ASSERT_EQ(read.rows.size(), result.rows.size());
    for (const Row& row : result.rows) {
      ASSERT_THAT(rows, Contains(Key(row.run_name)));
      compare(row, *rows[row.run_name]);
    }
    ASSERT_EQ(read.failures.size(), result.failures.size());
    for (const Failure& failure : result.failures)
      EXPECT_THAT(read.failures, Contains(Field(&Failure::name, failure.name)));
    if (!result.failures.empty()) return;
    EXPECT_TRUE(read.complete) << read.stopped;
    EXPECT_THAT(read.warnings, IsEmpty());
  }

  Options options;
  Result result;

 private:
  std::mt19937 random_;
  compat::CompatMode stand_in_;
  std::vector<std::string> names_;
  Row discarded_{.time_ns = 1};
};

constexpr unsigned kSeeds = 150;
constexpr double kHalfOfLastDigitNs = 5.001;  // of microseconds with two decimals

void add_nccl_cases(RandomRun& run, const Collective& collective) {
  const auto ops =
      reduces(collective.flow) ? run.options.selection.ops.listed : std::vector{ReduceOp::sum};
  for (const DataType type : run.options.selection.types.listed) {
    for (const ReduceOp op : ops) {
      CollectiveName parts{.where = "cuda", .op = std::string(name_of(op))};
      run.add_sizes(collective, type, parts, true);
      parts.place = "in";
      run.add_sizes(collective, type, parts, true);
      for (Row& row : run.result.rows) {
        if (!collective.in_place && row.run_name.find("place:in") != std::string::npos)
          row.counters.erase("wrong");
      }
    }
  }
}

TEST(RoundTrip, NcclTests) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    RandomRun run(seed);
    const auto all = collectives(Library::nccl);
    const Collective& collective = all[seed % all.size()];
    run.start(std::string(collective.name) + "_perf" +
                  run.pick({"", " -b 8 -e 8G -f 32", " -b 1M -e 3M", " -b 1417M -e 1417M -f 1"}) +
                  run.pick({"", " -d half", " -d all", " --datatype=int8"}) +
                  run.pick({"", "", " -o max", " -o all"}) + run.pick({"", " -r 1"}) +
                  run.pick({"", " -c 0"}) + run.pick({"", " -G 2"}) + run.pick({"", " -R1"}) +
                  run.pick({"", " -a 3"}),
              std::stoi(run.pick({"2", "3", "8", "24"})));
    add_nccl_cases(run, collective);
    run.expect_read_back([&](const Row& printed, const Row& read) {
      // Six digits fit the column, and rates below 1000 have two decimals.
      EXPECT_NEAR(read.time_ns, printed.time_ns, kHalfOfLastDigitNs + printed.time_ns * 5e-6);
      for (const char* rate : {"algbw_GBps", "busbw_GBps"}) {
        EXPECT_NEAR(read.counters.at(rate), printed.counters.at(rate),
                    0.00501 + printed.counters.at(rate) * 5e-5);
      }
      EXPECT_EQ(read.counters.contains("wrong"), printed.counters.contains("wrong"));
      EXPECT_EQ(read.statistic,
                run.options.mean_over_ranks ? statistic::kMeanOverRanks : statistic::kMaxOverRanks);
    });
  }
}

TEST(RoundTrip, OsuCollectives) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    RandomRun run(seed);
    const auto all = collectives(Library::mpi);
    const Collective& collective = all[seed % all.size()];
    if (collective.flow == Flow::barrier) continue;
    const std::string in_place = collective.out_of_place ? run.pick({"", " -l"}) : "";
    const std::string checked = run.pick({"", " -c", " --validation"});
    run.start(fmt::format("osu_{}{}{}", collective.name, in_place, checked) +
                  run.pick({" -m 64", " -m 1024:", " -m24:6144"}) +
                  run.pick({"", " -T all", " -Tmpi_float", " --type MPI_DOUBLE"}) +
                  run.pick({"", " -f"}) +
                  run.pick({"", " -d cuda", " -d rocm", " --memory=staged"}) +
                  (has_root(collective.flow) ? run.pick({"", " -k fixed:1"}) : ""),
              std::stoi(run.pick({"2", "5", "64"})));
    const CollectiveName parts{.where = run.options.memory,
                               .place = in_place.empty() ? "out" : "in"};
    for (const DataType type : run.options.selection.types.listed)
      run.add_sizes(collective, type, parts, !checked.empty());
    run.expect_read_back([&](const Row& printed, const Row& read) {
      const bool overlaps = collective.form == Form::nonblocking;
      EXPECT_NEAR(overlaps ? read.counters.at("communication_time") : read.time_ns, printed.time_ns,
                  kHalfOfLastDigitNs);
      EXPECT_EQ(read.counters.contains("wrong"), !checked.empty());
    });
  }
}

TEST(RoundTrip, OsuBandwidth) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    RandomRun run(seed);
    const std::string operation = run.pick({"bw", "bibw"});
    run.start("osu_" + operation + " -c -m 16384:" + run.pick({"", " -f"}) +
                  run.pick({"", " D D", " -d rocm D D", " -d cuda H H"}),
              2);
    for (const std::uint64_t bytes : run.options.selection.sizes) {
      CaseName name{"mpi", operation, run.options.memory, "i8"};
      Row& row = run.add(name.with("bytes", bytes).with("ranks", 2), true);
      row.counters["GBps"] = static_cast<double>(bytes) / row.time_ns;
    }
    run.expect_read_back([](const Row& printed, const Row& read) {
      EXPECT_NEAR(read.counters.at("GBps"), printed.counters.at("GBps"), 5.001e-6);
    });
  }
}

TEST(RoundTrip, NvidiaStream) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    RandomRun run(seed);
    run.start(run.pick({"stream_test", "stream_test_fp32"}) +
                  run.pick({"", " -n 50000000", " -n1000003"}) + run.pick({"", " -t T", " -t CA"}),
              1);
    const std::uint64_t bytes = run.options.selection.sizes.at(0);
    for (const auto& [operation, arrays] :
         {std::pair{"copy", 2}, {"scale", 2}, {"add", 3}, {"triad", 3}}) {
      CaseName name{"stream", operation, "cuda",
                    std::string(name_of(run.options.selection.types.listed.at(0)))};
      if (!NameFilter(run.options.selection.filter).matches(name.with("bytes", bytes).str()))
        continue;
      Row& row = run.add(name, false);
      row.counters["best_time"] = 0.9 * row.time_ns;
      row.counters["best_GBps"] = static_cast<double>(bytes) * arrays / row.counters["best_time"];
    }
    run.expect_read_back([](const Row& printed, const Row& read) {
      EXPECT_NEAR(read.counters.at("best_GBps"), printed.counters.at("best_GBps"), 5.001e-8);
      EXPECT_NEAR(read.time_ns / printed.counters.at("best_time"), 1, 1e-5);
      EXPECT_TRUE(read.counters.contains("wrong"));
    });
  }
}

TEST(RoundTrip, SimpleCublas) {
  for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    RandomRun run(seed);
    run.start("simpleCUBLAS " + run.pick({"1", "1000", "16384"}) + run.pick({"", " --validate=0"}),
              1);
    const Shape shape = run.options.selection.shapes.at(0);
    CaseName name{"gemm", "nn", "cuda", "f32"};
    run.add(name.with("m", shape.m).with("n", shape.n).with("k", shape.k), true);
    run.expect_read_back([&](const Row& printed, const Row& read) {
      EXPECT_NEAR(read.time_ns, printed.time_ns, kHalfOfLastDigitNs);
      EXPECT_EQ(read.counters.contains("wrong"), run.options.validate);
    });
  }
}

class NcclLines : public Test {
 protected:
  void start(const std::string& flags) {
    run.start("all_reduce_perf -b 1M -e 2M " + flags, 2);
    add_nccl_cases(run, *find_collective(Library::nccl, "all_reduce"));
    for (Row& row : run.result.rows) {
      row.time_ns = 3000;
      row.rank_times_ns = {4000, 2000};
      row.counters = {{"algbw_GBps", 100}, {"busbw_GBps", 100}};
    }
  }

  RandomRun run{1};
};

TEST_F(NcclLines, TheFooterHasTheMeanOfTheChosenRanksFigures) {
  start("-c 0 -a 0");
  EXPECT_THAT(run.table(),
              HasSubstr("# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 75 \n"));
  run = RandomRun(1);
  start("-c 0 -a 2");
  EXPECT_THAT(run.table(), HasSubstr("-1     2.00  150.00  150.00     N/A     2.00"));
}

TEST_F(NcclLines, TheLeastBandwidthIsJudgedInTheFooterAndInTheJsonFile) {
  const Scratch scratch;
  setenv("NCCL_TESTS_MIN_BW", "120", 1);
  start("-c 0 -J " + scratch.path("out.json"));
  unsetenv("NCCL_TESTS_MIN_BW");
  EXPECT_THAT(run.table(), HasSubstr("# Avg bus bandwidth    : 100 FAILED\n"));
  const auto json = nlohmann::json::parse(read_file(scratch.path("out.json")));
  EXPECT_EQ(json.at("results").at(1).at("in_place").at("bus_bw").get<double>(), 100);
  EXPECT_FALSE(json.at("average_bus_bandwidth").at("okay").get<bool>());
}

TEST_F(NcclLines, ARunThatEndsEarlyKeepsItsRowsAndHasNoFooter) {
  start("-c 0");
  run.result.complete = false;
  const std::string text = run.table(1);
  EXPECT_THAT(text, AllOf(HasSubstr("INCOMPLETE"), Not(HasSubstr("Out of bounds"))));
  const Result read = import_log(LineReader::from_text(text));
  EXPECT_THAT(read.rows, ElementsAre(Field(&Row::run_name, run.result.rows[0].run_name)));
  EXPECT_FALSE(read.complete);
}

TEST_F(NcclLines, WrongDataIsCountedInItsCellAndFailsTheFooter) {
  start("");
  run.result.failures = {{run.result.rows.back().run_name, 1, "index 0 (7 of 64 elements wrong)"}};
  run.result.failures[0].mismatches = {{.count = 7}};
  run.result.rows.pop_back();
  EXPECT_THAT(run.table(), AllOf(HasSubstr("nan    0.00    0.00       7\n"),
                                 HasSubstr("# Out of bounds values : 1 FAILED\n")));
}

}  // namespace
}  // namespace assay::test
