#pragma once

#include <nlohmann/json.hpp>

#include "support/judge/changes/environment.h"

namespace assay {

using Json = nlohmann::ordered_json;

inline Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

template <class Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

inline Json json_of(const std::vector<EnvironmentChange>& changes) {
  Json list = Json::array();
  for (const auto& [key, before, after] : changes)
    list.push_back({{"key", key}, {"base", or_null(before)}, {"new", or_null(after)}});
  return list;
}

inline std::string dumped(const Json& whole) {
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace assay
