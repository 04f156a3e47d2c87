#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "support/core/errors.h"
#include "support/core/results/case_name.h"
#include "support/core/results/result_json.h"
#include "tools/assay/import/import_log.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/triage.h"

// Any bytes are either refused with a UsageError or give a result that keeps its promises.
namespace assay {
namespace {

void require(bool promise, const char* what) {
  if (promise) return;
  std::fprintf(stderr, "broken promise: %s\n", what);
  std::abort();
}

void check_import(std::string_view log) {
  const ImportHints hints{
      .collective = "all_gather", .type = "f32", .ranks = 2, .elements = 1000, .calls = 10};
  const Result result =
      import_log(LineReader::from_text(log), log.size() % 4 == 0 ? hints : ImportHints{});
  for (const Row& row : result.rows) {
    const auto name = CaseName::parse(row.run_name);
    require(name && name->str() == row.run_name, "a row has a case name");
    require(std::isfinite(row.time_ns) && row.time_ns > 0, "a row has a time");
    const bool checkable = name->value("place") != "in" && name->value("bytes");
    require(!result.checked || !checkable || row.counters.contains("wrong"),
            "a checked run has checked rows");
  }
  require(result.complete == result.stopped.empty(), "a log that is cut short says where");
  to_json(result);
}

void check_triage(std::string_view log) {
  static const triage::VendorCode vendor = triage::VendorCode::load();
  triage::Triage triage(vendor);
  LineReader reader = LineReader::from_text(log);
  triage.read(reader);
  const triage::Outcome outcome = triage.outcome();
  triage::render_text(outcome);
  triage::render_json(outcome);
}

}  // namespace
}  // namespace assay

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const auto check : {assay::check_import, assay::check_triage}) {
    try {
      check({reinterpret_cast<const char*>(data), size});
    } catch (const assay::UsageError& refusal) {
      assay::require(std::string_view(refusal.what()).find("vendor_code") == std::string_view::npos,
                     "the list of vendor code is there");
    }
  }
  return 0;
}
