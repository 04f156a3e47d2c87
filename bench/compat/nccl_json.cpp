#include "bench/compat/nccl_json.h"

#include <nlohmann/json.hpp>

#include "bench/compat/nccl_table.h"
#include "support/core/version.h"

namespace assay::compat {
namespace {

using NcclJson = nlohmann::ordered_json;

NcclJson half_json(const std::optional<NcclHalf>& half) {
  if (!half) return nullptr;
  return {{"time", half->time_us ? NcclJson(*half->time_us) : NcclJson()},
          {"alg_bw", half->algbw},
          {"bus_bw", half->busbw},
          {"nwrong", half->wrong ? NcclJson(*half->wrong) : NcclJson()}};
}

NcclJson config_json(const Result& result, const NcclSettings& settings) {
  NcclJson devices = NcclJson::array();
  for (const RankInfo& rank : result.ranks) {
    devices.push_back({{"rank", rank.rank},
                       {"group", settings.group_of(rank.rank)},
                       {"pid", 0},
                       {"hostname", rank.host},
                       {"device", rank.device.value_or(-1)},
                       {"device_hex", fact_or(rank.facts, "bus_id")},
                       {"device_info", fact_or(rank.facts, "device_name")}});
  }
  return {{"nthreads", settings.threads},
          {"ngpus", settings.gpus},
          {"minimum_bytes", settings.sweep.first},
          {"maximum_bytes", settings.sweep.last},
          {settings.sweep.multiplies ? "step_factor" : "step_bytes", settings.sweep.step},
          {"warmup_iters", settings.warm_up},
          {"iterations", settings.iterations},
          {"aggregated_iterations", settings.aggregated},
          {"validation", result.checked ? 1 : 0},
          {"graph", settings.graph_launches},
          {"blocking_collectives", result.configuration.contains("blocking")},
          {"devices", devices}};
}

}  // namespace

std::string nccl_tests_json(const Result& result, const NcclSettings& settings,
                            const std::vector<NcclLine>& lines,
                            const std::optional<NcclFooter>& footer) {
  NcclJson file{{"version", 1},
                {"assay_version", version()},
                {"start_time", fact_or(result.context.facts, "date")},
                {"config", config_json(result, settings)},
                {"results", NcclJson::array()}};
  for (const NcclLine& line : lines) {
    file["results"].push_back({{"size", line.bytes},
                               {"count", line.count},
                               {"type", line.type},
                               {"redop", line.op},
                               {"root", line.root},
                               {"out_of_place", half_json(line.out_of_place)},
                               {"in_place", half_json(line.in_place)}});
  }
  if (footer) {
    file["out_of_bounds"] = {{"count", footer->wrong_cases}, {"okay", footer->wrong_cases == 0}};
    file["average_bus_bandwidth"] = {
        {"bandwidth", footer->average_busbw},
        {"okay", footer->fast_enough ? NcclJson(*footer->fast_enough) : NcclJson("unchecked")}};
  }
  file["errors"] = footer ? NcclJson::array() : NcclJson::array({"the run did not finish"});
  return file.dump(2, ' ', false, NcclJson::error_handler_t::replace) + "\n";
}

}  // namespace assay::compat
