#include "support/core/units.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay {
namespace {

// Leaves room to multiply by a rank count without overflow.
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 46U;
constexpr std::uint64_t kLargestDimension = std::uint64_t{1} << 24U;
constexpr std::size_t kMostSizes = 100'000;

std::vector<std::uint64_t> parse_range(std::string_view text) {
  const auto parts = split(text, ':');
  const auto bad = [&](std::string_view why) {
    return UsageError(fmt::format("bad range '{}': {}", text, why));
  };
  if (parts.size() > 3) throw bad("write FIRST:LAST:xFACTOR or FIRST:LAST:+STEP");
  const std::uint64_t first = parse_bytes(parts[0]);
  const std::uint64_t last = parts.size() > 1 ? parse_bytes(parts[1]) : first;
  if (first > last) throw bad("it ends before it starts");
  std::string_view step = parts.size() == 3 ? parts[2] : "x2";
  if (step.starts_with('x')) {
    const auto factor = parse_number<std::uint64_t>(step.substr(1));
    if (!factor || *factor < 2) throw bad("the factor must be a whole number of 2 or more");
    return size_range(first, last, *factor);
  }
  if (step.starts_with('+')) step.remove_prefix(1);
  const std::uint64_t increment = parse_bytes(step);
  if ((last - first) / increment >= kMostSizes) {
    throw bad(fmt::format("it has more than {} sizes", kMostSizes));
  }
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t size = first; size <= last; size += increment) sizes.push_back(size);
  return sizes;
}

}  // namespace

std::uint64_t parse_bytes(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const std::string_view digits = leading_digits(lower);
  std::string_view suffix = std::string_view(lower).substr(digits.size());
  const std::size_t power = suffix.empty() ? 0 : std::string_view("kmgt").find(suffix[0]) + 1;
  if (power > 0) suffix.remove_prefix(suffix.substr(1) == "ib" ? 2 : 1);
  const std::uint64_t unit = std::uint64_t{1} << (10 * power);
  const auto count = parse_number<std::uint64_t>(digits);
  if (!count || *count == 0 || *count > kLargestSize / unit || !(suffix.empty() || suffix == "b")) {
    throw UsageError(fmt::format(
        "bad size '{}': expected whole bytes from 1 to 64T, such as 4096, 64K or 1GiB", text));
  }
  return *count * unit;
}

std::vector<std::uint64_t> parse_sizes(std::string_view text) {
  std::vector<std::uint64_t> sizes;
  for (const std::string_view item : split(text, ','))
    std::ranges::copy(parse_range(item), std::back_inserter(sizes));
  return sizes;
}

std::vector<Shape> parse_shapes(std::string_view text) {
  std::vector<Shape> shapes;
  for (const std::string_view item : split(text, ',')) {
    const std::string lower = lower_case(trim(item));
    std::vector<std::uint64_t> sides;
    for (const std::string_view side : split(lower, 'x')) {
      sides.push_back(parse_number<std::uint64_t>(side).value_or(0));
    }
    if (sides.size() == 1) sides.resize(3, sides.front());
    const auto [least, most] = std::minmax_element(sides.begin(), sides.end());
    if (sides.size() != 3 || *least == 0 || *most > kLargestDimension) {
      throw UsageError(fmt::format("bad shape '{}': expected N or MxNxK, each from 1 to {}", item,
                                   kLargestDimension));
    }
    shapes.push_back({sides[0], sides[1], sides[2]});
  }
  return shapes;
}

double parse_seconds(std::string_view text) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>(
      {{"ms", 1e-3}, {"us", 1e-6}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}});
  constexpr double kYear = 365.0 * 24 * 3600;
  for (const auto& [suffix, scale] : kUnits) {
    if (!text.ends_with(suffix)) continue;
    const auto number = parse_number<double>(text.substr(0, text.size() - suffix.size()));
    if (number && *number >= 0 && *number * scale <= kYear) return *number * scale;
  }
  throw UsageError(fmt::format(
      "bad duration '{}': expected seconds, or a number with ms, s, m or h, up to a year", text));
}

std::vector<std::uint64_t> size_range(std::uint64_t first, std::uint64_t last,
                                      std::uint64_t factor) {
  std::vector<std::uint64_t> sizes{first};
  while (sizes.back() <= last / factor) sizes.push_back(sizes.back() * factor);
  return sizes;
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 2, kUnits.at(unit));
}

std::string format_time(double nanoseconds) {
  constexpr std::array kUnits{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  for (; std::abs(nanoseconds) >= 1000 && unit + 1 < kUnits.size(); ++unit) nanoseconds /= 1000;
  return fmt::format("{} {}", format_figure(nanoseconds), kUnits.at(unit));
}

std::string format_duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 100 * 60 ? fmt::format("{:.0f} min", seconds / 60)
                            : fmt::format("{:.1f} h", seconds / 3600);
}

std::string format_figure(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(3 - magnitude, 0, 12));
}

}  // namespace assay
