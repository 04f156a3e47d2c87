#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/core/numeric/data_type.h"

namespace assay {

// family/operation/where/type/key:value.../manual_time. A fixture reads its parameters here:
//
//   explicit Fill(const CaseName& name) : bytes_(name.bytes()), type_(name.data_type()) {}
struct CaseName {
  std::string family;
  std::string operation;
  std::string where;
  std::string type;
  std::vector<std::pair<std::string, std::string>> keys;

  CaseName& with(std::string_view key, std::string_view value);
  CaseName& with(std::string_view key, std::uint64_t value);

  std::optional<std::string_view> value(std::string_view key) const;
  std::optional<std::uint64_t> number(std::string_view key) const;
  std::uint64_t bytes() const { return number("bytes").value_or(0); }
  DataType data_type() const { return enum_named<DataType>(type).value(); }
  bool on_gpu() const { return where == "cuda" || where == "rocm"; }
  std::string str() const;

  // Empty for a name of another shape, such as one from a stock Google Benchmark program.
  static std::optional<CaseName> parse(std::string_view text);
};

}  // namespace assay
