#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Sizes and durations, to and from text.
//
//   size_range(kKiB, 4 * kKiB)         // 1024, 2048, 4096
//   format_bytes(parse_bytes("1536M")) // 1.50 GiB
namespace assay {

inline constexpr std::uint64_t kKiB = 1024;
inline constexpr std::uint64_t kMiB = kKiB * 1024;
inline constexpr std::uint64_t kGiB = kMiB * 1024;

struct Shape {
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  bool operator==(const Shape& other) const { return m == other.m && n == other.n && k == other.k; }
};

// The parsers throw UsageError, quoting the text at fault.
std::uint64_t parse_bytes(std::string_view text);               // 1417M, 4KiB, 200000000
std::vector<std::uint64_t> parse_sizes(std::string_view text);  // 8:1G:x2, 1K:4K:+1K, 8,1M
std::vector<Shape> parse_shapes(std::string_view text);         // 1024,4096x8192x512
double parse_seconds(std::string_view text);                    // 0.5, 100ms, 30s, 10m, 2h

// first, first * factor, ... up to last.
std::vector<std::uint64_t> size_range(std::uint64_t first, std::uint64_t last,
                                      std::uint64_t factor = 2);

std::string format_bytes(std::uint64_t bytes);  // 1.49 GiB
std::string format_time(double nanoseconds);    // 1.545 ms
std::string format_duration(double seconds);    // 35 s, 12 min, 2.5 h
std::string format_figure(double value);        // four significant digits, no exponent

}  // namespace assay
