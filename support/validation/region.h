#pragma once

#include <optional>
#include <string>

#include "support/core/numeric/pattern.h"
#include "support/device/device.h"

namespace assay {

// Elements on a device, and what they hold or must come to hold.
struct Region {
  Device* device;
  void* data;
  std::uint64_t count;
  Pattern pattern;
};

// Empty if all is well; else the index, and the expected and actual values.
using Finding = std::optional<std::string>;

void fill(const Region& region);

// Writes the complement of each expected element, so that none is right by accident.
void poison(const Region& region);

Finding verify(const Region& region);

// For drills: the smallest change to the middle element that its check must catch.
void corrupt(const Region& region);

std::uint64_t read_element(Device& device, DataType type, const void* data, std::uint64_t index);
void write_element(Device& device, DataType type, void* data, std::uint64_t index,
                   std::uint64_t bits);
std::string element_text(DataType type, std::uint64_t bits);

}  // namespace assay
