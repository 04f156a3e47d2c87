#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace assay {

// A wrong result, as data. A check fills in what it knows; Assay adds the rank and the device.
//
//   return Mismatch{.text = "the sum is 41, not 42", .expected_bits = 42, .actual_bits = 41};
struct Mismatch {
  std::string text;                      // for people
  std::optional<std::uint64_t> count;    // of wrong elements
  std::optional<std::uint64_t> index;    // of the first, which the fields below describe
  std::optional<std::uint64_t> address;  // in the address space of the rank's process
  std::optional<std::uint64_t> expected_bits;
  std::optional<std::uint64_t> actual_bits;
  std::optional<int> sm;  // the multiprocessor that computed it
  std::optional<int> device;
  int rank = 0;
  bool never_written = false;  // it still holds the poison that was put there before the launch
  std::string library{};       // that computed it, if that is as likely at fault as the hardware
};

}  // namespace assay
