#include <deque>
#include <utility>

#include <fmt/core.h>

#include "tools/assay/import/stream_table.h"

namespace assay::logs {
namespace {

using Tool = StreamRun::Tool;
constexpr std::uint64_t kMostDevices = 1024;
constexpr std::size_t kMostUnfinished = 1024;

std::optional<std::uint64_t> read_precision(Cursor& at) {
  if (at.take("double")) return 8;
  return at.take_any({"float", "single"}) ? std::optional(4) : std::nullopt;
}

class StreamReader final : public Reader {
 public:
  using Reader::Reader;

  bool in_table() const override { return in_table_; }

  void close() override {
    end_run(std::nullopt);
    for (const StreamRun& run : std::exchange(unfinished_, {})) hand_over(run, log_);
  }

  void end_run(std::optional<Tool> next) {
    if (!run_) return;
    run_->last_line = last_line_;
    run_->faults.merge(late_);
    share_with_unfinished(*run_);
    std::erase_if(unfinished_, [&](const StreamRun& run) {
      const bool finished = run.what_is_missing().empty();
      if (finished) hand_over(run, log_);
      return finished;
    });
    const bool may_go_on =
        next == run_->tool && next != Tool::unknown && !log_.died_since(run_->first_line);
    if (may_go_on && !run_->what_is_missing().empty()) {
      unfinished_.push_back(std::move(*run_));
    } else {
      hand_over(*run_, log_);
    }
    if (unfinished_.size() > kMostUnfinished) {
      hand_over(unfinished_.front(), log_);
      unfinished_.pop_front();
    }
    run_.reset();
    in_table_ = false;
    listed_.clear();
    late_ = {};
  }

  // A setting or a fault may be that of any run that was printing.
  void share_with_unfinished(StreamRun& newest) {
    const bool lost_its_size = newest.has_table && !newest.elements && !newest.rounded_size;
    if (lost_its_size && !unfinished_.empty()) newest.overlapped = true;
    if (!newest.overlapped) return;
    for (const StreamRun& run : unfinished_) newest.take_settings_of(run);
    for (StreamRun& run : unfinished_) {
      if (!run.overlapped) continue;
      run.take_settings_of(newest);
      run.faults.merge(newest.faults);
    }
  }

  // A line that the current run has no place for goes to the latest unfinished run that has.
  StreamRun& owner(const auto& has_place) {
    const auto found = std::find_if(unfinished_.rbegin(), unfinished_.rend(), has_place);
    if (found == unfinished_.rend() || has_place(*run_)) return *run_;
    found->last_line = log_.line;
    found->overlapped = run_->overlapped = true;
    return *found;
  }

  StreamRun& open(Tool tool) {
    end_run(tool);
    const auto is_stream = [](std::string_view program) { return contains(program, "stream"); };
    run_ = StreamRun{.tool = tool,
                     .first_line = log_.line,
                     .command = sole_command(take_commands(), is_stream),
                     .device = {.host = host()}};
    return *run_;
  }

  // The run that a line above the table belongs to. Excerpts lack the banner.
  StreamRun& preamble() {
    if (!run_) return open(Tool::unknown);
    StreamRun& run = owner([](const StreamRun& r) { return !r.has_table; });
    return run.has_table ? open(Tool::unknown) : run;
  }
  bool in_preamble() const { return run_ && !run_->has_table; }

  void stream_banner() {
    if (!in_preamble() || run_->tool != Tool::nvidia) open(Tool::stream);
  }

  bool nvidia_banner(Cursor& at) {
    if (!at.leading_number()) return false;
    open(Tool::nvidia);
    return true;
  }

  bool gpu_banner(Cursor& at) {
    const bool cuda = at.take("CUDA");
    if ((!cuda && !at.take("HIP")) || at.peek() == '.') return false;
    // NVIDIA-STREAM prints this line below a banner of its own.
    StreamRun& run = run_ && run_->tool == Tool::gpu ? open(Tool::gpu) : preamble();
    if (run.tool == Tool::unknown) run.tool = Tool::gpu;
    run.implementation = cuda ? "CUDA" : "HIP";
    return true;
  }

  // The name alone could be any mention of it.
  bool babel_name(Cursor& at) {
    const bool same_line = at.take("Version:");
    if (!same_line && !at.at_line_end()) return false;
    babel_line_ = log_.line;
    ++babel_names_;
    return same_line && babel_version(at);
  }

  bool babel_version(Cursor& at) {
    const auto version = at.leading_number();
    const bool others_print = run_ && run_->tool == Tool::babel;
    if (!version || babel_names_ == 0 || (log_.line > babel_line_ + 2 && !others_print))
      return false;
    --babel_names_;
    open(Tool::babel).lacks_dot = version->value < 3.1;
    return true;
  }

