// The verdicts for scripts and a scheduler.

#include "support/core/lists.h"
#include "support/judge/host_list.h"
#include "tools/assay/check/check.h"
#include "tools/assay/results/json_output.h"

namespace assay {
namespace {

Json finding_json(const Finding* fault) {
  const Finding& finding = *fault;
  const Place& place = *finding.place;
  return {{"host", or_null(place.host)},
          {"device", or_null(place.device)},
          {"index", or_null(place.index)},
          {"rank", or_null(place.rank)},
          {"case", finding.name},
          {"problem", finding.problem},
          {"component", name_of(finding.component)},
          {"action", name_of(finding.action)},
          {"reason", finding.reason()},
          {"basis", name_of(finding.basis)},
          {"value", or_null(finding.value)},
          {"expected", or_null(finding.expected)},
          {"unit", or_null(finding.unit)},
          {"cause", or_null(finding.cause)},
          {"label", place.label()},
          {"model", or_null(place.model)},
          {"port", or_null(place.kind == Place::Kind::port ? place.name : "")},
          {"uuid", or_null(place.uuid)},
          {"bus_id", or_null(place.bus_id)},
          {"file", place.file}};
}

Json node_json(const NodeVerdict& node, const Assessment& assessment) {
  Json components;
  for (const NodeComponent component : enumerators<NodeComponent>())
    components[std::string(name_of(component))] =
        name_of(node.components.at(static_cast<std::size_t>(component)));
  const auto problem_json = [&](const NodeProblem& problem) -> Json {
    const Finding& first = assessment.all[problem.findings.front()];
    return {{"problem", first.problem},
            {"where", or_null(problem.where)},
            {"case", or_null(first.name)},
            {"reason", first.reason()}};
  };
  return {{"host", node.host},
          {"verdict", name_of(node.verdict)},
          {"action", name_of(node.action)},
          {"components", components},
          {"findings", transformed(node.problems, problem_json)},
          {"incomplete", node.gaps}};
}

}  // namespace

std::string to_json(const Assessment& assessment) {
  const auto node = [&](const NodeVerdict& own) { return node_json(own, assessment); };
  Json whole{{"verdict", name_of(assessment.verdict)},
             {"nodes", transformed(assessment.nodes, node)},
             {"suspects", transformed(node_faults(assessment), finding_json)},
             {"fabric", Json::array()},
             {"findings_left_out", assessment.left_out},
             {"incomplete", assessment.texts(Severity::gap)},
             {"without_reference", assessment.without_reference},
             {"drills", assessment.drills},
             {"warnings", assessment.texts(Severity::warning)},
             {"files", assessment.files},
             {"gpus", assessment.gpus},
             {"figures", assessment.figures},
             {"judged", assessment.judged}};
  for (const NodeProblem& problem : assessment.fabric) {
    const Finding& first = assessment.all[problem.findings.front()];
    const char* kind = first.place->kind == Place::Kind::rail ? "rail" : "switch";
    whole["fabric"].push_back({{"kind", first.place->kind == Place::Kind::spine ? "spine" : kind},
                               {"name", first.place->name},
                               {"hosts", first.place->nodes()},
                               {"reason", first.reason()},
                               {"case", first.name}});
  }
  return dumped(whole);
}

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

}  // namespace assay
