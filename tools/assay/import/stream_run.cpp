#include "tools/assay/import/stream_run.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/numeric/data_type.h"
#include "support/core/results/case_name.h"

namespace assay::logs {
namespace {

using Tool = StreamRun::Tool;

constexpr auto kKernels = std::to_array<StreamKernel>({{"copy", "copy", 2},
                                                       {"scale", "scale", 2},
                                                       {"mul", "scale", 2},
                                                       {"add", "add", 3},
                                                       {"triad", "triad", 3},
                                                       {"dot", "dot", 2},
                                                       {"nstream", "nstream", 4},
                                                       {"read", "read", 1}});
constexpr std::uint64_t kBabelElements = std::uint64_t{1} << 25U;
constexpr std::uint64_t kMostElements = std::uint64_t{1} << 56U;

std::string where_of(const StreamRun& run, ImportContext& log) {
  std::string model = lower_case(run.implementation);
  if (model.empty()) model = run.command.program.substr(0, run.command.program.find('-'));
  const bool nvidia = contains(fact_or(run.device.facts, "device_name"), "NVIDIA");
  if (model == "cuda" || (model == "hip" && nvidia)) return "cuda";
  if (model == "hip") return "rocm";
  if (!log.hints.where.empty() && run.tool != Tool::stream) return log.hints.where;
  if (run.tool == Tool::stream || is_one_of(model, {"openmp", "omp", "serial", "tbb"}))
    return "host";
  log.findings.warn(run.first_line, "where STREAM ran is unknown; give it with --where");
  return kUnknown;
}

// The array size and type of one measurement, from wherever they can be had.
class Arrays {
 public:
  Arrays(const StreamRun& run, const StreamRun::Measurement& measurement, ImportContext& log)
      : run_(run), measurement_(measurement), where_(where_of(run, log)) {
    element_bytes_ = measurement.element_bytes ? measurement.element_bytes : run.element_bytes;
    if (const auto hint = enum_named<DataType>(log.hints.type); hint && !element_bytes_) {
      element_bytes_ = size_of(*hint);
    }
    if (element_bytes_ != 4U && element_bytes_ != 8U) {
      element_bytes_.reset();
      log.findings.warn(run.first_line, "the data type is unknown; give it with --type");
    }
    const auto stated = measurement.elements ? measurement.elements : run.elements;
    bytes_ = bytes_of(stated);
    if (bytes_ && !fits(static_cast<double>(*bytes_))) {
      log.findings.warn(measurement.line, "a rate does not fit its printed time; the rate is used");
      if (run.overlapped) bytes_.reset();  // the size is another run's
    }
    for (const auto elements : {commanded(), log.hints.elements}) {
      const auto bytes = bytes_of(elements);
      if (!bytes_ && bytes && fits(static_cast<double>(*bytes))) bytes_ = bytes;
    }
    if (!bytes_) {
      log.findings.warn(
          run.first_line,
          "the exact array size is unknown; give one that fits the log with --elements");
    }
  }

  std::string name() const {
    const std::string_view operation =
        measurement_.kernel != nullptr ? measurement_.kernel->operation : kUnknown;
    const char* type = element_bytes_ == 4U ? "f32" : "f64";
    CaseName name{"stream", std::string(operation), where_, element_bytes_ ? type : kUnknown};
    name.with("bytes", bytes_ ? std::to_string(*bytes_) : kUnknown);
    if (!bytes_ && run_.rounded_size) name.with("about", run_.rounded_size->text);
    if (run_.ranks > 1U) name.with("ranks", *run_.ranks);  // the rate is then a sum over them
    return name.str();
  }

  Row row() const {
    const auto passes = measurement_.passes ? measurement_.passes : run_.passes;
    Row row{.run_name = name(),
            .iterations = std::max<std::int64_t>(static_cast<std::int64_t>(passes.value_or(1)), 1),
            .time_ns = time_ns(),
            .statistic = measurement_.is_mean ? statistic::kMean : statistic::kBest,
            .counters = {{"GBps", measurement_.gbps}},
            .details = run_.device.facts,
            .device = run_.device.device};
    if (run_.overlapped) row.device.reset();
    if (!measurement_.is_mean) row.counters["best_GBps"] = measurement_.gbps;
    if (const double pin = figure_or_zero(run_.device.figures, "pin_GBps"); pin > 0)
      row.counters["peak_pct"] = 100 * measurement_.gbps / pin;
    if (!run_.implementation.empty()) row.details["implementation"] = run_.implementation;
    if (!run_.device.host.empty()) row.details["host"] = run_.device.host;
    return row;
  }

 private:
  // The printed times have as little as one digit, so the rate gives a better one.
  double time_ns() const {
    if (measurement_.gbps <= 0) return 0;
    if (bytes_) return time_for(static_cast<double>(*bytes_));
    const Printed printed = measurement_.min_seconds.value_or(Printed{});
    if (const auto& size = run_.rounded_size) {
      const double time = time_for(size->figure.value * size->unit);
      const double doubt = time_for(size->figure.rounding() * size->unit);
      const double printed_doubt = printed.rounding() * 1e9;
      if (doubt < printed_doubt && std::abs(time - printed.value * 1e9) <= doubt + printed_doubt) {
        return time;
      }
    }
    return printed.value * 1e9;
  }

