#pragma once

// Every threshold that a verdict depends on, with the evidence for its value. The limits of single
// GPU models are data, in expected_ranges.json.

#include <array>
#include <cstddef>
#include <cstdint>

#include "support/core/units.h"

namespace assay {

// How far apart the figures of sound hardware lie.
enum class Spread : std::uint8_t { steady, variable, loose, noisy };

struct Policy {
  // ---- Floors: the least loss that is a finding

  // The defaults of --threshold. Four H100s' GEMM bursts lay within 2% of their mean, and Azure
  // drains at a loss of 7%. One card's launches agree more closely than that.
  double loss_threshold = 0.08;
  double change_threshold = 0.05;

  // By Spread, as multiples of the threshold, compounded: 8%, 12%, 22% and 39% by default.
  //   variable  FP8 tensor bursts differ by 6.5% between launches, and a host's slots by 9%
  //   loose     pinned copies gave 43 to 55 GB/s on sound H100 hosts
  //   noisy     pageable copies differ by 37% between launches on one idle host
  std::array<double, 4> floor_multiples{1, 1.5, 3, 6};

  // An operation that is shorter than this, or a smaller message, mostly times its launch.
  double shortest_steady_ns = 50e3;
  std::uint64_t large_transfer_bytes = 64 * kMiB;
  std::uint64_t smallest_link_bytes = kMiB;

  // ---- Noise

  // By Spread: the standard deviation between launches, until one has been measured.
  std::array<double, 4> expected_noise{0.004, 0.02, 0.04, 0.08};
  double false_alarm_rate = 0.05;  // of noise alone, over all figures together
  double stray_deviations = 4;     // a reading further from its median is a fault, and not noise
  double most_noise = 2;           // in floors: siblings that scatter more than this are faults
  double least_freedom = 10;       // with fewer degrees, siblings' scatter may be the fault itself

  // ---- What is usual among siblings

  // One or two siblings that are this much faster than the median show that the rest are slow.
  // Clocks and power limits explain leads of up to 30%.
  double lone_lead = 1.38;
  double shared_uplink_slowdown = 2;  // two GPUs on one PCIe uplink get half of it each
  double most_oversubscription = 4;   // that fabrics are built with
  std::size_t most_links_named = 16;  // more slow links than this are one finding

  // ---- Limits that follow from the links

  double pcie_payload = 0.8;               // of the line rate: copies reach 68 to 88%
  double latency_ns_for_each_rank = 10e3;  // a ring takes two steps for each, of 2 to 5 µs
  double both_ways_gain = 1.7;             // each direction's requests take the other's PCIe lanes
  double far_port_share = 0.5;             // of its rate, with buffers on the other CPU
  double least_fabric_gbits = 100;         // a slower port may only serve management

  // ---- A figure against its own fastest sample

  // The mean of a burst or of a memory kernel is within 2% of it on the H100.
  double stall_loss = 0.12;
  // Arithmetic meets the power limit after about this long. An H100 then keeps 81% of its burst. A
  // card with a small power budget is built to fall further.
  double burst_seconds = 0.05;
  double sustained_loss = 1.0 / 3;
  double low_power_sustained_loss = 0.6;
  double low_power_watts = 400;
  double settled_seconds = 5;  // an H100 settles in 1.5 s, so a mean this long is a sustained rate
  double self_confirming_seconds = 30;  // a soak this long outlasts a disturbance
  double host_link_stall_loss = 0.5;    // sound pinned copies kept 74% of their fastest sample
  // An air-cooled GPU warms up for a minute or two, so only a longer soak must have settled.
  double settling_seconds = 120;
  double unsettled_celsius = 2;  // from its middle third to its last; readings are whole degrees
  double deepest_dip = 0.3;      // a change of protocol at a larger size costs a sound link less

  // ---- Health and coverage

  // Data-centre GPUs begin to slow themselves down between the last two.
  int notable_celsius = 80;
  int warm_celsius = 85;
  int overheated_celsius = 90;
  double low_clock = 0.95;  // of the usual clock; an H100 idles down one step, or 0.8%
  // The share of its memory that the test must cover. The driver, a context and Assay's libraries
  // keep up to 4 GiB, which is a quarter of a T4. So more is asked only beside another process.
  double least_coverage_pct = 75;
  double least_coverage_beside_others_pct = 90;
  // A sound GPU corrects a few errors a day, and a sound InfiniBand link has no symbol error left
  // after its own correction. Failing ones have thousands in a prolog.
  double corrected_ecc_storm = 1000;
  double symbol_error_storm = 100;
  double storm_errors_per_second = 1;
  double recent_event_seconds = 3600;   // covers the job before a prolog, and a check every minute
  double least_memlock_bytes = kGiB;    // the usual defaults are 64 KiB and 8 MiB
  double least_shm_bytes = 256 * kMiB;  // Docker gives 64 MiB
  std::size_t whole_board = 4;          // this many GPUs do not fail alike by chance

  // ---- compare and history

  double largest_unconfirmed_slowdown = 0.5;  // a larger one never passes, whatever the noise
  std::size_t fewest_results = 5;             // that tell a step from noise
  // A sound room may range from 18 to 27 °C. One H100's prologs peaked at 51 to 60 °C, by what had
  // run before them.
  double warming_celsius = 20;
  double many_remapped_rows = 8;  // a sound GPU replaces one now and then; a bank has eight spares

  double floor_multiple(Spread spread) const {
    return floor_multiples.at(static_cast<std::size_t>(spread));
  }
  double noise_of(Spread spread) const {
    return expected_noise.at(static_cast<std::size_t>(spread));
  }
};

inline constexpr Policy kPolicy;

}  // namespace assay
