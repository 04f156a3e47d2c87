#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "support/core/files.h"
#include "support/core/lists.h"
#include "support/core/text.h"
#include "tools/assay/sanitize/allocation.h"
#include "tools/assay/sanitize/supervisor.h"

namespace assay::sanitize {

// Lets the ranks of a job give one verdict. mpirun kills every rank as soon as one exits non-zero,
// so they wait for each other, by way of small files in the log folder, and the lowest reports for
// all. A rank that no report covers reports for itself, so nothing is lost where the folder is not
// shared or a rank hangs.
class Rendezvous {
 public:
  // Announces this rank. Throws WriteError.
  Rendezvous(std::filesystem::path folder, Placement placement)
      : folder_(std::move(folder)), placement_(std::move(placement)) {
    write(Phase::running);
  }

  // Call when this rank's logs are final. Waits for running ranks until `deadline`. Returns the
  // ranks to report on, or none if another rank has reported on this one.
  std::vector<int> finish(Supervisor& supervisor, Clock::time_point deadline) {
    if (placement_.ranks == 1) return {0};
    write(Phase::finished);
    for (;;) {
      // Once told to stop there is only a moment left, in which the other ranks stop too.
      const bool hurried = supervisor.stop_request() != 0;
      if (hurried) deadline = std::min(deadline, Clock::now() + kMoment);
      const auto now = Clock::now();
      const Turn next =
          turn(now < deadline, now - (hurried ? kMoment : kTimeToReport) < deadline, hurried);
      if (next == Turn::covered) return {};
      if (next == Turn::mine) break;
      supervisor.pause(std::chrono::milliseconds(50));
    }
    std::vector<int> ranks;
    for (int rank = 0; rank < placement_.ranks; ++rank) {
      const State state = read(rank);
      if (state.phase != Phase::absent || rank == placement_.rank) ranks.push_back(rank);
      if (state.phase == Phase::finished) covered_.push_back(state.id);
      if (state.phase == Phase::running) covered_.push_back(kPartly + state.id);
    }
    return ranks;
  }

  // Releases the ranks that the report covers.
  void reported() { write(Phase::reported); }

 private:
  static constexpr std::chrono::seconds kTimeToAppear{5};
  static constexpr std::chrono::seconds kTimeToReport{20};
  static constexpr std::chrono::milliseconds kMoment{200};

  // Marks a rank that was still running when it was reported on. If it is then only stopped, as
  // mpirun does next, it has nothing to add.
  static constexpr char kPartly = '~';

  enum class Phase { absent, running, finished, reported };
  struct State {
    Phase phase = Phase::absent;
    std::string id;  // of the process, so that a file from an earlier run covers nobody
    std::vector<std::string> covers;
  };
  enum class Turn { covered, wait, mine };

  std::filesystem::path file_of(int rank) const { return folder_ / fmt::format(".rank{}", rank); }

  State read(int rank) const {
    std::ifstream file(file_of(rank));
    std::string job;
    int phase = 0;
    State state;
    if (!(file >> job >> phase >> state.id) || job != "job:" + placement_.job) return {};
    state.phase = static_cast<Phase>(std::clamp(phase, 0, static_cast<int>(Phase::reported)));
    for (std::string id; file >> id;) state.covers.push_back(id);
    return state;
  }

  void write(Phase phase) const {
    if (placement_.ranks == 1) return;
    write_file(file_of(*placement_.rank),
               fmt::format("job:{} {} {} {}\n", placement_.job, static_cast<int>(phase), id_,
                           phase == Phase::reported ? join(covered_, " ") : ""));
  }

  // Most ranks read only rank 0's file.
  Turn turn(bool patient, bool deferring, bool stopped) const {
    for (int rank = 0; rank < placement_.ranks; ++rank) {
      if (rank == placement_.rank) continue;
      const State state = read(rank);
      if (contains(state.covers, id_)) return Turn::covered;
      if (stopped && contains(state.covers, kPartly + id_)) return Turn::covered;
      const bool may_appear =
          state.phase == Phase::absent && Clock::now() < started_ + kTimeToAppear;
      if (patient && (may_appear || state.phase == Phase::running)) return Turn::wait;
      if (deferring && rank < placement_.rank && state.phase == Phase::finished) return Turn::wait;
    }
    return Turn::mine;
  }

  std::filesystem::path folder_;
  Placement placement_;
  std::string id_ = fmt::format("{:x}-{:x}", std::random_device()(), std::random_device()());
  Clock::time_point started_ = Clock::now();
  std::vector<std::string> covered_;
};

}  // namespace assay::sanitize
