// The verdicts for a scheduler and for monitoring.

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "tools/assay/check/formats.h"

namespace assay {
namespace {

std::string label_value(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace

std::string to_host_list(const Assessment& assessment, std::vector<std::string>& left_out,
                         Action action) {
  std::set<std::string> files;  // a log that names no host goes by its file's name
  for (const Finding& finding : assessment.all) {
    if (finding.place) files.insert(finding.place->file);
  }
  std::vector<std::string> hosts;
  for (const NodeVerdict& node : assessment.nodes) {
    if (action == Action::none ? !node.to_drain : node.action != action) continue;
    const std::string name = fact_or(assessment.ordered_names, node.host, node.host);
    (!files.contains(node.host) && is_plain_host_name(name) ? hosts : left_out).push_back(name);
  }
  return hosts.empty() ? "" : compress_host_list(hosts) + '\n';
}

std::string to_prometheus(const Assessment& assessment) {
  std::string text;
  const auto metric = [&](std::string_view name, std::string_view help, const auto& samples_of) {
    text += fmt::format("# HELP assay_{0} {1}\n# TYPE assay_{0} gauge\n", name, help);
    for (const NodeVerdict& node : assessment.nodes) {
      samples_of(node, [&](const std::string& labels, std::size_t value) {
        text +=
            fmt::format("assay_{}{{host={}{}}} {}\n", name, label_value(node.host), labels, value);
      });
    }
  };
  metric("node_healthy", "1 if all that was tested on the node was judged and passed.",
         [](const NodeVerdict& node, const auto& add) {
           add("", node.verdict == NodeState::healthy);
         });
  metric("node_verdict", "Always 1. The labels give the verdict and what to do.",
         [](const NodeVerdict& node, const auto& add) {
           add(fmt::format(R"(,verdict="{}",action="{}")", name_of(node.verdict),
                           name_of(node.action)),
               1);
         });
  metric("node_problems", "The number of distinct problems found on the node.",
         [](const NodeVerdict& node, const auto& add) { add("", node.problems.size()); });
  metric("component_status", "Always 1. The status is passed, failed, not judged or not tested.",
         [](const NodeVerdict& node, const auto& add) {
           for (std::size_t k = 0; k < kNodeComponents; ++k) {
             add(fmt::format(R"(,component="{}",status="{}")",
                             name_of(static_cast<NodeComponent>(k)), name_of(node.components[k])),
                 1);
           }
         });
  return text + fmt::format(
                    "# HELP assay_fabric_problems The number of slow switches and rails.\n"
                    "# TYPE assay_fabric_problems gauge\nassay_fabric_problems {}\n",
                    assessment.fabric.size());
}

}  // namespace assay
