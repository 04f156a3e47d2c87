// What ranks send each other, and how it is packed.

#include <set>

#include <nlohmann/json.hpp>

#include "support/harness/measure/timing.h"
#include "support/harness/startup/environment.h"
#include "support/harness/sync/lockstep.h"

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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RankMetadata, facts, figures, versions, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Health, kind, name, facts, before)

// MessagePack keeps every bit of a double, and any bytes in a text.
template <class Message>
static std::string pack(const Message& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(message), bytes);
  return bytes;
}

template <class Message>
Message Lockstep::from_rank_zero(const Message& own) {
  const auto bytes = together([&](const Communicator& all) { return all.broadcast(pack(own)); });
  return nlohmann::json::from_msgpack(bytes).template get<Message>();
}

template <class Message>
std::vector<Message> Lockstep::to_rank_zero(const Message& own) {
  std::vector<Message> messages;
  for (const auto& bytes : together([&](const Communicator& all) { return all.gather(pack(own)); }))
    messages.push_back(nlohmann::json::from_msgpack(bytes).template get<Message>());
  return messages;
}

using GroupsByCase = std::map<std::string, std::set<std::vector<int>>>;

template std::string Lockstep::from_rank_zero(const std::string&);
template std::set<std::string> Lockstep::from_rank_zero(const std::set<std::string>&);
template Attributes Lockstep::from_rank_zero(const Attributes&);
template GroupsByCase Lockstep::from_rank_zero(const GroupsByCase&);
template std::vector<RankMetadata> Lockstep::to_rank_zero(const RankMetadata&);
template std::vector<RankReport> Lockstep::to_rank_zero(const RankReport&);
template std::vector<std::vector<Health>> Lockstep::to_rank_zero(const std::vector<Health>&);

}  // namespace assay
