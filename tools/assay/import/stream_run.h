#pragma once

#include <deque>

#include "tools/assay/import/import_context.h"

namespace assay::logs {

struct StreamKernel {
  std::string_view label;
  std::string_view operation;
  int arrays;
};

// Takes a kernel's label, in any of the tools' spellings.
const StreamKernel* read_kernel(Cursor& at);
void add_kernels(Openings& openings);

// One launch of STREAM, its port to GPUs, NVIDIA-STREAM or BabelStream, as its log has it.
struct StreamRun {
  enum class Tool { unknown, stream, gpu, nvidia, babel };
  struct Measurement {
    const StreamKernel* kernel = nullptr;
    std::uint64_t line = 0;
    double gbps = 0;
    std::optional<Printed> min_seconds;
    std::optional<std::uint64_t> elements;  // CSV rows have their own
    std::optional<std::uint64_t> element_bytes;
    std::optional<std::uint64_t> passes;
    bool is_mean = false;
  };
  struct RoundedSize {
    Printed figure;
    double unit = 1;
    std::string text;
  };
  struct Faults {
    std::uint64_t arrays_line = 0;
    std::uint64_t sum_line = 0;

    void merge(const Faults& more) {
      *this = {std::max(arrays_line, more.arrays_line), std::max(sum_line, more.sum_line)};
    }
  };

  Tool tool = Tool::unknown;
  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
  CommandLine command;
  std::string implementation;
  RankInfo device;
  std::optional<std::uint64_t> elements;
  std::optional<std::uint64_t> element_bytes;
  std::optional<RoundedSize> rounded_size;
  std::optional<std::uint64_t> passes;
  std::optional<std::uint64_t> ranks;
  std::vector<const StreamKernel*> promised;
  std::vector<Measurement> measurements;
  bool lacks_dot = false;
  bool has_table = false;
  bool overlapped = false;  // its lines alternate with another run's, so a row may be either's
  bool validated = false;
  Faults faults;

  void take_settings_of(const StreamRun& other);  // those that this one lacks
  bool has(std::string_view operation) const;
  std::string what_is_missing() const;  // empty if the run is whole
};

// Takes a unit such as MB or GiB, and gives its bytes.
std::optional<double> read_byte_unit(Cursor& at);

// The columns of a STREAM or BabelStream table.
struct StreamLayout {
  enum class Column { rate, min_time, passes, elements, element_bytes, other };
  std::vector<Column> columns;
  double rate_unit = 1e6;
  char separator = ' ';
  bool babel = false;

  // Both start behind the title of the first column.
  static std::optional<StreamLayout> read_text(Cursor& at);
  static std::optional<StreamLayout> read_csv(Cursor& at);

  // From behind the kernel's label.
  std::optional<StreamRun::Measurement> read_row(Cursor& at) const;
};

// Names the measurements, judges them, and adds them to the findings.
void hand_over(const StreamRun& run, ImportContext& log);

// Runs that were unfinished when another began. Either they died, or several print at once without
// labels. A line that the newest run has no place for goes to the latest of these that has.
class UnfinishedRuns {
 public:
  explicit UnfinishedRuns(ImportContext& log) : log_(log) {}

  bool empty() const { return runs_.empty(); }
  void add(StreamRun run) {
    constexpr std::size_t kMostRuns = 1024;
    runs_.push_back(std::move(run));
    if (runs_.size() <= kMostRuns) return;
    hand_over(runs_.front(), log_);
    runs_.pop_front();
  }

  // The run that `fits`, or else `newest`.
  StreamRun& owner(StreamRun& newest, const auto& fits) {
    if (fits(newest)) return newest;
    const auto found = std::find_if(runs_.rbegin(), runs_.rend(), fits);
    if (found == runs_.rend()) return newest;
    found->last_line = log_.line;
    found->overlapped = newest.overlapped = true;
    return *found;
  }

  // A setting or a fault may be that of any run that was printing.
  void share_with(StreamRun& newest) {
    const bool lost_its_size = newest.has_table && !newest.elements && !newest.rounded_size;
    if (lost_its_size && !runs_.empty()) newest.overlapped = true;
    if (!newest.overlapped) return;
    for (const StreamRun& run : runs_) newest.take_settings_of(run);
    for (StreamRun& run : runs_) {
      if (!run.overlapped) continue;
      run.take_settings_of(newest);
      run.faults.merge(newest.faults);
    }
  }

  void hand_over_finished() {
    std::erase_if(runs_, [&](const StreamRun& run) {
      const bool finished = run.what_is_missing().empty();
      if (finished) hand_over(run, log_);
      return finished;
    });
  }

  void hand_over_all() {
    for (const StreamRun& run : runs_) hand_over(run, log_);
    runs_.clear();
  }

 private:
  ImportContext& log_;
  std::deque<StreamRun> runs_;
};

}  // namespace assay::logs
