#pragma once

#include <array>

#include "bench/compat/tool_table.h"
#include "support/core/collectives/collective.h"

namespace assay::compat {

inline constexpr auto kOsuTypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"MPI_CHAR", DataType::i8},
                                                          {"MPI_INT", DataType::i32},
                                                          {"MPI_FLOAT", DataType::f32},
                                                          {"MPI_DOUBLE", DataType::f64}});

struct OsuSettings {
  std::string program;
  std::string operation;
  const Collective* collective = nullptr;  // null for point to point
  bool full = false;
  bool validation = false;
  std::vector<int> percentiles{};
  std::uint64_t blocks = 1;  // in a case's bytes: NCCL's cases count all ranks', and OSU one's

  bool uses_nccl() const { return collective != nullptr && collective->library == Library::nccl; }
  bool is_rate() const { return operation.find("bw") != std::string::npos; }
};

// One table for each data type.
class OsuTable final : public ToolTable {
 public:
  OsuTable(Print print, std::string command_line, OsuSettings settings);

 private:
  using Cell = std::pair<std::string, std::string>;  // under its title

  std::string head(const Result& result, const std::vector<CaseName>& cases) override;
  std::string body(const CaseName& name, const Outcome& outcome) override;
  std::vector<Cell> cells(const Outcome& outcome) const;

  OsuSettings settings_;
  std::string type_;  // of the table so far
};

}  // namespace assay::compat
