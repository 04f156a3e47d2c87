#include <fmt/core.h>

#include "bench/compat/tool_table.h"
#include "support/core/text.h"

namespace assay::compat {
namespace {

class CublasTable final : public ToolTable {
  std::string head(const Result& result, const std::vector<CaseName>& cases) override {
    if (const auto calls = planned_iterations(result))
      planned_calls_ = fmt::format("cublasSgemm calls {}\n", *calls);
    const std::uint64_t order = cases.at(0).number("m").value();
    std::string text = fmt::format("matrix size {}\n", order * order);
    if (const RankInfo& rank = result.ranks.at(0); rank.device)
      text +=
          fmt::format("GPU Device {}: \"{}\"\n", *rank.device, fact_of(rank.facts, "device_name"));
    return text + "\nsimpleCUBLAS test running..\n";
  }

  std::string body(const CaseName& /*name*/, const Outcome& outcome) override {
    if (!outcome.has_cells()) return {};
    if (!outcome.row) return planned_calls_ + "simpleCUBLAS test failed.\n";
    const Row& row = *outcome.row;
    return fmt::format(
        "cublasSgemm calls {}\ncublasSgemm time (seconds) {:.6f}\nsimpleCUBLAS test passed{}.\n",
        row.iterations, row.time_ns * static_cast<double>(row.iterations) / 1e9,
        row.counters.contains("wrong") ? "" : " (result not checked)");
  }

  std::string planned_calls_;  // the importer needs the line to name a failure
};

MakeDisplay translate_cublas(ToolCommand& command) {
  command.require_one_process();
  const std::vector<std::string>& operands = command.operands();
  if (operands.size() != 1 || parse_number<std::uint64_t>(operands[0]).value_or(0) == 0) {
    throw UsageError(
        "simpleCUBLAS takes the order of its matrices, such as 1024: for other shapes, run "
        "assay_bench --shapes");
  }
  command.set("benchmark_filter", "^gemm/nn/(cuda|rocm)/");
  command.set("types", "f32");
  command.set("shapes", operands[0]);
  command.set("benchmark_min_time", "100x");
  return ToolTable::make<CublasTable>(command);
}

}  // namespace

Tool simple_cublas() { return {{"simpleCUBLAS"}, {}, "1024", translate_cublas}; }

}  // namespace assay::compat
