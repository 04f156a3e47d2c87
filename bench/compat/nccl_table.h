#pragma once

#include <array>
#include <deque>
#include <map>

#include "bench/compat/tool_table.h"
#include "support/core/collectives/collective.h"

namespace assay::compat {

inline constexpr auto kNcclTypes =
    std::to_array<std::pair<std::string_view, DataType>>({{"int8", DataType::i8},
                                                          {"uint8", DataType::u8},
                                                          {"int32", DataType::i32},
                                                          {"uint32", DataType::u32},
                                                          {"int64", DataType::i64},
                                                          {"uint64", DataType::u64},
                                                          {"half", DataType::f16},
                                                          {"float", DataType::f32},
                                                          {"double", DataType::f64},
                                                          {"bfloat16", DataType::bf16},
                                                          {"f8e4m3", DataType::f8},
                                                          {"f8e5m2", DataType::f8e5m2}});

enum class OverRanks { first, mean, least, most };  // numbered as -a has them

struct NcclSettings {
  const Collective* collective = nullptr;
  std::string sweep;  // as the settings line has it
  std::uint64_t warm_up = 0;
  std::uint64_t iterations = 0;
  std::uint64_t graph_launches = 0;
  OverRanks over_ranks = OverRanks::mean;
};

// A line holds a size out of place and in place, so it waits until both have run.
class NcclTable final : public ToolTable {
 public:
  NcclTable(Print print, std::string command_line, NcclSettings settings);

 private:
  std::string head(const Result& result, const std::vector<CaseName>& cases) override;
  std::string body(const CaseName& name, const Outcome& outcome) override;
  std::string foot(ExitCode code) override;

  std::vector<std::string> halves_of(CaseName name) const;
  std::string line(const CaseName& name);
  std::string cells(const Outcome& outcome);

  NcclSettings settings_;
  std::deque<CaseName> waiting_;
  std::map<std::string, Outcome> outcomes_;
  std::uint64_t wrong_cases_ = 0;
  std::uint64_t shown_cases_ = 0;
  double bus_total_ = 0;
};

}  // namespace assay::compat
