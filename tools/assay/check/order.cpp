#include "tools/assay/check/order.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/spelling.h"
#include "support/core/text.h"
#include "tools/assay/check/host_list.h"

namespace assay {
namespace {

std::vector<std::string> ordered_hosts(const JsonValue& value) {
  const bool is_list = value.kind() == JsonValue::Kind::list;
  std::vector<std::string> lists;
  for (const JsonValue& item : is_list ? value.items() : std::vector{value})
    lists.push_back(item.text());
  try {
    if (lists.empty()) throw UsageError("it names no host");
    return expand_host_list(join(lists, ","));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("'hosts': {}", error.what()));
  }
}

int ordered_count(const JsonValue& value) {
  const int count = value.small_integer();
  if (count < 0) throw UsageError(fmt::format("'{}' is negative", value.key()));
  return count;
}

Order order_of(const JsonValue& root, const std::string& file) {
  const std::vector<std::string> keys{"hosts", "gpus", "rdma_ports", "model", "ranges", "comment"};
  if (root.cut_off()) throw UsageError("it is cut off");
  if (root.members().empty()) throw UsageError("it expects nothing: give hosts, gpus or ranges");
  for (const JsonValue& member : root.members()) {
    if (std::ranges::count(keys, member.key()) > 0) continue;
    throw UsageError(fmt::format("the key '{}' is none of {}{}", member.key(), join(keys, ", "),
                                 did_you_mean(member.key(), keys)));
  }
  Order order{.model = root.text_at("model")};
  if (const auto hosts = root.find("hosts")) order.hosts = ordered_hosts(*hosts);
  if (const auto gpus = root.find("gpus")) order.gpus = ordered_count(*gpus);
  if (const auto ports = root.find("rdma_ports")) order.rdma_ports = ordered_count(*ports);
  if (root.find("ranges")) order.ranges = ranges_in(root, file);
  for (ExpectedRange& range : order.ranges) range.is_ordered = true;
  return order;
}

}  // namespace

Order read_order(const std::filesystem::path& path) {
  try {
    return order_of(JsonDocument(read_json_text(path)).root(), path.string());
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read --expect '{}': {}", path.string(), error.what()));
  }
}

}  // namespace assay
