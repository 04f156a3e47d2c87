#pragma once

#include <optional>

#include <nlohmann/json.hpp>

namespace assay {

using Json = nlohmann::ordered_json;

inline Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

template <class Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

inline std::string dumped(const Json& whole) {
  return whole.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace assay
