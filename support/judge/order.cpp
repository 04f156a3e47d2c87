#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/lists.h"
#include "support/core/results/json_document.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "support/judge/ranges.h"

namespace assay {
namespace {

// Other keys may hold the user's notes, but a misspelt one would widen the range in silence.
void refuse_misspelt_keys(const json::Value& entry) {
  const std::vector<std::string> keys{"devices",   "cases", "counter",         "min_size",
                                      "min_ranks", "high",  "low_when_shared", "component"};
  for (const auto& [key, member] : json::as_object(entry)) {
    if (member.is_null()) continue;
    const std::string hint = key == "comment" ? "" : did_you_mean(key, keys);
    if (!hint.empty()) throw UsageError(fmt::format("there is no key '{}'{}", key, hint));
  }
}

Range range_of(const json::Value& entry) {
  refuse_misspelt_keys(entry);
  const auto count = [&](std::string_view key) {
    const std::int64_t value = json::optional_at(entry, key, json::as_integer).value_or(0);
    return static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
  };
  json::required_at(entry, "cases", json::as_list);
  Range range{.devices = json::list_at(entry, "devices", json::as_text),
              .cases = json::list_at(entry, "cases", json::as_text),
              .min_size = count("min_size"),
              .counter = json::required_at(entry, "counter", json::as_text),
              .source = json::text_at(entry, "source"),
              .min_ranks = count("min_ranks"),
              .assay_only = json::flag_at(entry, "assay_only"),
              .is_guess = json::flag_at(entry, "guess")};
  const std::string link_name = json::text_at(entry, "percent_of");
  const auto link = enum_named<Range::Link>(link_name);
  if (!link) throw UsageError(fmt::format("no link is '{}'", link_name));
  range.percent_of = *link;
  if (metric_named(range.counter).better == Better::neither) {
    throw UsageError(fmt::format(
        "the counter '{}' is neither a rate, such as GBps, nor a time, such as real_time",
        range.counter));
  }
  json::required_at(entry, range.is_cap() ? "high" : "low", json::as_number);
  range.low = json::optional_at(entry, "low", json::as_number).value_or(range.low);
  range.high = json::optional_at(entry, "high", json::as_number).value_or(range.high);
  if ((range.is_cap() ? range.high : range.low) <= 0 || range.high < range.low)
    throw UsageError(fmt::format("{} to {} is not a range", range.low, range.high));
  range.low_when_shared = json::optional_at(entry, "low_when_shared", json::as_number);
  if (const auto component = json::optional_at(entry, "component", json::as_text)) {
    range.component = enum_named<Component>(*component);
    if (!range.component) throw UsageError(fmt::format("no component is '{}'", *component));
  }
  return range;
}

// The entries under "each" share their group's other keys. Of a repeated key, the first counts.
json::List ranges_of_group(const json::Value& group) {
  if (json::find(group, "each") == nullptr) return {group};
  json::List entries = json::required_at(group, "each", json::as_list);
  for (json::Value& entry : entries) {
    json::under_key("each", entry, json::as_object);
    append(entry.get_ref<json::Object&>(), json::as_object(group));
  }
  return entries;
}

std::vector<Range> ranges_in(const json::Value& object, const std::string& file) {
  std::vector<Range> ranges;
  for (const json::Value& entry : json::required_at(object, "ranges", json::as_list)) {
    try {
      for (const json::Value& whole : json::under_key("ranges", entry, ranges_of_group))
        ranges.emplace_back(range_of(whole)).file = file;
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("range {}: {}", ranges.size() + 1, error.what()));
    }
  }
  return ranges;
}

std::vector<std::string> ordered_hosts(const json::Value& root) {
  const auto lists = json::find(root, "hosts")->is_array()
                         ? json::list_at(root, "hosts", json::as_text)
                         : std::vector{json::text_at(root, "hosts")};
  if (lists.empty()) throw UsageError("'hosts': it names no host");
  return json::reading("'hosts'", [&] { return expand_host_list(join(lists, ",")); });
}

std::optional<int> ordered_count(const json::Value& root, std::string_view key) {
  const auto count = json::optional_at(root, key, json::as_int);
  if (count && *count < 0) throw UsageError(fmt::format("'{}' is negative", key));
  return count;
}

// An adapter's name stands for its first port.
std::map<std::string, double> ordered_ports(const json::Value& object) {
  std::map<std::string, double> ports;
  for (const auto& [name, member] : json::as_object(object)) {
    const double gbits = json::required_at(object, name, json::as_number);
    if (gbits <= 0) throw UsageError(fmt::format("the port '{}' needs a rate in Gb/s", name));
    ports[name.find(':') == std::string::npos ? name + ":1" : name] = gbits;
  }
  return ports;
}

Order order_of(const json::Parsed& parsed, const std::string& file) {
  const json::Value& root = parsed.root;
  const std::vector<std::string> keys{"hosts", "gpus",   "rdma_ports", "model", "oversubscription",
                                      "ports", "ranges", "comment"};
  if (parsed.cut_off) throw UsageError("it is cut off");
  const auto is_null = [](const auto& member) { return member.second.is_null(); };
  if (std::ranges::all_of(json::as_object(root), is_null))
    throw UsageError("it expects nothing: give hosts, gpus or ranges");
  for (const auto& [key, member] : json::as_object(root)) {
    if (member.is_null() || contains(keys, key)) continue;
    throw UsageError(fmt::format("the key '{}' is none of {}{}", key, join(keys, ", "),
                                 did_you_mean(key, keys)));
  }
  Order order{.model = json::text_at(root, "model")};
  if (json::find(root, "hosts") != nullptr) order.hosts = ordered_hosts(root);
  order.gpus = ordered_count(root, "gpus");
  order.rdma_ports = ordered_count(root, "rdma_ports");
  order.ports = json::optional_at(root, "ports", ordered_ports).value_or(order.ports);
  order.oversubscription = json::optional_at(root, "oversubscription", json::as_number).value_or(1);
  if (order.oversubscription < 1) throw UsageError("'oversubscription' is under 1: give 2 for 2:1");
  if (json::find(root, "ranges") != nullptr) order.ranges = ranges_in(root, file);
  for (Range& range : order.ranges) range.is_ordered = true;
  return order;
}

}  // namespace

std::vector<Range> read_ranges(const std::filesystem::path& path) {
  return json::reading(fmt::format("cannot read the ranges in '{}'", path.string()), [&] {
    const json::Parsed parsed = json::parse(read_json_text(path));
    if (parsed.cut_off) throw UsageError("it is cut off");
    return ranges_in(parsed.root, path.string());
  });
}

std::vector<Range> built_in_ranges(const std::filesystem::path& path) {
  std::vector<Range> ranges = read_ranges(path);
  for (Range& range : ranges) range.file.clear();
  return ranges;
}

Order read_order(const std::filesystem::path& path) {
  return json::reading(fmt::format("cannot read --expect '{}'", path.string()),
                       [&] { return order_of(json::parse(read_json_text(path)), path.string()); });
}

}  // namespace assay
