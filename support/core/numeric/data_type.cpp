#include "support/core/numeric/data_type.h"

#include <array>

#include "support/core/lists.h"

namespace assay {
namespace {

// In the order of the enumerators.
constexpr auto kTypeNames = std::to_array<std::string_view>(
    {"i8", "u8", "i32", "u32", "i64", "u64", "f8", "f8e5m2", "f16", "bf16", "tf32", "f32", "f64"});
constexpr auto kOpNames = std::to_array<std::string_view>({"sum", "prod", "min", "max", "avg"});

template <class Enum>
std::vector<Enum> enumerators(std::size_t count) {
  std::vector<Enum> all(count);
  for (std::size_t i = 0; i < count; ++i) all[i] = static_cast<Enum>(i);
  return all;
}

}  // namespace

std::string_view name_of(DataType type) { return kTypeNames.at(static_cast<std::size_t>(type)); }
std::string_view name_of(ReduceOp op) { return kOpNames.at(static_cast<std::size_t>(op)); }

std::optional<DataType> data_type_named(std::string_view name) {
  return enum_named<DataType>(kTypeNames, name);
}
std::optional<ReduceOp> reduce_op_named(std::string_view name) {
  return enum_named<ReduceOp>(kOpNames, name);
}

std::vector<DataType> all_data_types() { return enumerators<DataType>(kTypeNames.size()); }
std::vector<ReduceOp> all_reduce_ops() { return enumerators<ReduceOp>(kOpNames.size()); }

}  // namespace assay
