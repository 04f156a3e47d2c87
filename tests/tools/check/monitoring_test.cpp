// The metrics, and the alerts and dashboard against a real Prometheus and node exporter.

#include <ctime>
#include <functional>
#include <regex>
#include <thread>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/core/collectives/rounds.h"
#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tests/common/process.h"
#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;

std::string date_at(std::time_t seconds) {
  std::tm parts{};
  std::string date(32, '\0');
  date.resize(std::strftime(date.data(), date.size(), "%FT%T+00:00", gmtime_r(&seconds, &parts)));
  return date;
}

// Each port gives 390 Gb/s in loopback, but for the fourth.
Result monitored_node(const std::string& host, double fourth_gbits = 390) {
  Result result = h100_node(host);
  result.context.facts["date"] = date_at(std::time(nullptr));
  for (RankInfo& rank : result.ranks) {
    rank.facts.insert({{"nic", fmt::format("mlx5_{}:1", rank.rank)}, {"nic_driver", "mlx5_core"}});
    rank.figures.insert({{"nic_Gbps", 400}, {"nic_link_GBps", 63}, {"nic_distance", 0}});
    result.health.at(rank.rank).after.insert(
        {{"temperature_c", 50}, {"remapped_rows_corrected", 2}, {"remapped_rows_uncorrected", 0}});
  }
  std::vector<double> rates(8, 390.0 / 8);
  rates[3] = fourth_gbits / 8;
  result.rows.push_back(row_at_rates("rdma/write/host/u8/bytes:8388608/via:loopback/manual_time",
                                     "GBps", 8388608, rates));
  return result;
}

Result with_slow_memory(Result result) {
  const Row& sound = result.rows[kMemory];
  Row slow = sound;
  slow_down(slow, 1.25);
  slow.rank_times_ns = sound.rank_times_ns;
  slow.rank_times_ns[5] = slow.time_ns;
  result.rows[kMemory] = slow;
  return result;
}

// Of eight hosts with four rails, of which the third has half the rate.
Result with_slow_rail() {
  Result result{.complete = true, .checked = true};
  std::vector<std::string> hosts;
  for (int rank = 0; rank < 32; ++rank) {
    result.ranks.push_back(
        {rank, hosts.emplace_back(fmt::format("f{}", rank / 4)), rank % 4, {}, {{"nvswitch", 1}}});
  }
  constexpr double kBytes = 64 << 20;
  Row& row = result.rows.emplace_back(
      Row{"nccl/all_reduce/cuda/f32/bytes:67108864/ranks:32/groups:pairs/manual_time"});
  for (const Round& round : pair_rounds(hosts, 32)) {
    for (const Group& pair : round) {
      const double between = pair[0] % 4 == 2 ? 24 : 48;
      const double time = kBytes / (pair[0] / 4 == pair[1] / 4 ? 300 : between);
      row.groups.push_back({pair, time, time});
      row.time_ns = std::max(row.time_ns, time);
    }
  }
  row.counters["busbw_GBps"] = kBytes / row.time_ns;
  return result;
}

// Each series and its value. It fails the test if one comes twice.
std::map<std::string, double> series_of(const std::vector<Result>& results) {
  const Checked checked(results);
  const std::string text = to_prometheus(*checked.fleet, checked);
  std::map<std::string, double> series;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t space = line.rfind(' ');
    const double value = parse_number<double>(line.substr(space + 1)).value();
    EXPECT_TRUE(series.emplace(line.substr(0, space), value).second) << line;
  }
  return series;
}