  std::optional<std::uint64_t> bytes_of(std::optional<std::uint64_t> elements) const {
    if (!elements || !element_bytes_ || *elements >= kMostElements) return std::nullopt;
    return *elements * *element_bytes_;
  }

  std::optional<std::uint64_t> commanded() const {
    const CommandLine& command = run_.command;
    if (run_.tool == Tool::nvidia) return command.number('n', "");
    if (run_.tool != Tool::babel || command.program.empty() || command.filtered) return {};
    return command.value('s', "arraysize") ? command.number('s', "arraysize") : kBabelElements;
  }

  double time_for(double bytes) const {
    return bytes * measurement_.kernel->arrays / measurement_.gbps;
  }

  bool fits(double bytes) const {
    const auto& size = run_.rounded_size;
    if (size && !run_.elements &&
        std::abs(bytes / size->unit - size->figure.value) > 1.01 * size->figure.rounding()) {
      return false;
    }
    const auto& printed = measurement_.min_seconds;
    if (!printed || measurement_.gbps <= 0) return true;
    const double seconds = time_for(bytes) / 1e9;
    return std::abs(seconds - printed->value) <= printed->rounding() + 0.02 * seconds;
  }

  const StreamRun& run_;
  const StreamRun::Measurement& measurement_;
  std::string where_;
  std::optional<std::uint64_t> element_bytes_;
  std::optional<std::uint64_t> bytes_;
};

}  // namespace

const StreamKernel* read_kernel(Cursor& at) {
  Cursor ahead = at;
  const std::string_view word = ahead.name();
  const std::string label = lower_case(word.substr(0, word.find("Function")));  // a lost line end
  const auto* found = std::ranges::find(kKernels, label, &StreamKernel::label);
  if (found == kKernels.end()) return nullptr;
  at.skip_blanks().advance(label.size());
  return found;
}

void StreamRun::take_settings_of(const StreamRun& other) {
  for (const auto setting :
       {&StreamRun::elements, &StreamRun::element_bytes, &StreamRun::passes, &StreamRun::ranks}) {
    if (!(this->*setting)) this->*setting = other.*setting;
  }
  if (!rounded_size) rounded_size = other.rounded_size;
  if (implementation.empty()) implementation = other.implementation;
  if (promised.empty()) promised = other.promised;
}

bool StreamRun::has(std::string_view operation) const {
  return std::ranges::any_of(measurements, [&](const Measurement& measurement) {
    return measurement.kernel->operation == operation;
  });
}

std::string StreamRun::what_is_missing() const {
  if (measurements.empty()) return "its first row";
  auto expected = transformed(promised, &StreamKernel::operation);
  if (promised.empty() && tool == Tool::gpu) {
    expected = {"copy", "scale", "add", "triad"};
  } else if (promised.empty() && has("copy") && !command.value('o', "only")) {
    expected = {"triad"};
    if (tool == Tool::babel && !lacks_dot) expected.emplace_back("dot");
  }
  for (const std::string_view operation : expected) {
    if (!has(operation)) return fmt::format("its {} row", operation);
  }
  const bool judged = validated || faults.arrays_line > 0;
  return tool == Tool::stream && !judged ? "its validation" : "";
}

void hand_over(const StreamRun& run, ImportContext& log) {
  const char* tool = run.tool == Tool::babel ? "BabelStream" : "STREAM";
  if (run.tool == Tool::nvidia) tool = "NVIDIA-STREAM";
  log.findings.recognise(tool);
  if (const std::string missing = run.what_is_missing(); !missing.empty()) {
    log.cut_short(run.first_line, run.last_line,
                  fmt::format("a {} run ends before {}", tool, missing));
  }
  const std::uint64_t any_fault = std::max(run.faults.arrays_line, run.faults.sum_line);
  if (run.measurements.empty() && any_fault == 0) return;
  if (run.overlapped) {
    log.findings.warn(run.first_line,
                      "runs print at once without labels, so no row names its device");
  } else if (run.device.device || !run.device.facts.empty()) {
    log.findings.note_device(run.device);
  }
  bool blamed = false;
  for (const StreamRun::Measurement& measurement : run.measurements) {
    const Arrays arrays(run, measurement, log);
    // Each kernel feeds the next, so a wrong array cannot be laid at the door of one.
    const bool is_dot = measurement.kernel->operation == "dot";
    if (const std::uint64_t line = is_dot ? run.faults.sum_line : run.faults.arrays_line) {
      log.findings.add_wrong(arrays.name(), line,
                             is_dot ? "the sum failed validation" : "an array failed validation");
      blamed = true;
      continue;
    }
    log.findings.add(arrays.row(), run.validated);
  }
  if (any_fault > 0 && !blamed)
    log.findings.add_wrong(Arrays(run, {}, log).name(), any_fault, "validation failed");
}

}  // namespace assay::logs
