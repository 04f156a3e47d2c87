#include "support/harness/sync/serialize.h"

#include <nlohmann/json.hpp>

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& message, const std::optional<Value>& value) {
    message = value ? json(*value) : json();
  }
  static void from_json(const json& message, std::optional<Value>& value) {
    value = message.is_null() ? std::nullopt : std::optional(message.get<Value>());
  }
};

namespace assay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Amount, bytes, flops, peak, is_collective, bus_factor, messages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, launches, samples, mean_ns, best_ns, sample_cv, extras,
                                   amount, series)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Telemetry, rank, figures, throttle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mismatch, text, count, index, address, expected_bits,
                                   actual_bits, sm, never_written, library)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankReport, repetitions, telemetry, counters, warnings, mismatch,
                                   details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankMetadata, facts, figures, versions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Health, kind, name, facts, before)

// MessagePack keeps every bit of a double, and any bytes in a text.
template <class Message>
std::string pack(const Message& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(message), bytes);
  return bytes;
}

template <class Message>
Message unpack(const std::string& bytes) {
  return nlohmann::json::from_msgpack(bytes).get<Message>();
}

template std::string pack(const Attributes&);
template std::string pack(const RankMetadata&);
template std::string pack(const RankReport&);
template std::string pack(const std::vector<Health>&);
template std::vector<Health> unpack(const std::string&);
template Attributes unpack(const std::string&);
template RankMetadata unpack(const std::string&);
template RankReport unpack(const std::string&);

}  // namespace assay
