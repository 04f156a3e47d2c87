#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/core/errors.h"

// Reads JSON that users give into nlohmann's tree, with errors that name the key:
//
//   const json::Parsed parsed = json::parse(read_json_text(path));
//   const auto lows = json::list_at(parsed.root, "ranges", [](const json::Value& range) {
//     return json::required_at(range, "low", json::as_number);
//   });
namespace assay {

// A whole file or pipe, of 1 GiB at most. Throws UsageError with the cause alone.
std::string read_json_text(const std::filesystem::path& path);

}  // namespace assay

namespace assay::json {

namespace detail {

// An object's members in the file's order. The builder only appends, which is much faster than a
// std::map or the library's ordered_map, so look members up with the functions below.
template <class Key, class Mapped, class... Ignored>
struct Members : std::vector<std::pair<Key, Mapped>> {
  using key_type = Key;
  using mapped_type = Mapped;
  using key_compare = std::equal_to<>;
};

}  // namespace detail

using Value = nlohmann::basic_json<detail::Members>;
using List = Value::array_t;
using Object = Value::object_t;

inline constexpr std::size_t kDeepestNesting = 32;
inline constexpr std::size_t kLongestList = 1'000'000;
inline constexpr std::size_t kMostValues = 64'000'000;

struct Parsed {
  Parsed() = default;
  Parsed(Parsed&&) = default;
  ~Parsed();  // unlike the library's, it needs no memory

  Value root;
  bool cut_off = false;
};

// Beyond strict JSON it takes what Google Benchmark leaves behind: NaN and Infinity, read as null,
// and text that stops half way, of which a list keeps its whole items.
// Throws UsageError for bad syntax and past a limit.
Parsed parse(std::string_view text);

// Says "expected WHAT at the top level", until `under_key` names the place.
struct Unexpected : UsageError {
  explicit Unexpected(std::string_view what);
  [[noreturn]] void throw_under(std::string_view key) const;
};

// Each throws Unexpected for another kind of value.
bool as_flag(const Value& value);
double as_number(const Value& value);
std::int64_t as_integer(const Value& value);
int as_int(const Value& value);
std::string as_text(const Value& value);
const List& as_list(const Value& value);
const Object& as_object(const Value& value);

// Null if the member is absent or null. Of a repeated key, the first counts: Google Benchmark
// repeats one for a counter that is named like one of its own fields.
const Value* find(const Value& object, std::string_view key);

// Says where a UsageError arose: "PLACE: cause".
auto reading(const std::string& place, const auto& read) {
  try {
    return read();
  } catch (const UsageError& error) {
    throw UsageError(place + ": " + error.what());
  }
}

template <class Convert>
decltype(auto) under_key(std::string_view key, const Value& value, Convert convert) {
  try {
    return convert(value);
  } catch (const Unexpected& error) {
    error.throw_under(key);
  }
}

template <class Convert>
decltype(auto) required_at(const Value& object, std::string_view key, Convert convert) {
  const Value* member = find(object, key);
  if (member == nullptr) throw Unexpected('"' + std::string(key) + '"');
  return under_key(key, *member, convert);
}

template <class Convert>
auto optional_at(const Value& object, std::string_view key, Convert convert) {
  const Value* member = find(object, key);
  return member != nullptr ? std::optional(under_key(key, *member, convert)) : std::nullopt;
}

// Empty if the member is absent.
template <class Convert>
auto list_at(const Value& object, std::string_view key, Convert convert) {
  std::vector<std::invoke_result_t<Convert, const Value&>> list;
  if (const Value* member = find(object, key)) {
    const List& items = under_key(key, *member, as_list);
    list.reserve(items.size());
    for (const Value& item : items) list.push_back(under_key(key, item, convert));
  }
  return list;
}

std::string text_at(const Value& object, std::string_view key);  // "" if absent
bool flag_at(const Value& object, std::string_view key);         // false if absent

}  // namespace assay::json
