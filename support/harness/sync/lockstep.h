#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "support/comm/communicator.h"
#include "support/core/results/mismatch.h"
#include "support/harness/sync/watchdog.h"

namespace assay {

// A check found wrong data.
struct WrongData : std::runtime_error {
  explicit WrongData(Mismatch found) : std::runtime_error(found.text), mismatch(std::move(found)) {}

  Mismatch mismatch;
};

// Thrown on every rank at once, for the gravest thing that happened on any.
struct CaseError : std::runtime_error {
  enum class Kind { unavailable = 1, error, usage, wrong };

  CaseError(Kind its_kind, int its_rank, bool on_all, const std::string& reason)
      : std::runtime_error(reason), kind(its_kind), rank(its_rank), everywhere(on_all) {}

  // The reason, with the rank unless all of them had one.
  std::string located() const;

  Kind kind;
  int rank;
  bool everywhere;
  std::optional<Mismatch> own_mismatch;  // what this rank found, if anything
};

// Keeps the ranks on one path: they do a step each, then agree on how it went.
class Lockstep {
 public:
  Lockstep(const Communicator& all, Watchdog& watchdog) : all_(all), watchdog_(watchdog) {}

  int rank() const { return all_.rank(); }
  int size() const { return all_.size(); }
  Watchdog& watchdog() const { return watchdog_; }

  // Throws CaseError if the step threw on any rank. A step that `communicates` waits for others.
  void attempt(const char* phase, const std::function<void()>& step, bool communicates = false);

  // Runs a collective of the harness's own.
  template <class Exchange>
  auto together(const Exchange& exchange) {
    watchdog_.note_meeting();
    const auto waiting = watchdog_.waiting();
    return exchange(all_);
  }

  std::vector<double> maximum(const std::vector<double>& values);
  bool on_any_rank(bool condition);
  std::string from_rank_zero(const std::string& text);
  std::vector<std::string> to_rank_zero(const std::string& text);

  // The reason of the lowest rank that has one, with that rank unless all do. Empty if none has.
  std::string first_reason(const std::string& own);

 private:
  void agree(int severity, const std::string& reason, const std::optional<Mismatch>& mismatch = {});

  const Communicator& all_;
  Watchdog& watchdog_;
};

}  // namespace assay
