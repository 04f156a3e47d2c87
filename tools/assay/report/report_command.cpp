#include <memory>

#include <CLI/CLI.hpp>

#include "support/core/text.h"
#include "tools/assay/check/check.h"
#include "tools/assay/report/page.h"
#include "tools/assay/report/vendor_page.h"

namespace assay {
namespace {

struct ReportOptions {
  CheckRun check;
  std::string title = "Assay benchmark report";
  std::string gpu;
  Output page;
  Output verdict;
};

ExitCode run(ReportOptions& options) {
  if (options.page.path.empty()) throw UsageError("-o needs the name of a file");
  Page page;
  VendorPage vendor_page(options.gpu);
  const Assessment assessment = options.check.run(
      options.page, [&](const std::string& file, const Result& result, bool in_baseline) {
        if (options.gpu.empty()) page.add(file, result, in_baseline);
        if (!options.gpu.empty() && !in_baseline) vendor_page.add(file, result);
      });
  options.page.write(options.gpu.empty() ? page.html(options.title, options.check.fleet,
                                                     options.check.baseline, assessment)
                                         : vendor_page.html(assessment));
  options.verdict.write(options.verdict.format == "json" ? to_json(assessment)
                                                         : to_text(assessment) + "Report: " +
                                                               printable(options.page.path) + '\n');
  return assessment.exit_code();
}

}  // namespace

Command add_report(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  app.description("Write the verdict of check, with charts, as one offline HTML file");
  options->check.add_flags(app);
  app.add_option("-o,--output", options->page.path, "The HTML file")->type_name("FILE")->required();
  app.add_option("--gpu", options->gpu, "Write only this GPU's or RDMA port's case, for its vendor")
      ->type_name("UUID|SERIAL|HOST:N|HOST:PORT");
  app.add_option("--title", options->title, "The page's heading");
  app.add_option("--format", options->verdict.format, "Format of the verdict on standard output")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  app.footer(
      "The exit code is that of check. The page is written for exits 0, 1 and 3.\n\n"
      "Examples:\n"
      "  assay report node17.json -o node17.html\n"
      "  assay report fleet/ --baseline=golden.json --title='Rack 4 acceptance' -o rack4.html");
  return [options] { return run(*options); };
}

}  // namespace assay
