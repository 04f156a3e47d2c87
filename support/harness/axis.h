#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/core/results/case_name.h"

// One way in which a family's cases differ. A family has a case for each combination of its axes'
// values, and each value becomes a part of the case's name:
//
//   Axis("operation", {"copy", "scale"})                    // stream/copy/..., stream/scale/...
//   Axis("block", {{256}, {1024, /*usual=*/false}})         // .../block:256, .../block:1024
//
// Catalogue makes the axes that flags control: sizes, types and reductions.
namespace assay {

struct AxisValue {
  // NOLINTBEGIN(google-explicit-constructor): a list of values reads best bare
  AxisValue(const char* word, bool is_usual = true) : text(word), usual(is_usual) {}
  AxisValue(std::string word, bool is_usual = true) : text(std::move(word)), usual(is_usual) {}
  AxisValue(std::uint64_t number, bool is_usual = true)
      : text(std::to_string(number)), usual(is_usual) {}
  // NOLINTEND(google-explicit-constructor)

  std::string text;   // if it is empty, the name goes without this key
  bool usual;         // presets, and the run with no filter, take only the usual values
  bool rare = false;  // of a where, type or op: runs only if the filter singles it out
  std::vector<std::pair<std::string, std::string>> further_keys;  // as n and k, after m
};

using AxisValues = std::vector<AxisValue>;

// The `name` of each row of a table.
template <class Table>
AxisValues names_in(const Table& table) {
  AxisValues values;
  for (const auto& row : table) values.emplace_back(std::string(row.name));
  return values;
}

struct Axis {
  // Gets the name as far as the axes before this one have filled it in.
  using ValuesFor = std::function<AxisValues(const CaseName& outer)>;

  // The key is "operation", "where", "type", or one of your own.
  Axis(std::string its_key, AxisValues fixed)
      : key(std::move(its_key)),
        values([all = std::move(fixed)](const CaseName&) { return all; }) {}
  Axis(std::string its_key, ValuesFor dependent)
      : key(std::move(its_key)), values(std::move(dependent)) {}

  std::string key;
  ValuesFor values;
};

}  // namespace assay
