#include "support/comm/launcher.h"
#include "support/device/health.h"
#include "support/device/rdma_ports.h"
#include "support/harness/report/result_writer.h"
#include "support/harness/run.h"
#include "support/harness/startup/environment.h"

namespace assay {

std::optional<ExitCode> run_health_alone(const Suite& suite, const Options& options,
                                         PreviousResult& previous) {
  const bool picks_gpus = options.device || options.gpus > 0 || !options.required.empty();
  if (options.selection.preset != Preset::health || launcher_tasks() > 1 || picks_gpus ||
      options.list)
    return std::nullopt;
  previous.set_aside();
  Watchdog watchdog(options.timeout_seconds, 0);  // a broken driver may never answer
  watchdog.on_stop([&](const std::string& /*case_name*/, const Stop& stop) {
    previous.record_failed_start(stop.reason);
    return ExitCode::incomplete;
  });
  watchdog.enter_phase("health reading");

  Result result = describe_unstarted_run(options);
  result.environment = build_versions();
  result.ranks.clear();
  std::vector<std::unique_ptr<Nvml>> gpus;  // all stay open, so that NVML starts only once
  std::vector<std::vector<Health>> readings;
  for (const PciPath& path : PciTree(sysfs::root()).gpus) {
    Nvml* gpu = gpus.emplace_back(Nvml::open(path.back().filename())).get();
    if (gpu == nullptr) continue;  // another job's, or one that the node's reading names as broken
    const auto number = static_cast<int>(readings.size());
    RankInfo& rank = result.ranks.emplace_back(
        RankInfo{number, host_name(), number, gpu->identity(), gpu->limits()});
    rank.facts.erase("process_ids");
    rank.facts["bus_id"] = gpu->bus_id();
    add_wiring(sysfs::root(), gpu->bus_id(), gpu, !gpu->is_over_c2c(), rank.facts, rank.figures);
    rank.facts.merge(choose_ports(PciTree(sysfs::root()), gpu->bus_id(), "", 0, 1).facts);
    result.environment["driver"] = gpu->driver_version();
    const Metrics& health = readings.emplace_back(read_health(gpu, number == 0)).back().before;
    if (health.contains("ecc_mode")) rank.facts["ecc"] = health.at("ecc_mode") > 0 ? "on" : "off";
  }
  if (readings.empty()) return std::nullopt;
  add_health_before(result, readings);
  ResultWriter writer(options.destination, std::move(result), suite.display);
  writer.begin({}, {});
  const ExitCode code = writer.end("", std::move(readings));
  previous.settle(code);
  return code;
}

}  // namespace assay
