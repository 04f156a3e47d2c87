#include "support/comm/nccl_debug.h"

#include <fstream>

#include <gmock/gmock.h>
#include <unistd.h>

#include "support/core/text.h"
#include "tests/common/scratch.h"

namespace assay {
namespace {

TEST(NcclDebug, ShowsWhatTheUsersLevelAsksFor) {
  const std::string version = "n1:7:7 [0] NCCL INFO NCCL version 2.30.7\n";
  const std::string info = "n1:7:7 [0] NCCL INFO Matrix:\n  1 2\n";
  const std::string tuning = "n1:7:7 [0] NCCL INFO AllReduce: 8 Bytes -> Algo RING proto LL\n";
  const std::string warning = "\nn1:7:7 [0] init.cc:1 NCCL WARN first line\nsecond line\n";
  const std::string log = version + info + tuning + warning + info;
  const std::vector<std::pair<Attributes, std::string>> cases{
      {{}, ""},
      {{{"NCCL_DEBUG", "VERSION"}}, "NCCL version 2.30.7\n"},
      {{{"NCCL_DEBUG", "warn"}}, "NCCL version 2.30.7\n" + warning},
      {{{"NCCL_DEBUG", "WARN"}, {"NCCL_WARN_ENABLE_DEBUG_INFO", "1"}},
       "NCCL version 2.30.7\n" + warning + info},
      {{{"NCCL_DEBUG", "INFO"}}, version + info + warning + info},
      {{{"NCCL_DEBUG", "INFO"}, {"NCCL_DEBUG_SUBSYS", "^COLL"}}, log}};
  for (const auto& [variables, expected] : cases) {
    NcclDebugSettings settings(variables);
    std::string shown;
    for (const std::string_view line : split(std::string_view(log.data(), log.size() - 1), '\n'))
      shown += settings.shown(line);
    EXPECT_EQ(shown, expected) << testing::PrintToString(variables);
  }
}

TEST(NcclDebug, AddsToTheUsersSubsystems) {
  for (const auto& [users, usual, tuning] :
       std::vector<std::array<std::string, 3>>{{"GRAPH", "GRAPH,INIT", "GRAPH,INIT,TUNING"},
                                               {"all", "all", "all"},
                                               {"^init,TUNING,COLL", "^TUNING,COLL", "^COLL"},
                                               {"^TUNING", "^TUNING", "ALL"}}) {
    const NcclDebugSettings settings({{"NCCL_DEBUG", "INFO"}, {"NCCL_DEBUG_SUBSYS", users}});
    EXPECT_EQ(settings.subsystems(false), usual);
    EXPECT_EQ(settings.subsystems(true), tuning);
  }
  EXPECT_EQ(NcclDebugSettings(Attributes{{"NCCL_DEBUG_SUBSYS", "ALL"}}).subsystems(false), "INIT");
}

TEST(NcclDebug, TakesSettingsFromTheConfigurationFile) {
  const test::Scratch scratch;
  const std::string file =
      scratch.write("nccl.conf", "NCCL_DEBUG=WARN\r\nNCCL_DEBUG_FILE=a.%p.%%p\n");
  unsetenv("NCCL_DEBUG");
  unsetenv("NCCL_DEBUG_FILE");
  setenv("NCCL_CONF_FILE", file.c_str(), 1);
  EXPECT_EQ(NcclDebugSettings::of_this_process().file(), "a." + std::to_string(getpid()) + ".%p");
  unsetenv("NCCL_CONF_FILE");
}

}  // namespace
}  // namespace assay