TEST(Metrics, EachGpuAndPortHasItsFigureBesideItsLimit) {
  const auto series = series_of({confirmed(with_slow_memory(monitored_node("n", 300)))});
  const std::string gpu = R"({host="n",gpu="5",uuid="GPU-n-5")";
  const std::string triad =
      gpu + R"(,component="memory",case="stream/triad/cuda/f32/bytes:1600000000",unit="GB/s"})";
  EXPECT_NEAR(series.at("assay_figure" + triad), 3120 / 1.25, 1);
  EXPECT_THAT(series.at("assay_figure_limit" + triad), AllOf(Gt(2700), Lt(3120)));
  EXPECT_NEAR(series.at("assay_figure_margin_ratio" + triad),
              series.at("assay_figure" + triad) / series.at("assay_figure_limit" + triad) - 1,
              1e-4);
  EXPECT_EQ(series.at("assay_gpu_remapped_rows" + gpu + "}"), 2);
  EXPECT_EQ(series.at(R"(assay_gpu_temperature_celsius{host="n",gpu="3",uuid="GPU-n-3"})"), 60);
  EXPECT_EQ(series.at(R"(assay_port_rate_bytes_per_second{host="n",port="mlx5_0:1"})"), 50e9);

  const auto margin_of = [](const char* part) {
    return StartsWith(fmt::format(R"(assay_figure_margin_ratio{{host="n",{})", part));
  };
  EXPECT_THAT(series, Contains(Pair(margin_of("port"), Gt(0))).Times(7));
  EXPECT_THAT(series, Contains(Pair(margin_of(R"(port="mlx5_3:1")"), Lt(0))));
  EXPECT_THAT(series, Contains(Pair(margin_of("gpu"), Gt(0))).Times(3 * 8 - 1));
  EXPECT_THAT(series, Contains(Key(StartsWith("assay_fault"))).Times(2));
  EXPECT_THAT(series,
              Contains(Key("assay_fault" + gpu + R"(,problem="slow memory",action="drain"})")));
}

TEST(Metrics, ANodeIsAsStaleAsTheGpuThatWasTestedLongestAgo) {
  Result all = node("n", {100, 100});
  Result one = node("n", {100});
  all.context.facts["date"] = date_at(1000);
  one.context.facts["date"] = date_at(2000);
  const std::string key = R"(assay_result_timestamp_seconds{host="n"})";
  EXPECT_EQ(series_of({all, one}).at(key), 1000);
  all.context.facts["date"] = date_at(3000);
  EXPECT_EQ(series_of({all, one, all}).at(key), 3000);
  Result health = all;
  health.rows.clear();
  health.configuration["preset"] = "health";
  health.context.facts["date"] = date_at(4000);
  EXPECT_EQ(series_of({all, health}).at(key), 3000);
  EXPECT_EQ(series_of({health}).at(key), 4000);
  EXPECT_THAT(series_of({node("n", {100})}), Not(Contains(Key(key))));
}

class Monitoring : public Test {
 protected:
  void SetUp() override {
    for (const char* program : {"prometheus", "promtool", "prometheus-node-exporter"}) {
      if (!on_path(program)) GTEST_SKIP() << "needs " << program;
    }
  }

