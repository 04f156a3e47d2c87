#include "support/device/monitor.h"

#include <gmock/gmock.h>

#include "tests/common/fake_nvml.h"

namespace assay {
namespace {

class Monitoring : public testing::Test {
 protected:
  // Samples until the thread has seen the stand-in's present values.
  void sample_until(const std::function<bool(const Metrics&)>& seen) {
    monitor.set_sampling(true);
    while (!seen(monitor.take_interval()))
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    monitor.set_sampling(false);
  }
  void sample() {
    monitor.take_interval();
    sample_until([](const Metrics& interval) { return !interval.empty(); });
  }

  test::FakeNvml fake;
  Monitor monitor{fake.open(), 1};
};

TEST_F(Monitoring, KeepsEveryStretchOfInterleavedCases) {
  monitor.begin_case(1);
  fake.set("sm_clock_mhz", "1000");
  fake.set("temperature_c", "90");
  fake.set("throttle_bits", "0x44");
  sample();
  fake.set("ecc_corrected", "2");  // during validation, when nothing is sampled
  EXPECT_EQ(monitor.end_case().figures.at("ecc_corrected"), 2);

  monitor.begin_case(2);
  fake.set("sm_clock_mhz", "1980");
  fake.set("temperature_c", "50");
  fake.set("throttle_bits", "0");
  fake.set("ecc_corrected", "12");
  sample();
  const Telemetry second = monitor.end_case();
  EXPECT_THAT(second.figures,
              testing::IsSupersetOf(
                  Metrics{{"ecc_corrected", 10}, {"sm_clock_mhz", 1980}, {"temperature_c", 50}}));
  EXPECT_THAT(second.throttle, testing::IsEmpty());

  monitor.begin_case(1);
  fake.set("pcie_generation", "1");
  fake.set("ecc_corrected", "15");
  fake.set("processes", "3");
  sample();
  const Telemetry first = monitor.end_case();
  EXPECT_THAT(first.figures, testing::IsSupersetOf(Metrics{{"ecc_corrected", 5},
                                                           {"ecc_uncorrected", 0},
                                                           {"min_sm_clock_mhz", 1000},
                                                           {"temperature_c", 90},
                                                           {"pcie_generation", 5},
                                                           {"other_processes", 2}}));
  EXPECT_THAT(first.figures.at("sm_clock_mhz"),
              testing::AllOf(testing::Gt(1000), testing::Lt(1980)));
  EXPECT_THAT(first.throttle, testing::ElementsAre("hw_thermal", "power_cap"));
}

TEST_F(Monitoring, AShortCaseHasOneSampleAndNeitherPowerNorAStalePowerCap) {
  fake.set("sm_clock_mhz", "1965");
  fake.set("throttle_bits", "0x4");
  monitor.begin_case(1);
  monitor.set_sampling(false);
  const Telemetry telemetry = monitor.end_case();
  EXPECT_EQ(telemetry.figures.at("sm_clock_mhz"), 1965);
  EXPECT_FALSE(telemetry.figures.contains("power_w"));
  EXPECT_THAT(telemetry.throttle, testing::IsEmpty());
}

TEST_F(Monitoring, ALongCaseHasPower) {
  monitor.begin_case(1);
  sample_until([](const Metrics& interval) { return interval.contains("power_w"); });
  EXPECT_GT(monitor.end_case().figures.at("power_w"), 0);
}

TEST(PowerMeter, CountsWholeStepsUnderLoadOnly) {
  PowerMeter meter;
  const auto load = [&](int from, int to, double base) {  // 700 W, in ticks of 25 ms
    for (int tick = from; tick <= to; ++tick) {
      const int steps = tick / 4;
      meter.read(tick * 0.025, base + steps * 70);
    }
    meter.pause();
  };
  load(3, 18, 5000);
  EXPECT_EQ(meter.watts(), std::nullopt);
  load(401, 418, 0);  // the GPU idled in between
  EXPECT_NEAR(meter.watts().value(), 700, 1e-6);
}

}  // namespace
}  // namespace assay
