#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bench/compat/tool_table.h"
#include "support/core/numeric/data_type.h"
#include "support/core/text.h"
#include "support/core/units.h"

namespace assay::compat {
namespace {

constexpr auto kStreamFlags = std::to_array<ToolFlag>({
    {'d', "", "N", "The GPU. Default: 0"},
    {'n', "", "N", "Elements in one array. Default: as many as fill 1.6 GB"},
    {'t', "", "LETTERS", "Of Copy, Scale, Add and Triad. Default: CSAT"},
});
constexpr auto kStreamLabels = std::to_array<std::string_view>({"Copy", "Scale", "Add", "Triad"});

class StreamTable final : public ToolTable {
  std::string head(const Result& result, const std::vector<CaseName>& cases) override {
    std::string text;
    if (const RankInfo& rank = result.ranks.at(0); rank.device) {
      text = fmt::format("Device Selected {}: \"{}\"\n", *rank.device,
                         fact_of(rank.facts, "device_name"));
    }
    std::string tests;
    for (const CaseName& name : cases) tests += " " + upper_case(name.operation);
    constexpr std::uint64_t kArrays = 3;
    const std::uint64_t bytes = cases.at(0).bytes();
    const std::uint64_t element = size_of(cases.at(0).data_type());
    return text + fmt::format(
                      "STREAM Benchmark implementation in {}\n"
                      "Array size ({})={}*{}*{} ({} MB)\n"
                      "STREAM tests:{}\n"
                      "Function      Rate (MB/s)     Avg time     Min time\n",
                      cases.at(0).where == "rocm" ? "HIP" : "CUDA",
                      element == 4 ? "float" : "double", bytes / element, element, kArrays,
                      bytes * kArrays / kMiB, tests);
  }

  std::string body(const CaseName& name, const Outcome& outcome) override {
    if (!outcome.has_cells()) return {};
    const std::string_view label = *std::ranges::find(kStreamLabels, name.operation, lower_case);
    return fmt::format("{:<9}{:16.4f} {:12.6f} {:12.6f}\n", fmt::format("{}:", label),
                       outcome.figure("best_GBps") * 1e3,
                       outcome.row ? outcome.row->time_ns / 1e9 : 0,
                       outcome.figure("best_time") / 1e9);
  }

  // NVIDIA's program checks nothing, so these are the words of the original STREAM.
  std::string foot(const Result& result, ExitCode code) override {
    if (wrong_cases(result) > 0) return "Failed Validation\n";
    return code == ExitCode::passed && result.checked ? "Solution Validates\n" : "";
  }
};

MakeDisplay translate_stream(ToolCommand& command) {
  constexpr std::uint64_t kUsualBytes = 1'600'000'000;
  command.refuse_operands();
  command.require_one_process();
  const std::string letters = command.text('t', "CSAT");
  if (letters.empty() || letters.find_first_not_of("CSAT") != std::string::npos)
    throw command.refusal('t', "use letters of CSAT");
  std::vector<std::string> operations;
  for (const std::string_view label : kStreamLabels) {
    if (letters.find(label[0]) != std::string::npos) operations.push_back(lower_case(label));
  }
  const DataType type = command.program().ends_with("_fp32") ? DataType::f32 : DataType::f64;
  const std::uint64_t elements = command.number('n', kUsualBytes / size_of(type), 1);
  command.set("benchmark_filter", fmt::format("^stream/({})/(cuda|rocm)/", join(operations, "|")));
  command.set("types", std::string(name_of(type)));
  command.set("sizes", std::to_string(elements * size_of(type)));
  if (command.has('d')) command.set("device", std::to_string(command.number('d', 0)), 'd');
  return ToolTable::make<StreamTable>(command);
}

}  // namespace

Tool nvidia_stream() {
  return {
      {"stream_test", "stream_test_fp32"}, kStreamFlags, "-d 0 -n 50000000 -t T", translate_stream};
}

}  // namespace assay::compat