  static bool eventually(const std::function<bool()>& happened) {
    for (int tries = 0; tries < 600; ++tries) {
      if (happened()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    return false;
  }

  // On a free port of loopback, which it returns with the address.
  static std::string start(std::optional<Process>& server, const Arguments& command) {
    server.emplace(Arguments{"sh", "-c", R"(exec "$@" 2>&1)", "sh"} + command +
                   Arguments{"--web.listen-address=127.0.0.1:0"});
    std::string log;
    std::smatch address;
    const std::regex listening(R"(Listening on.* address=(127\.0\.0\.1:[1-9]\d*)\s)");
    if (!eventually([&] { return std::regex_search(log = server->out(), address, listening); }))
      throw std::runtime_error(log);
    return address[1];
  }

  void start_servers() {
    const std::string target =
        start(exporter,
              {"prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
               "--collector.textfile.directory=" + scratch.folder().string()});
    const std::string rules = read_file(source_path("tools/monitoring/prometheus-alerts.yml"));
    scratch.write("rules.yml", std::regex_replace(rules, std::regex("for: \\d+m"), "for: 0s"));
    const std::string settings = scratch.write(
        "prometheus.yml",
        "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yml]\n"
        "scrape_configs: [{job_name: node, static_configs: [{targets: ['" +
            target + "']}]}]\n");
    url = "http://" + start(prometheus, {"prometheus", "--config.file=" + settings,
                                         "--storage.tsdb.path=" + scratch.path("data")});
  }

  // These labels of each series, with spaces between them.
  Labels query(const std::string& expression, const Labels& keys = {}) const {
    const Finished done = run({"promtool", "query", "instant", "-o", "json", url, expression});
    Labels found;
    if (done.status != 0) return found;
    for (const auto& series : nlohmann::json::parse(done.out)) {
      Labels values;
      for (const std::string& key : keys) {
        if (series["metric"].contains(key)) values.push_back(series["metric"][key]);
      }
      found.push_back(join(values, " "));
    }
    return found;
  }

  Scratch scratch;
  std::optional<Process> exporter;
  std::optional<Process> prometheus;
  std::string url;
};

TEST_F(Monitoring, EachAlertFiresOnItsFaultAndEachQueryOfTheDashboardHasData) {
  Result old = monitored_node("old");
  old.context.facts["date"] = date_at(std::time(nullptr) - 8L * 24 * 3600);
  Result cut_short = monitored_node("cut");
  cut_short.complete = false;
  Result hot = monitored_node("hot");
  hot.health[2].after["temperature_c"] = 95;
  const std::vector<std::pair<std::string, Result>> results{
      {"sound", monitored_node("sound")},
      {"odd", monitored_node(kHostileName + std::string("\\"))},
      {"old", old},
      {"cut", cut_short},
      {"hot", hot},
      {"gone", monitored_node("gone")},
      {"port", confirmed(monitored_node("port", 300))},
      {"once", with_slow_memory(monitored_node("once"))}};
  const auto publish_fleet = [&] {
    const Finished done = run_assay(
        {"check", scratch.path("fleet"), "--format=prometheus", "-o", scratch.path("assay.prom")});
    ASSERT_EQ(done.status, 1) << done;
  };
  for (const auto& [name, result] : results)
    scratch.write("fleet/" + name + ".json", to_json(result));
  scratch.write("fleet/pairs.json", to_json(with_slow_rail()));
  publish_fleet();
  const Finished linted =
      Process({"promtool", "check", "metrics"}, {}, scratch.path("assay.prom")).wait();
  EXPECT_EQ(linted.status, 0) << linted;
  start_servers();
  ASSERT_TRUE(eventually([&] { return !query(R"(assay_node_healthy{host="gone"})").empty(); }))
      << prometheus->out();
  std::filesystem::remove(scratch.path("fleet/gone.json"));
  publish_fleet();

  const auto alerts = [&] {
    return query(R"(ALERTS{alertstate="firing",host!~"f[0-7]"})",
                 {"alertname", "host", "gpu", "port", "fabric", "problem"});
  };
  const auto expected = UnorderedElementsAre(
      "AssayNodeFault hot 2 overheating", "AssayNodeFault port mlx5_3:1 slow network",
      "AssayNodeNeedsRetest once 5 slow memory", "AssayNodeNotJudged cut",
      "AssayFabricFault rail 2 slow network", "AssayResultStale old", "AssayMetricsGone gone");
  eventually([&] { return Matches(expected)(alerts()); });
  EXPECT_THAT(alerts(), expected);
  EXPECT_THAT(query("assay_node_healthy == 1", {"host"}),
              UnorderedElementsAre("sound", "old", printable(kHostileName) + '\\'));
  EXPECT_THAT(query("node_textfile_scrape_error == 0"), SizeIs(1));
  EXPECT_THAT(exporter->out(), Not(HasSubstr("level=error")));

  const auto dashboard =
      nlohmann::json::parse(read_file(source_path("tools/monitoring/grafana-dashboard.json")));
  ASSERT_THAT(dashboard.at("panels"), Not(IsEmpty()));
  for (const auto& panel : dashboard.at("panels")) {
    for (const auto& target : panel.at("targets")) {
      std::string expression = target.at("expr");
      expression = std::regex_replace(expression, std::regex("\\$host"), ".*");
      expression = std::regex_replace(expression, std::regex("\\$component"), "memory");
      EXPECT_THAT(query(expression), Not(IsEmpty())) << expression;
    }
  }
  for (const auto& variable : dashboard.at("templating").at("list")) {
    if (variable.at("type") != "query") continue;
    const std::string expression =
        std::regex_replace(variable.at("query").get<std::string>(),
                           std::regex(R"(label_values\((\w+), (\w+)\))"), R"($1{$2!=""})");
    EXPECT_THAT(query(expression), Not(IsEmpty())) << expression;
  }
}

}  // namespace
}  // namespace assay::test
