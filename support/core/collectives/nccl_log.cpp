#include "support/core/collectives/nccl_log.h"

#include <algorithm>

#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::string_view kTransportKey = "nccl_transport";
constexpr std::string_view kGpuDirectKey = "nccl_gpudirect";
constexpr std::string_view kNetworkKey = "nccl_network";
constexpr std::string_view kChannelsKey = "nccl_channels";

// Calls `read` with what follows each "NCCL INFO ", up to the next one or the end of the line.
template <class Read>
void for_each_info(std::string_view log, Read read) {
  constexpr std::string_view kMarker = "NCCL INFO ";
  constexpr std::size_t kLongestMessage = 200;
  for (log = after(log, kMarker); !log.empty(); log = after(log, kMarker)) {
    const std::string_view message = before(log, kMarker).substr(0, kLongestMessage);
    read(message.substr(0, message.find_first_of("\r\n")));
  }
}

std::optional<std::uint64_t> first_number(std::string_view text) {
  return parse_number<std::uint64_t>(leading_digits(text));
}

// Output of another process may have landed in the middle of a line.
bool is_plain_name(std::string_view text) {
  constexpr std::size_t kLongest = 48;
  const auto fits = [](char c) { return is_name_character(c) || c == '-' || c == ' '; };
  return !text.empty() && text.size() <= kLongest && std::ranges::all_of(text, fits);
}

// A plug-in's name may have spaces. Where newlines were lost, the next line's host:pid follows it.
std::string_view network_name(std::string_view text) {
  const std::size_t end = text.find_first_of(":[#");
  return trim(end == kNowhere ? text : text.substr(0, text.rfind(' ', end)));
}

// NCCL 2.22 and 2.23 log the index where later versions log the name.
std::string named(std::string_view word, const std::vector<std::string_view>& names) {
  const auto index = parse_number<std::size_t>(word);
  return std::string(index && *index < names.size() ? names[*index] : word);
}

Attributes algorithm_details(std::string_view choice) {
  Attributes details;
  if (choice.starts_with("Algo ")) {
    details["algorithm"] =
        named(before(after(choice, "Algo "), " "),
              {"TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"});
    details["protocol"] = named(before(after(choice, "proto "), " "), {"LL", "LL128", "SIMPLE"});
    const std::string_view range = after(choice, "}={");
    const auto low = first_number(range);
    const auto high = first_number(after(range, ".."));
    if (low && high && *high >= *low) details["channels"] = std::to_string(*high - *low + 1);
  } else if (choice.starts_with("Kernel ")) {  // on symmetric memory
    details["algorithm"] = before(after(choice, "Kernel "), " ");
    if (const auto channels = first_number(after(choice, "nchannels ")))
      details["channels"] = std::to_string(*channels);
  } else if (choice.starts_with("cudaMemcpy")) {
    details["algorithm"] = "COPY_ENGINE";
  }
  std::erase_if(details, [](const auto& detail) { return !is_plain_name(detail.second); });
  return details;
}

}  // namespace

void NcclTransports::read(std::string_view log) {
  for_each_info(log, [this](std::string_view message) {
    if (starts_with_any(message, {"Channel ", "Ring ", "CollNet "})) {
      read_connection(before(message, " via "), after(message, " via "));
    } else if (starts_with_any(message, {"NVLS comm ", "Connected NVLS tree"})) {
      add(kTransportKey, "NVLS");
    } else if (message.starts_with("Using network ")) {
      add(kNetworkKey, network_name(after(message, "Using network ")));
    } else if (first_number(message) && after(message, " ").starts_with("coll channels")) {
      add(kChannelsKey, before(message, " "));
    }
  });
}

void NcclTransports::read_connection(std::string_view peers, std::string_view transport) {
  if (transport.starts_with("P2P/")) {
    add(kTransportKey, transport.starts_with("P2P/MNNVL") ? "MNNVL" : "P2P");
  } else if (starts_with_any(transport, {"SHM", "direct shared memory"})) {
    add(kTransportKey, "SHM");
  } else if (starts_with_any(transport, {"NET/", "COLLNET/"})) {
    const std::string_view path = after(transport, "/");  // as in IB/0/GDRDMA
    const std::string_view name = before(path, "/");
    const std::string_view device = before(after(path, "/"), " ");
    if (!is_plain_name(name) || !first_number(device)) return;
    add(kTransportKey, transport.starts_with("NET/") ? name : "CollNet");
    if (contains(device, "/GDRDMA")) {
      add(kGpuDirectKey, "on");
    } else if (peers.ends_with("[send]")) {
      sends_through_host_ = true;
    } else {
      add(kGpuDirectKey, "off");
    }
  }
}

void NcclTransports::add(std::string_view key, std::string_view value) {
  constexpr std::size_t kMostValues = 16;
  if (!is_plain_name(value)) return;
  std::set<std::string>& values = values_[std::string(key)];
  if (values.size() < kMostValues) values.emplace(value);
}

void NcclTransports::merge(const Attributes& facts) {
  for (const std::string_view key : {kTransportKey, kGpuDirectKey, kNetworkKey, kChannelsKey}) {
    const std::string values = fact_or(facts, key);
    for (const std::string_view value : split(values, ',')) add(key, trim(value));
  }
}

Attributes NcclTransports::facts() const {
  Attributes facts;
  for (const auto& [key, values] : values_) {
    const bool mixed = key == kGpuDirectKey && values.size() > 1;
    facts[key] = mixed ? "mixed" : join({values.begin(), values.end()}, ", ");
  }
  // On some sound PCIe platforms NCCL uses GPUDirect only to receive, so a send decides last.
  if (sends_through_host_) facts.emplace(kGpuDirectKey, "off");
  return facts;
}

void merge_details(Attributes& details, const Attributes& more) {
  NcclTransports transports;
  transports.merge(details);
  transports.merge(more);
  details.insert(more.begin(), more.end());
  for (const auto& [key, value] : transports.facts()) details[key] = value;
}

bool uses_network(std::string_view transports) {
  // The last is what release 1.0 wrote. "none (...)" is no name at all.
  return std::ranges::any_of(split(transports, ','), [&](std::string_view transport) {
    return is_plain_name(transport) &&
           !is_one_of(trim(transport), {"P2P", "MNNVL", "SHM", "NVLS", "within one node"});
  });
}

std::vector<NcclAlgorithm> nccl_algorithms(std::string_view log) {
  constexpr std::string_view kArrow = " Bytes -> ";
  std::vector<NcclAlgorithm> algorithms;
  for_each_info(log, [&](std::string_view message) {
    Attributes details = algorithm_details(after(message, kArrow));
    if (!details.contains("algorithm")) return;
    const std::string_view call = before(message, kArrow);  // as in "Reduce: 1024"
    const std::size_t size_at = call.rfind(' ') + 1;
    const auto bytes = parse_number<std::uint64_t>(call.substr(size_at));
    const std::string_view collective = call.substr(0, std::min(size_at, call.find_first_of(": ")));
    if (bytes) algorithms.push_back({std::string(collective), *bytes, std::move(details)});
  });
  return algorithms;
}

}  // namespace assay