  bool implementation(Cursor& at) {
    if (!in_preamble()) return false;
    run_->implementation = at.text({"Running", ";", "  "});
    return true;
  }

  bool precision(Cursor& at) {
    if (!in_preamble()) return false;
    run_->element_bytes = read_precision(at);
    return true;
  }

  bool element_size(Cursor& at) {
    const auto bytes = at.integer();
    if (!bytes || !at.take_any({"bytes per array", "bytes per DOUBLE"})) return false;
    preamble().element_bytes = bytes;
    return true;
  }

  // "= 400000000 (elements)", "(float)=50000000*4*8", "(double precision) = 536.87 MB", ": 2.1 GB".
  bool array_size(Cursor& at) {
    const auto bytes = at.take("(") ? read_precision(at) : std::nullopt;
    if (bytes) at.find(")", 12);
    const auto size = at.take_any({"=", ":"}) ? at.leading_number() : std::nullopt;
    if (!size || !(in_preamble() || bytes || at.sees("(elements)"))) return false;
    StreamRun& run = preamble();
    if (bytes) run.element_bytes = bytes;
    const std::string_view unit_text = before(Cursor(at).name(), "B");
    if (const auto unit = read_byte_unit(at)) {
      run.rounded_size = {*size, *unit, fmt::format("{}{}B", size->value, unit_text)};
    } else if (size->decimals == 0) {
      run.elements = static_cast<std::uint64_t>(size->value);
    }
    return true;
  }

  template <auto Field>
  bool count(Cursor& at) {
    const auto value = at.leading_integer();
    if (!value || !in_preamble()) return false;
    (*run_).*Field = value;
    return true;
  }

  // "kernels 100 times", "Classic kernels 100 times", "triad 100 times", "Running Copy 100 times".
  bool running(Cursor& at) {
    if (!in_preamble()) return false;
    if (!tests(at) && !at.find("kernels", 12)) return false;
    return count<&StreamRun::passes>(at);
  }

  bool tests(Cursor& at) {
    if (!in_preamble()) return false;
    run_->promised.clear();
    while (const StreamKernel* kernel = read_kernel(at)) {
      run_->promised.push_back(kernel);
      at.take(",");
    }
    return !run_->promised.empty();
  }

  bool listed_device(Cursor& at) {
    const auto ordinal = at.leading_integer();
    if (!in_preamble() || !ordinal || *ordinal >= kMostDevices || !at.take(": \"")) return false;
    const auto pin = at.find("-bit =", 120) ? at.number() : std::nullopt;
    if (pin && pin->value > 0 && at.take("GB/s")) listed_[*ordinal] = pin->value;
    return true;
  }

  bool selected_device(Cursor& at) {
    const auto ordinal = at.leading_integer();
    if (!ordinal || *ordinal >= kMostDevices || !at.take(": \"")) return false;
    RankInfo& device = preamble().device;
    run_->implementation = "CUDA";
    device.device = static_cast<int>(*ordinal);
    device.facts["device_name"] = at.text();
    if (listed_.contains(*ordinal)) device.figures["pin_GBps"] = listed_[*ordinal];
    return true;
  }

  bool used_device(Cursor& at) {
    const std::string_view model = at.name();
    if (!at.take("device") || !is_blank(at.peek())) return false;
    const std::string_view name = at.text({"Driver:", "  "});
    if (in_preamble()) {
      name_device(model, name);
      return true;
    }
    // With --csv there is no banner, but other programs print such a line too.
    before_csv_ = {std::string(model), std::string(name)};
    return false;
  }

  void name_device(std::string_view model, std::string_view name) {
    if (run_->implementation.empty()) run_->implementation = model;
    run_->device.facts["device_name"] = name;
    const auto ordinal = run_->command.number('\0', "device");
    if (ordinal && *ordinal < kMostDevices) run_->device.device = static_cast<int>(*ordinal);
  }

  bool header(Cursor& at) {
    const Cursor start = at;
    auto layout = StreamLayout::read_csv(at);
    if (!layout) layout = StreamLayout::read_text(at = start);
    if (!layout) return false;
    // BabelStream reports faults above their table.
    const StreamRun::Faults faults = std::exchange(late_, {});
    StreamRun& run = preamble();
    if (faults.arrays_line + faults.sum_line > 0) run.faults = faults;
    if (layout->babel) run.tool = Tool::babel;
    if (layout->babel && before_csv_) name_device(before_csv_->first, before_csv_->second);
    before_csv_.reset();
    layout_ = std::move(layout);
    run.has_table = in_table_ = true;
    return true;
  }

  bool phases(Cursor& /*at*/) {
    in_table_ = false;
    return false;
  }

