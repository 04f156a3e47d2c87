#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "support/core/files.h"
#include "support/core/lists.h"
#include "tools/assay/check/check.h"
#include "tools/assay/results/inputs.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

void put_newest_first(std::vector<std::string>& files, Findings& findings) {
  std::map<std::string, std::int64_t> dates;
  for_each_result(files, findings, [&](const std::string& file, const Result& result) {
    const std::optional<std::int64_t> date = date_of(result);
    if (!date) throw UsageError(fmt::format("--latest needs dates, and '{}' has none", file));
    dates[file] = *date;
  });
  std::erase_if(files, [&](const std::string& file) { return !dates.contains(file); });
  std::ranges::stable_sort(files, std::greater{},
                           [&](const std::string& file) { return dates[file]; });
}

}  // namespace

std::string formatted(const Fleet& fleet, const Assessment& assessment, const std::string& format,
                      Action action) {
  if (format == "json") return to_json(assessment);
  if (format == "prometheus") return to_prometheus(fleet, assessment);
  if (format == "text") return to_text(assessment);
  std::vector<std::string> left_out;
  std::string hosts = to_host_list(assessment, left_out, action);
  for (const std::string& name : left_out)
    say(fmt::format("'{}' is suspect too, but is no plain host name", name));
  return hosts;
}

void CheckRun::add_flags(CLI::App& app) {
  app.add_option("RESULTS", results_, "Result files, logs, or folders of either")->required();
  app.add_option("--baseline", baselines_, "Results from known-good hardware; may be repeated")
      ->type_name("PATH")
      ->allow_extra_args(false);
  app.add_option("--ranges", ranges_, "Your own expected ranges, tried before the built-in ones")
      ->type_name("FILE");
  app.add_option("--expect", expect_, "The hosts, GPUs and ranges that were ordered, as JSON")
      ->type_name("FILE");
  app.add_option("--topology", topology_, "The switches, in the form of Slurm's topology.conf")
      ->type_name("FILE");
  app.add_flag("--latest", latest_,
               "Judge only the latest reading of each case on each GPU, link or job");
  app.add_option("--threshold", threshold_,
                 "The least shortfall from siblings or the baseline that is a finding")
      ->type_name("PERCENT")
      ->capture_default_str();
  app.add_flag_function(
      "--require_reference", [this](std::int64_t count) { require_reference_ = count > 0; },
      "Exit 3 if a component has nothing to be judged by. It is on, unless only the "
      "host's CPU was tested; --require_reference=false turns it off");
}

Criteria CheckRun::read_criteria(const Output& output, const OnResult& on_result) {
  Criteria criteria{.threshold = parse_threshold(threshold_),
                    .baseline = baselines_.empty() ? nullptr : &baseline,
                    .require_reference = require_reference_};
  if (criteria.threshold >= 1) throw UsageError("bad threshold: no rate falls short by 100%");
  const std::vector<std::string> baseline_files = result_files(baselines_, fleet.findings);
  for (const auto& inputs : {baseline_files, criteria_files()}) output.require_usable(inputs);
  if (!expect_.empty()) criteria.order = read_order(expect_);
  if (!topology_.empty()) criteria.topology = read_topology(topology_);
  fleet.ranges.oversubscription = criteria.order.oversubscription;
  fleet.ranges.all = criteria.order.ranges;
  if (!ranges_.empty()) append(fleet.ranges.all, read_ranges(ranges_));
  append(fleet.ranges.all, built_in_ranges(data_file("expected_ranges.json")));
  for_each_result(baseline_files, fleet.findings, [&](const auto& file, const Result& result) {
    baseline.add(file, result);
    if (on_result) on_result(file, result, true);
  });
  return criteria;
}

Assessment CheckRun::run(const Output& output, const OnResult& on_result) {
  std::vector<std::string> files = result_files(results_, fleet.findings);
  output.require_usable(files);
  const Criteria criteria = read_criteria(output, on_result);
  if (latest_) {
    put_newest_first(files, fleet.findings);
    fleet.keep_only_the_latest();
  }
  for_each_result(files, fleet.findings, [&](const std::string& file, const Result& result) {
    fleet.add(file, result);
    if (on_result) on_result(file, result, false);
  });
  return assess(fleet, criteria);
}

Command add_check(CLI::App& app) {
  const auto check = std::make_shared<CheckRun>();
  const auto output = std::make_shared<Output>();
  app.description("Give each node a verdict, with its cause and what to do");
  check->add_flags(app);
  output->add_flags(app, {"text", "json", "hostlist", "prometheus"});
  const auto* action =
      app.add_option("--action", "With --format=hostlist, the hosts with this action, as retest");
  app.footer(
      "Each GPU is set against its siblings, the baseline and a table of expected ranges.\n"
      "Exit 1: a suspect, or wrong data. Exit 3: something was not tested, or not judged.\n\n"
      "Examples:\n"
      "  assay check node17.json\n"
      "  assay check fleet/ --expect=order.json\n"
      "  assay check fleet/ --latest --format=hostlist");
  return [check, output, action] {
    const auto name = action->as<std::string>();
    const auto wanted = name.empty() ? Action::none : enum_named<Action>(name);
    if (!wanted || name == "none" || (action->count() > 0 && output->format != "hostlist")) {
      throw UsageError(
          "--action needs --format=hostlist, and takes retest, reconfigure, reset, drain or "
          "'return to vendor'");
    }
    const Assessment assessment = check->run(*output);
    output->write(formatted(check->fleet, assessment, output->format, *wanted));
    return assessment.exit_code();
  };
}

}  // namespace assay
