#include <gmock/gmock.h>

#include "tests/common/fake_nvml.h"

namespace assay {
namespace {

using test::FakeNvml;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::Not;
using testing::Optional;

TEST(Nvml, DescribesASoundGpu) {
  const FakeNvml fake;
  const auto nvml = fake.open();
  EXPECT_EQ(nvml->driver_version(), "580.65.06");
  EXPECT_EQ(nvml->identity(), (Attributes{{"serial", "1650000000001"},
                                          {"part_number", "692-2G520-0200-000"},
                                          {"vbios", "96.00.99.00.01"},
                                          {"module_id", "3"},
                                          {"pci_id", "10de:2330"}}));
  EXPECT_THAT(nvml->limits(),
              IsSupersetOf(Metrics{{"power_limit_w", 700}, {"max_pcie_width", 16}}));
  EXPECT_THAT(nvml->health(), IsSupersetOf(Metrics{{"nvlinks_active", 18},
                                                   {"nvlinks_inactive", 0},
                                                   {"nvlink_GBps", 26.562},
                                                   {"nvswitch", 1},
                                                   {"fabric_state", 3},
                                                   {"memory_temperature_c", 51},
                                                   {"pcie_width", 16}}));
  EXPECT_THAT(nvml->xids(), Optional(IsEmpty()));
}

TEST(Nvml, ReadsEachAnswerIntoItsKeyAndLeavesOutWhatIsNotSupported) {
  const FakeNvml fake;
  const auto nvml = fake.open();
  const std::vector<std::string> keys{"ecc_corrected",
                                      "ecc_uncorrected",
                                      "lifetime_ecc_corrected",
                                      "lifetime_ecc_uncorrected",
                                      "remapped_rows_corrected",
                                      "remapped_rows_uncorrected",
                                      "remap_pending",
                                      "remap_failed",
                                      "sram_threshold_exceeded",
                                      "repair_pending",
                                      "memory_unrepairable",
                                      "recovery_action",
                                      "pcie_replays",
                                      "ecc_mode",
                                      "mig_mode",
                                      "fabric_error"};
  Metrics expected;
  for (const std::string& key : keys) {
    const int value = 20 + static_cast<int>(expected.size());
    expected[key] = value;
    fake.set(key, std::to_string(value));
  }
  EXPECT_THAT(nvml->health(), IsSupersetOf(expected));

  for (const std::string& key : keys) fake.set(key, FakeNvml::kUnsupported);
  for (const char* key : {"fabric_state", "nvlinks", "serial", "xids"})
    fake.set(key, FakeNvml::kUnsupported);
  const Metrics health = nvml->health();
  for (const std::string& key : keys) EXPECT_THAT(health, Not(Contains(Key(key))));
  EXPECT_THAT(health, Not(Contains(Key("nvlinks_active"))));
  EXPECT_THAT(nvml->identity(), Not(Contains(Key("serial"))));
  EXPECT_EQ(fake.open()->xids(), std::nullopt);
}

TEST(Nvml, SumsErrorsOverLinksAndTakesASleepingLinkForActive) {
  const FakeNvml fake;
  fake.set("nvlink_state.0", "2");
  fake.set("nvlink_state.17", "0");
  fake.set("nvlink_replays.3", "5");
  fake.set("nvlink_replays.9", "2");
  EXPECT_THAT(fake.open()->health(),
              IsSupersetOf(
                  Metrics{{"nvlinks_active", 17}, {"nvlinks_inactive", 1}, {"nvlink_replays", 7}}));
}

TEST(Nvml, NamesTheNvlinkDomainOnceTheGpuHasJoinedIt) {
  const FakeNvml fake;
  const auto nvml = fake.open();
  fake.set("cluster_uuid_byte", "0xab");
  fake.set("clique", "7");
  fake.set("fabric_health_mask", "0x21");
  EXPECT_EQ(nvml->identity().at("nvlink_domain"), "ab000000-0000-0000-0000-000000000000.7");
  EXPECT_THAT(nvml->health(),
              IsSupersetOf(Metrics{{"fabric_degraded", 1}, {"fabric_unhealthy", 0}}));
  fake.set("fabric_state", "2");
  EXPECT_THAT(nvml->identity(), Not(Contains(Key("nvlink_domain"))));
}

TEST(Nvml, KeepsGpusApart) {
  const FakeNvml fake;
  fake.set("handle", "!6", {"unknown"});
  fake.set("handle", "!4", {"forbidden"});
  fake.set("temperature_c", "!15", {"lost"});
  fake.set("xids", "79,13,79", {"lost"});
  EXPECT_EQ(fake.open("unknown"), nullptr);
  EXPECT_EQ(fake.open("lost")->health(), (Metrics{{"lost", 1}}));
  EXPECT_THAT(fake.open("lost")->xids(), Optional(ElementsAre(13, 79)));
  const auto sound = fake.open();
  EXPECT_THAT(sound->xids(), Optional(IsEmpty()));
  EXPECT_TRUE(sound->cannot_reach("unknown"));
  EXPECT_FALSE(sound->cannot_reach("forbidden"));
}

}  // namespace
}  // namespace assay
