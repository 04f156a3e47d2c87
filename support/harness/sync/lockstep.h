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
  enum class Kind { unavailable = 1, peer_error, error, usage, wrong };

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

  std::vector<double> maximum(const std::vector<double>& values) {
    return together([&](const Communicator& all) { return all.maximum(values); });
  }
  bool on_any_rank(bool condition) { return maximum({condition ? 1.0 : 0.0}).front() > 0; }

  // Every rank's text, by rank: of the whole job, or of this rank's node.
  std::vector<std::string> from_each(const std::string& own) { return from_each(own, all_); }
  std::vector<std::string> from_each(const std::string& own, const Communicator& node) {
    return together([&](const Communicator& /*all*/) { return node.gather_to_all(own); });
  }

  // messages.cpp lists the types that can travel.
  template <class Message>
  Message from_rank_zero(const Message& own);
  template <class Message>
  std::vector<Message> to_rank_zero(const Message& own);  // empty on the other ranks

  // The reason of the lowest rank that has one, with that rank unless all do. Empty if none has.
  std::string first_reason(const std::string& own);

 private:
  void agree(int severity, const std::string& reason, const std::optional<Mismatch>& mismatch = {});

  const Communicator& all_;
  Watchdog& watchdog_;
};

}  // namespace assay
