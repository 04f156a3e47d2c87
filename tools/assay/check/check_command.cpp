#include "tools/assay/check/check_command.h"

#include <memory>

#include <CLI/CLI.hpp>

#include "support/core/files.h"
#include "tools/assay/check/formats.h"
#include "tools/assay/results/presentation.h"

namespace assay {

void CheckRun::add_flags(CLI::App& app) {
  app.add_option("RESULTS", results_, "Result files, logs, or folders of either")->required();
  app.add_option("--baseline", baselines_, "Results from known-good hardware; may be repeated")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_option("--ranges", ranges_, "Your own expected ranges, tried before the built-in ones")
      ->type_name("FILE");
  app.add_option("--threshold", threshold_,
                 "The least shortfall from siblings or the baseline that is a finding")
      ->type_name("PERCENT")
      ->capture_default_str();
  app.add_flag("--require_reference", require_reference_,
               "Exit 3 if a GPU or file has nothing to be judged by");
}

Assessment CheckRun::run(const Output& output, const OnResult& on_result) {
  Fleet baseline;
  Criteria criteria{parse_threshold(threshold_),
                    baselines_.empty() ? nullptr : &baseline,
                    {},
                    require_reference_};
  if (criteria.threshold >= 1) throw UsageError("bad threshold: no rate falls short by 100%");
  const std::vector<std::string> files = result_files(results_);
  const std::vector<std::string> baseline_files = result_files(baselines_);
  for (const auto& inputs : {files, baseline_files, {ranges_}}) output.require_usable(inputs);
  if (!ranges_.empty()) criteria.ranges = read_ranges(ranges_);
  for (ExpectedRange& range : read_ranges(data_file("expected_ranges.json"))) {
    criteria.ranges.push_back(std::move(range));
  }
  for (const bool in_baseline : {true, false}) {
    for_each_result(in_baseline ? baseline_files : files,
                    [&](const std::string& file, const Result& result) {
                      (in_baseline ? baseline : fleet_).add(file, result);
                      if (on_result) on_result(file, result, in_baseline);
                    });
  }
  return assess(fleet_, criteria);
}

Action add_check(CLI::App& app) {
  const auto check = std::make_shared<CheckRun>();
  const auto output = std::make_shared<Output>();
  app.description("Find the slow or faulty GPU, rank or host in one node's results or a fleet's");
  check->add_flags(app);
  output->add_flags(app);
  app.footer(
      "Each GPU is set against its siblings, the baseline and a table of expected ranges.\n"
      "Exit 1: a suspect, or wrong data. Exit 3: an incomplete file.\n\n"
      "Examples:\n"
      "  assay check node17.json\n"
      "  assay check fleet/ --baseline=golden.json --format=json -o suspects.json");
  return [check, output] {
    const Assessment assessment = check->run(*output);
    output->write(output->format == "json" ? to_json(assessment) : to_text(assessment));
    return assessment.exit_code();
  };
}

}  // namespace assay
