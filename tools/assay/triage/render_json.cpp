
#include "tools/assay/results/json_output.h"
#include "tools/assay/triage/finding.h"

namespace assay::triage {

// nlohmann finds these by the type's namespace.
static void to_json(Json& json, const Finding& finding) {
  json = {{"kind", name_of(finding.kind)},
          {"what", finding.what},
          {"kernel", or_null(finding.kernel)},
          {"function", or_null(finding.function)},
          {"place", or_null(finding.place)},
          {"origin", finding.vendor_reason.empty() ? "user" : "library"},
          {"reason", or_null(finding.vendor_reason)},
          {"fails", finding.fails},
          {"count", finding.count},
          {"ranks", finding.ranks},
          {"log", finding.log},
          {"line", finding.line}};
  if (finding.kind == Kind::race) {
    json["hazards"] = finding.hazards;
    json["other_places"] = finding.other_places;
  }
  if (finding.kind == Kind::leak) json["leaked_bytes"] = finding.leaked_bytes;
}

static void to_json(Json& json, const Cause& cause) {
  json = {{"kind", name_of(cause.stop)}, {"evidence", cause.evidence}, {"count", cause.count}};
}

static void to_json(Json& json, const Run& run) {
  json = {{"tool", run.tool},
          {"rank", or_null(run.rank)},
          {"log", run.log},
          {"skipped_libraries", run.skipped_libraries},
          {"peak_memory_bytes", or_null(run.peak_memory)},
          {"memory_limit_bytes", or_null(run.memory_limit)}};
}

std::string render_json(const Outcome& outcome) {
  return dumped({{"verdict", name_of(outcome.verdict())},
                 {"kernels", outcome.kernels()},
                 {"cause", or_null(outcome.cause())},
                 {"causes", outcome.causes},
                 {"findings", outcome.findings},
                 {"notes", outcome.notes},
                 {"logs", outcome.logs},
                 {"runs", outcome.runs},
                 {"peak_memory_bytes", or_null(outcome.peak_memory())},
                 {"memory_limit_bytes", or_null(outcome.memory_limit())}});
}

}  // namespace assay::triage
