#include <cmath>

#include "support/core/results/case_name.h"
#include "tools/assay/import/import_context.h"

namespace assay::logs {
namespace {

class CublasReader final : public Reader {
 public:
  using Reader::Reader;

  void close() override {
    if (run_ && seen_) hand_over(*run_);
    run_.reset();
  }

  enum class Verdict { none, unchecked, passed, failed };
  struct Run {
    std::uint64_t line = 0;
    std::optional<std::uint64_t> order;
    std::optional<std::uint64_t> calls;
    std::optional<double> seconds;
    const char* type = "f32";
    RankInfo device;
    Verdict verdict = Verdict::none;
  };

  // The lines of one launch come in any order, as some are on standard error.
  Run& current(bool repeated = false, bool names_program = true) {
    if (repeated) close();
    seen_ = seen_ || names_program;
    if (!run_) run_ = Run{.line = log_.line, .device = {.host = host()}};
    return *run_;
  }

  // The program prints N*N. Such a line alone does not show that this is simpleCUBLAS.
  bool matrix_size(Cursor& at) {
    const auto elements = at.leading_integer();
    if (!elements) return false;
    const auto order = static_cast<std::uint64_t>(std::llround(std::sqrt(*elements)));
    Run& run = current(true, false);
    if (order > 0 && order * order == *elements) run.order = order;
    return seen_;
  }

  bool device(Cursor& at) {
    const auto ordinal = at.leading_integer();
    if (!ordinal || *ordinal > kMostRanks || !at.take(": \"")) return false;
    if (!run_ || run_->verdict != Verdict::none) return false;
    run_->device.device = static_cast<int>(*ordinal);
    run_->device.facts["device_name"] = at.text();
    return seen_;
  }

  void running() { current(run_ && run_->verdict != Verdict::none); }

  bool calls(Cursor& at) {
    const auto count = at.leading_integer();
    if (!run_ || count.value_or(0) == 0) return false;
    run_->calls = count;
    return true;
  }

  bool time(Cursor& at) {
    constexpr int kDecimals = 6;
    Run& run = current(run_ && run_->seconds);
    run.type = phrase().sees("cublasD") ? "f64" : "f32";
    const std::string_view text = at.rest();
    const auto seconds = at.leading_number();
    const bool whole =
        seconds && (at.at_cut() ? seconds->decimals >= kDecimals
                                : at.at_cell_end() || at.sees("simple") || at.sees("GPU"));
    if (whole) {
      run.seconds = seconds->value;
    } else {
      log_.findings.unreadable(log_.line, text);
    }
    return true;
  }

  // Only the full stop shows that "(result not checked)" was not cut off.
  bool passed(Cursor& at) {
    seen_ = true;
    if (at.take(".")) {
      current().verdict = Verdict::passed;
    } else if (!at.in_cut_line() || at.take("(result not checked)")) {
      current().verdict = Verdict::unchecked;
    }
    return true;
  }

  void failed() { current().verdict = Verdict::failed; }

 private:
  void hand_over(const Run& run) {
    Findings& findings = log_.findings;
    findings.recognise("simpleCUBLAS");
    if (run.verdict == Verdict::none) {
      log_.cut_short(run.line, run.line, "a simpleCUBLAS run ends before its verdict");
    } else if (!run.seconds && run.verdict != Verdict::failed) {
      log_.cut_short(run.line, run.line, "a simpleCUBLAS run has no time");
    }
    CaseName name{"gemm", "nn", "cuda", run.type};
    for (const char* key : {"m", "n", "k"}) {
      name.with(key, run.order ? std::to_string(*run.order) : kUnknown);
    }
    const auto calls = run.calls ? run.calls : log_.hints.calls;
    if (!calls) name.with("calls", kUnknown);
    if (run.verdict == Verdict::failed)
      return findings.add_wrong(name.str(), run.line, "simpleCUBLAS test failed");
    if (!run.seconds) return;
    if (!run.order) findings.warn(run.line, "the matrix size is unknown");
    if (!calls) {
      findings.warn(run.line, "how many GEMM calls a time covers is unknown; give it with --calls");
    }
    Row row{.run_name = name.str(),
            .iterations = static_cast<std::int64_t>(calls.value_or(1)),
            .time_ns = *run.seconds * 1e9 / static_cast<double>(calls.value_or(1)),
            .statistic = calls ? statistic::kMean : "total",
            .details = run.device.facts,
            .device = run.device.device};
    if (calls && run.order && row.time_ns > 0) {
      row.counters["TFLOPS"] = 2 * std::pow(*run.order, 3) / row.time_ns / 1e3;
    }
    if (!run.device.host.empty()) row.details["host"] = run.device.host;
    if (run.device.device) findings.note_device(run.device);
    findings.add(std::move(row), run.verdict == Verdict::passed);
  }

  std::optional<Run> run_;
  bool seen_ = false;
};

}  // namespace

std::unique_ptr<Reader> cublas_reader(ImportContext& log, const Unprefixed& label) {
  using R = CublasReader;
  static const Reader::Phrases phrases{
      {&R::matrix_size, {"matrix size"}},
      {&R::device, {"GPU Device"}},
      {&R::running, {"simpleCUBLAS test running"}},
      {&R::calls, {"cublasSgemm calls"}},
      {&R::time, {"cublasSgemm time (seconds)", "cublasDgemm time (seconds)"}},
      {&R::passed, {"simpleCUBLAS test passed"}},
      {&R::failed, {"simpleCUBLAS test failed"}}};
  return std::make_unique<R>(phrases, log, label);
}

}  // namespace assay::logs
