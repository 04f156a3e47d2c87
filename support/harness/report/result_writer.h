#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "support/harness/cli/options.h"
#include "support/harness/report/display.h"
#include "support/harness/report/result_file.h"
#include "support/harness/sync/node_heartbeats.h"
#include "support/judge/assessment.h"

namespace assay {

// Rank 0's account of a run: the result so far, its file, and what is shown. A failed write of the
// file throws WriteError.
class ResultWriter {
 public:
  // `make_display` replaces the console, if it is given.
  ResultWriter(const Destination& destination, Result start, const MakeDisplay& make_display);

  // `earlier` holds the finished cases of a run that is being resumed.
  void begin(const std::vector<std::string>& case_names, const Result& earlier);
  void show_progress(const std::string& case_name);
  void add(std::vector<Row> repetitions);
  void add(Failure failure);
  void add(const Skipped& skipped);

  RunFindings judge(const std::vector<Range>& ranges);
  void add_retest(const Row& again);

  // Whether another follows: not after the last of `cycles`, if a case has failed or none could
  // run, or if nobody reads the output. A later cycle's rows are only shown, so that a run without
  // end does not grow; its failures, warnings and signs of bad health are kept.
  bool end_cycle(std::uint64_t cycles);

  // With a reason, the run is incomplete. `health` is each rank's last reading.
  ExitCode end(const std::string& stopped, std::vector<std::vector<Health>> health);

  // From the watchdog's thread, just before the process ends.
  ExitCode stop(const std::string& case_name, const Stop& stop);

 private:
  template <class Entry>
  void show(const Entry& entry);
  template <class Entry>
  void save_and_show(const Entry& entry, bool changes_head = false);
  void keep_warning(const Row& row);
  void keep_evidence(const Row& later);
  void print(const std::string& text);
  std::string rendered(const std::string& format) const;
  ExitCode conclude();

  const Destination& destination_;
  Result result_;
  std::optional<ResultFile> file_;
  std::unique_ptr<Display> screen_;        // null if standard output gets JSON or CSV
  std::unique_ptr<Display> file_console_;  // for --benchmark_out_format=console
  std::string console_text_;
  std::size_t finished_ = 0;
  std::uint64_t cycles_done_ = 0;
  std::int64_t start_ns_;
  bool on_terminal_;
  bool progress_shown_ = false;
  bool output_lost_ = false;
  bool ended_ = false;
  bool has_named_neighbours_ = false;
  bool first_cycle_ = true;
  bool drilled_earlier_ = false;  // in the run that this one resumes
  std::timed_mutex mutex_;
};

}  // namespace assay
