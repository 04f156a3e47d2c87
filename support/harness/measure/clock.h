#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <thread>

namespace assay {

inline constexpr double kSecond = 1e9;
inline constexpr double kMillisecond = 1e6;

// The steady clock, which all processes of a node share.
inline std::int64_t now_ns() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

inline double ns_since(std::int64_t start) { return static_cast<double>(now_ns() - start); }

// Keeps the core busy, and returns for how long it really did.
inline double spin_for(double nanoseconds) {
  const std::int64_t start = now_ns();
  double spent = 0;
  while (spent < nanoseconds) spent = ns_since(start);
  return spent;
}

// Lets a GPU's power and clocks recover from a load of this length, or of any if it is not given.
inline void rest_after_load(double nanoseconds = std::numeric_limits<double>::infinity()) {
  constexpr double kLongestRest = 60 * kMillisecond;
  constexpr double kRestPerLoad = 4;
  const double rest = std::min(kLongestRest, kRestPerLoad * nanoseconds);
  std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(rest));
}

}  // namespace assay
