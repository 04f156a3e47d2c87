// Each machine of this folder is accepted when sound, and each fault planted in it is named.

#include "tests/common/bench.h"
#include "tests/machines/machine.h"

namespace assay::test {
namespace {

using namespace testing;

struct Trial {
  std::string name;
  nlohmann::json machine;
  nlohmann::json fault;
};
std::ostream& operator<<(std::ostream& stream, const Trial& trial) { return stream << trial.name; }

// A change of a rate, or one during the run, needs cases. --preset=health must see all others.
std::vector<Trial> trials(bool with_cases) {
  std::vector<Trial> all;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/machines"))) {
    if (entry.path().extension() != ".json") continue;
    const auto machine = nlohmann::json::parse(read_file(entry.path()));
    const std::string name = entry.path().stem().string() + "_";
    all.push_back({name + "sound", machine, machine.at("sound")});
    for (const auto& [what, fault] : machine.at("faults").items()) {
      if (with_cases == (fault.contains("rates") || fault.contains("during")))
        all.push_back({name + what, machine, fault});
    }
  }
  std::ranges::sort(all, {}, &Trial::name);
  return all;
}

class OnMachine : public BenchTest, public WithParamInterface<Trial> {
 protected:
  OnMachine() : machine(GetParam().machine) {
    machine.change(GetParam().fault);
    variables.merge(machine.variables());
  }

  void expect_verdict() const {
    const nlohmann::json& fault = GetParam().fault;
    Arguments check = Arguments{"check", file} + fault.value("flags", Arguments{});
    if (fault.contains("expect"))
      check.push_back("--expect=" + scratch.write("order.json", fault.at("expect").dump()));
    const Finished text = run_assay(check);
    const auto verdict = nlohmann::json::parse(run_assay(check + Arguments{"--format=json"}).out);
    const nlohmann::json& node = verdict.at("nodes").at(0);
    EXPECT_THAT(text, ExitsWith(fault.contains("action") ? 1 : 0));
    if (fault.contains("action")) {
      EXPECT_EQ(node.at("action"), fault.at("action")) << text;
      EXPECT_THAT(node.at("findings"), SizeIs(1)) << text;
    } else if (!fault.contains("says")) {
      EXPECT_THAT(verdict.at("warnings").get<Arguments>(), Each(HasSubstr("ranks share")))
          << text;  // this host's cores
    }
    for (const auto& words : fault.value("says", nlohmann::json::array()))
      EXPECT_THAT(text.out + verdict.dump(), HasSubstr(machine.expanded(words))) << text;
    EXPECT_THAT(read_file(file), Not(HasSubstr("someones_job")));
  }

  Machine machine;
};

using Health = OnMachine;
TEST_P(Health, IsJudged) {
  EXPECT_THAT(passing(1, {"--preset=health"}).ranks, SizeIs(machine.ranks()));
  expect_verdict();
}
INSTANTIATE_TEST_SUITE_P(Read, Health, ValuesIn(trials(false)), PrintToStringParamName());

using Timed = OnMachine;
TEST_P(Timed, IsJudged) {
  program = build_path("tests/machine_bench");
  const RankInfo first = passing(machine.ranks(), {"--preset=prolog"}).ranks.at(0);
  expect_verdict();
  const auto wiring = GetParam().fault.value("rank_0", nlohmann::json::object());
  for (const auto& [key, value] : wiring.items()) {
    if (value.is_string()) {
      EXPECT_EQ(fact_or(first.facts, key), value.get<std::string>());
    } else {
      EXPECT_THAT(first.figures, Contains(Pair(key, DoubleNear(value.get<double>(), 0.1))));
    }
  }
}
INSTANTIATE_TEST_SUITE_P(Run, Timed, ValuesIn(trials(true)), PrintToStringParamName());

class HealthEveryMinute : public BenchTest {
 protected:
  // The verdict on two readings of a DGX H100 that are a minute apart.
  Finished check_after(const char* change) {
    Machine machine(nlohmann::json::parse(read_file(source_path("tests/machines/dgx_h100.json"))));
    variables.merge(machine.variables());
    for (const std::string minute : {"10", "11"}) {
      EXPECT_THAT(bench(1, {"--preset=health"}), ExitsWith(0));
      auto result = nlohmann::json::parse(read_file(file));
      result["context"]["date"] = "2026-01-01T00:" + minute + ":00+00:00";
      scratch.write(minute + ".json", result.dump());
      machine.change(nlohmann::json::parse(change));
    }
    return run_assay({"check", "--latest", scratch.path("10.json"), scratch.path("11.json")});
  }
};

TEST_F(HealthEveryMinute, ALinkThatFlappedSinceIsAWarning) {
  const Finished check = check_after(R"({"files": {"{mlx5_3}/counters/link_downed": 2}})");
  EXPECT_THAT(check, ExitsWith(0));
  EXPECT_THAT(
      check.out,
      ContainsRegex("port mlx5_3:1: losses of the link since the previous\\s+result:\\s+2"));
}

TEST_F(HealthEveryMinute, AStormSinceIsAFindingWithItsRate) {
  const Finished check = check_after(R"({"nvml": {"4": {"ecc_corrected": 6000}}})");
  EXPECT_THAT(check, ExitsWith(1));
  EXPECT_THAT(check.out,
              AllOf(HasSubstr("GPU 4"), HasSubstr("Action: drain"), HasSubstr("100.00 a")));
}

TEST_F(HealthEveryMinute, CudaThatWaitsForTheFabricManagerCallsForIt) {
  ASSERT_THAT(check_after("{}"), ExitsWith(0));
  auto result = nlohmann::json::parse(read_file(file));
  result["assay"]["complete"] = false;
  result["assay"]["stopped"] = "the GPU driver does not start: (cudaErrorSystemNotReady)";
  const Finished check = run_assay({"check", scratch.write("stopped.json", result.dump())});
  EXPECT_THAT(check.out,
              AllOf(HasSubstr("Action: reconfigure"), HasSubstr("nvidia-fabricmanager")));
}

TEST_F(HealthEveryMinute, TakesNoFlagThatSelectsCases) {
  EXPECT_THAT(bench(1, {"--preset=health", "--soak=1s"}), ExitsWith(2));
}

}  // namespace
}  // namespace assay::test