  bool read_row(Cursor& at) override {
    const bool takes_rows = in_table_ || (layout_ && run_ && !unfinished_.empty());
    if (!takes_rows || !is_letter(at.peek())) return false;
    const std::string_view text = at.rest();
    const StreamKernel* kernel = read_kernel(at);
    if (kernel == nullptr) return false;
    Cursor figures = at;
    auto measurement = layout_->read_row(at);
    if (!measurement) {
      const bool csv = figures.peek() == layout_->separator && layout_->separator != ' ';
      figures.take(":");
      const bool data = csv || figures.leading_number() || figures.sees("inf") || figures.sees("-");
      if (data) log_.findings.unreadable(log_.line, text);
      if (data && at.in_cut_line() && at.at_line_end()) {
        log_.cut_short(run_->first_line, log_.line, "the log ends in the middle of a row");
      }
      return false;
    }
    measurement->kernel = kernel;
    measurement->line = log_.line;
    const auto lacks_it = [&](const StreamRun& r) {
      return r.has_table && !r.has(kernel->operation);
    };
    owner(lacks_it).measurements.push_back(*measurement);
    return true;
  }

  // BabelStream --triad-only, up to version 5, prints the mean and no table.
  bool triad_only(Cursor& at) {
    const auto unit = read_byte_unit(at);
    const auto rate = unit && at.take("/s):") ? at.number() : std::nullopt;
    if (!rate || !in_preamble() || run_->promised.size() != 1) return false;
    run_->measurements.push_back({.kernel = run_->promised.front(),
                                  .line = log_.line,
                                  .gbps = rate->value * *unit / 1e9,
                                  .is_mean = true});
    run_->has_table = true;
    return true;
  }

  bool validates(Cursor& /*at*/) {
    if (!run_) return false;
    StreamRun& run = owner([](const StreamRun& r) { return r.has_table && !r.validated; });
    if (!run.has_table) return false;
    run.validated = true;
    in_table_ = false;
    return true;
  }

  bool stream_fault(Cursor& at) {
    if (!run_ && !at.sees("on array")) return false;
    (run_ ? *run_ : preamble()).faults.arrays_line = log_.line;
    in_table_ = false;
    return true;
  }

  bool babel_fault(Cursor& at) {
    const bool sum = at.take("sum");
    if (!sum && !at.take_any({"a[", "b[", "c["})) return false;
    StreamRun::Faults& faults = run_ && run_->has_table ? late_ : preamble().faults;
    (sum ? faults.sum_line : faults.arrays_line) = log_.line;
    return true;
  }

 private:
  std::optional<StreamRun> run_;
  // Runs that were unfinished when another began: they died, or several print without labels.
  std::deque<StreamRun> unfinished_;
  std::optional<StreamLayout> layout_;      // of the latest table
  std::map<std::uint64_t, double> listed_;  // pin bandwidth by ordinal
  std::optional<std::pair<std::string, std::string>> before_csv_;
  StreamRun::Faults late_;  // reported below a table
  std::uint64_t babel_line_ = 0;
  std::uint64_t babel_names_ = 0;  // that no version has followed yet
  bool in_table_ = false;
};

}  // namespace

std::unique_ptr<Reader> stream_reader(ImportContext& log, const Unprefixed& label) {
  using R = StreamReader;
  static const Reader::Phrases phrases{
      {&R::stream_banner, {"STREAM version $Revision", "STREAM Version $Revision"}},
      {&R::nvidia_banner, {"NVIDIA-STREAM"}},
      {&R::gpu_banner, {"STREAM Benchmark implementation in"}},
      {&R::babel_version, {"Version:"}},
      {&R::babel_name, {"BabelStream", "GPU-STREAM"}},
      {&R::implementation, {"Implementation:"}},
      {&R::precision, {"Precision:"}},
      {&R::element_size, {"This system uses"}},
      {&R::array_size, {"Array size"}},
      {&R::count<&StreamRun::elements>, {"Number of elements:"}},
      {&R::count<&StreamRun::ranks>, {"Data is distributed across"}},
      {&R::count<&StreamRun::passes>, {"Each kernel will be executed", "Each test is run"}},
      {&R::running, {"Running"}},
      {&R::tests, {"STREAM tests:"}},
      {&R::selected_device, {"Device Selected"}},
      {&R::listed_device, {"Device"}},
      {&R::used_device, {"Using"}},
      {&R::header, {"Function", "function", "FUNCTION"}},
      {&R::phases, {"phase,"}},
      {&R::triad_only, {"Bandwidth ("}},
      {&R::validates, {"Solution Validates"}},
      {&R::stream_fault, {"Failed Validation"}},
      {&R::babel_fault, {"Validation failed on", "FAILED validation of"}}};
  return std::make_unique<R>(phrases, log, label);
}

}  // namespace assay::logs
