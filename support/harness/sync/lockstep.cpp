#include "support/harness/sync/lockstep.h"

#include <fmt/core.h>

namespace assay {

std::string CaseError::located() const {
  return everywhere ? what() : fmt::format("rank {}: {}", rank, what());
}

void Lockstep::attempt(const char* phase, const std::function<void()>& step, bool communicates) {
  using Kind = CaseError::Kind;
  watchdog_.enter_phase(phase);
  int severity = 0;
  std::string reason;
  std::optional<Mismatch> mismatch;
  bool others_find_out = false;
  const auto note = [&](Kind kind, const char* text) {
    severity = static_cast<int>(kind);
    reason = text;
  };
  try {
    step();
  } catch (const WrongData& error) {
    note(Kind::wrong, error.what());
    mismatch = error.mismatch;
    watchdog_.note_wrong_data();
  } catch (const UsageError& error) {
    note(Kind::usage, error.what());
  } catch (const Unavailable& error) {
    note(Kind::unavailable, error.what());
  } catch (const LinkError& error) {
    note(error.may_be_peers ? Kind::peer_error : Kind::error, error.what());
    others_find_out = true;
  } catch (const std::bad_alloc&) {
    note(Kind::unavailable, "out of host memory");
  } catch (const std::exception& error) {
    note(Kind::error, error.what());
  }
  if (communicates && severity > 0) watchdog_.note_error(reason, others_find_out);
  agree(severity, reason, mismatch);
}

// One small allreduce, however many ranks there are, unless something went wrong.
void Lockstep::agree(int severity, const std::string& reason,
                     const std::optional<Mismatch>& mismatch) {
  const std::int64_t ranks = size();
  const auto worst = together([&](const Communicator& all) {
    return all.maximum_patiently({severity * ranks + (ranks - 1 - rank()), -severity});
  });
  const std::int64_t gravest = worst[0] / ranks;
  if (gravest == 0) return;
  watchdog_.note_error({});
  auto kind = static_cast<CaseError::Kind>(gravest);
  if (kind == CaseError::Kind::peer_error) kind = CaseError::Kind::error;
  const auto source = static_cast<int>(ranks - 1 - worst[0] % ranks);
  if (kind == CaseError::Kind::wrong) watchdog_.note_wrong_data();
  CaseError error(kind, source, -worst[1] == gravest,
                  together([&](const Communicator& all) { return all.broadcast(reason, source); }));
  error.own_mismatch = mismatch;
  throw CaseError(error);
}

std::string Lockstep::first_reason(const std::string& own) {
  try {
    agree(own.empty() ? 0 : static_cast<int>(CaseError::Kind::unavailable), own);
  } catch (const CaseError& error) {
    return error.located();
  }
  return {};
}

}  // namespace assay
