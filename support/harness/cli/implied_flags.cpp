#include "support/harness/cli/implied_flags.h"

#include <fmt/core.h>

#include "support/core/results/inference.h"

namespace assay {

Attributes flags_implied_by(const CaseName& name) {
  Attributes flags;
  const auto imply = [&](const char* flag, std::string_view key) {
    if (const auto value = name.value(key)) flags[flag] = *value;
  };
  const auto text = [&](std::string_view key) { return name.value(key).value_or(""); };
  imply("sizes", "bytes");
  imply("groups", "groups");
  if (name.value("k")) flags["shapes"] = fmt::format("{}x{}x{}", text("m"), text("n"), text("k"));
  if (!is_assays_family(name.family)) return flags;  // a user's other keys have their own meaning

  for (const char* key : {"batch", "root", "graph", "aggregated", "blocking", "cta_policy"})
    imply(key, key);
  if (name.value("registered"))
    flags["register_as"] = text("registered") == "2" ? "symmetric" : "local";
  if (text("via") == "network") flags["network_only"] = "true";
  const bool is_in_place = text("place") == "in" && name.value("bytes");  // or only empty calls run
  if (name.family == "nccl" && (is_in_place || text("bytes") == "0")) {
    flags["nccl_tests_extras"] = "true";
    if (text("bytes") == "0") flags["sizes"] = "1";  // which rounds down to an empty call
  }
  if (name.family != "soak" || !name.value("seconds")) return flags;

  imply("soak_each", "seconds");
  imply("ops", "op");
  flags["types"] = name.type;
  if (name.value("period_ms")) flags["pulse"] = fmt::format("{}ms", text("period_ms"));
  if (name.operation.find('_') != std::string::npos) flags["rotate"] = "true";
  return flags;
}

}  // namespace assay
