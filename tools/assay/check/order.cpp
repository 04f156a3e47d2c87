#include "tools/assay/check/order.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/spelling.h"
#include "support/core/text.h"
#include "tools/assay/check/host_list.h"

namespace assay {
namespace {

std::vector<std::string> ordered_hosts(const json::Value& root, bool is_list) {
  const std::vector<std::string> lists = is_list ? json::list_at(root, "hosts", json::as_text)
                                                 : std::vector{json::text_at(root, "hosts")};
  try {
    if (lists.empty()) throw UsageError("it names no host");
    return expand_host_list(join(lists, ","));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("'hosts': {}", error.what()));
  }
}

std::optional<int> ordered_count(const json::Value& root, std::string_view key) {
  const auto count = json::optional_at(root, key, json::as_int);
  if (count && *count < 0) throw UsageError(fmt::format("'{}' is negative", key));
  return count;
}

Order order_of(const json::Parsed& parsed, const std::string& file) {
  const json::Value& root = parsed.root;
  const std::vector<std::string> keys{"hosts", "gpus", "rdma_ports", "model", "ranges", "comment"};
  if (parsed.cut_off) throw UsageError("it is cut off");
  if (std::ranges::all_of(json::as_object(root),
                          [](auto& member) { return member.second.is_null(); }))
    throw UsageError("it expects nothing: give hosts, gpus or ranges");
  for (const auto& [key, member] : json::as_object(root)) {
    if (member.is_null() || std::ranges::count(keys, key) > 0) continue;
    throw UsageError(fmt::format("the key '{}' is none of {}{}", key, join(keys, ", "),
                                 did_you_mean(key, keys)));
  }
  Order order{.model = json::text_at(root, "model")};
  if (const json::Value* hosts = json::find(root, "hosts"))
    order.hosts = ordered_hosts(root, hosts->is_array());
  order.gpus = ordered_count(root, "gpus");
  order.rdma_ports = ordered_count(root, "rdma_ports");
  if (json::find(root, "ranges") != nullptr) order.ranges = ranges_in(root, file);
  for (ExpectedRange& range : order.ranges) range.is_ordered = true;
  return order;
}

}  // namespace

Order read_order(const std::filesystem::path& path) {
  try {
    return order_of(json::parse(read_json_text(path)), path.string());
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read --expect '{}': {}", path.string(), error.what()));
  }
}

}  // namespace assay
