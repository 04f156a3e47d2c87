#include "tools/assay/check/check_command.h"

#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/files.h"
#include "support/core/text.h"
#include "tools/assay/check/formats.h"
#include "tools/assay/results/dates.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// For each file that is some node's latest, its hosts that have a later one.
std::map<std::string, std::set<std::string>> latest_files(const std::vector<std::string>& files) {
  std::map<std::string, std::pair<std::int64_t, std::string>> latest;  // by node
  std::map<std::string, std::vector<std::string>> nodes_in;
  for_each_result(files, [&](const std::string& file, const Result& result) {
    const std::optional<std::int64_t> date = date_of(result);
    if (!date) throw UsageError(fmt::format("--latest needs dates, and '{}' has none", file));
    nodes_in[file] = RankTable(file, result).job().nodes();
    for (const std::string& node : nodes_in[file]) {
      if (!latest.contains(node) || latest[node].first <= *date) latest[node] = {*date, file};
    }
  });
  std::map<std::string, std::set<std::string>> superseded;
  for (const auto& [node, newest] : latest) superseded[newest.second];
  for (auto& [file, hosts] : superseded) {
    for (const std::string& node : nodes_in[file]) {
      if (latest[node].second != file) hosts.insert(node);
    }
  }
  return superseded;
}

std::string formatted(const Assessment& assessment, const std::string& format) {
  if (format == "json") return to_json(assessment);
  if (format == "prometheus") return to_prometheus(assessment);
  if (format == "text") return to_text(assessment);
  std::vector<std::string> left_out;
  std::string hosts = to_host_list(assessment, left_out);
  for (const std::string& name : left_out)
    fmt::print(stderr, "assay: '{}' is suspect too, but is no plain host name\n", printable(name));
  return hosts;
}

}  // namespace

void CheckRun::add_flags(CLI::App& app) {
  app.add_option("RESULTS", results_, "Result files, logs, or folders of either")->required();
  app.add_option("--baseline", baselines_, "Results from known-good hardware; may be repeated")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_option("--ranges", ranges_, "Your own expected ranges, tried before the built-in ones")
      ->type_name("FILE");
  app.add_option("--expect", expect_, "The hosts, GPUs and ranges that were ordered, as JSON")
      ->type_name("FILE");
  app.add_flag("--latest", latest_, "Judge only each node's latest result");
  app.add_option("--threshold", threshold_,
                 "The least shortfall from siblings or the baseline that is a finding")
      ->type_name("PERCENT")
      ->capture_default_str();
  app.add_flag("--require_reference", require_reference_,
               "Exit 3 if a component that was tested has nothing to be judged by");
}

Assessment CheckRun::run(const Output& output, const OnResult& on_result) {
  Fleet baseline;
  Criteria criteria{parse_threshold(threshold_),
                    baselines_.empty() ? nullptr : &baseline,
                    {},
                    require_reference_};
  if (criteria.threshold >= 1) throw UsageError("bad threshold: no rate falls short by 100%");
  std::vector<std::string> files = result_files(results_);
  const std::vector<std::string> baseline_files = result_files(baselines_);
  for (const auto& inputs : {files, baseline_files, {ranges_}, {expect_}})
    output.require_usable(inputs);
  if (!expect_.empty()) criteria.order = read_order(expect_);
  std::vector<ExpectedRange> ranges = criteria.order.ranges;
  if (!ranges_.empty()) std::ranges::move(read_ranges(ranges_), std::back_inserter(ranges));
  std::ranges::move(built_in_ranges(data_file("expected_ranges.json")), std::back_inserter(ranges));
  fleet_ = Fleet(std::move(ranges));
  std::map<std::string, std::set<std::string>> superseded;
  if (latest_) {
    superseded = latest_files(files);
    std::erase_if(files, [&](const std::string& file) { return !superseded.contains(file); });
  }
  for (const bool in_baseline : {true, false}) {
    for_each_result(
        in_baseline ? baseline_files : files, [&](const std::string& file, const Result& result) {
          in_baseline ? baseline.add(file, result) : fleet_.add(file, result, superseded[file]);
          if (on_result) on_result(file, result, in_baseline);
        });
  }
  return assess(fleet_, criteria);
}

Action add_check(CLI::App& app) {
  const auto check = std::make_shared<CheckRun>();
  const auto output = std::make_shared<Output>();
  app.description("Give each node a verdict, with its cause and what to do");
  check->add_flags(app);
  output->add_flags(app, {"text", "json", "hostlist", "prometheus"});
  app.footer(
      "Each GPU is set against its siblings, the baseline and a table of expected ranges.\n"
      "Exit 1: a suspect, or wrong data. Exit 3: an incomplete file.\n\n"
      "Examples:\n"
      "  assay check node17.json\n"
      "  assay check fleet/ --expect=order.json --require_reference\n"
      "  assay check fleet/ --latest --format=hostlist");
  return [check, output] {
    const Assessment assessment = check->run(*output);
    output->write(formatted(assessment, output->format));
    return assessment.exit_code();
  };
}

}  // namespace assay
