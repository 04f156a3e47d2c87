#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/core/collectives/rounds.h"
#include "support/core/results/description.h"
#include "support/harness/cli/options.h"

// What a family says about a case, besides its name. For a case that exchanges messages and belongs
// in the prolog too:
//
//   CaseTraits{.among_ranks = true, .presets = {Preset::standard, Preset::prolog}}
namespace assay {

class Fixture;
struct PlainBenchmark;

using MakeFixture = std::function<std::unique_ptr<Fixture>()>;

// How long a case is timed. --benchmark_min_time makes it the first.
enum class Pacing {
  min_time,  // Google Benchmark adds launches until they last that long
  precise,   // until the mean is known well enough, and for at most 0.1 s
  burst,     // a few launches, over before the GPU meets its power limit
  one_pass,  // one launch is the whole test, and has no warm-up
};

// The catalogue makes the rotating soak from ordinary cases.
enum class SoakRole {
  none,
  turn,            // takes a turn in it
  turn_and_pulse,  // and draws so much power that it is also the pulsed load
  heat,            // comes first and has half of the time, so that the others meet a hot GPU
};

// How a node's ranks divide a case that keeps its buffers throughout. All nodes work at once.
enum class Turns {
  none,
  each_rank,          // one rank at a time
  each_pair,          // one ordered pair at a time, timed by its first rank
  all_pairs_at_once,  // each rank works with all the others, and a pair has its share of the rate
};

struct CaseTraits {
  bool quick = false;        // its presets take it; declare() sets this from the axes
  bool uses_gpu = false;     // on this rank; implied where the name says cuda or rocm
  bool among_ranks = false;  // communicates, so --groups applies
  bool in_pairs = false;     // point to point
  double soak_seconds = 0;

  // A rare part must be asked for: by its flag, or by a filter that singles it out.
  bool rare_where = false;
  bool rare_type = false;
  bool rare_op = false;

  std::string unavailable;  // why this machine cannot run it
  std::string impossible;   // why no machine could

  std::optional<Description> description{};  // inferred from the name and the rates, if absent
  std::vector<Preset> presets{Preset::standard, Preset::acceptance};
  Pacing pacing = Pacing::precise;
  SoakRole soak_role = SoakRole::none;
  double pulse_seconds = 0;  // the period of a soak that idles for half of each
  bool uses_nccl = false;    // so NCCL's memory is freed after the last such case in a row
  Turns turns = Turns::none;
  bool uses_rdma = false;  // so it tests the network even inside a host, and its pairs leave theirs

  bool takes_turns() const { return turns == Turns::each_rank || turns == Turns::each_pair; }
};

// A case that the flags selected.
struct Case {
  std::string name;
  CaseTraits traits;
  MakeFixture make;
  std::shared_ptr<const std::vector<Round>> rounds;  // null if all ranks work as one
  std::int64_t index = 0;
  std::shared_ptr<const PlainBenchmark> plain{};  // in place of a fixture

  // If so, Google Benchmark asks for one iteration, and the harness counts the launches.
  bool paces_itself() const {
    return rounds != nullptr || traits.soak_seconds > 0 || traits.pacing != Pacing::min_time;
  }
};

}  // namespace assay
