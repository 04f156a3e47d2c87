#pragma once

#include <optional>
#include <string>

#include "support/core/numeric/pattern.h"
#include "support/core/results/mismatch.h"
#include "support/device/device.h"

// Data that is filled and checked where it lies, bit for bit. A workload declares its regions:
//
//   const Constant sevens{DataType::u8, 7};
//   input({&gpu(), from, bytes, sevens});
//   output({&gpu(), to, bytes, sevens});
namespace assay {

// Elements on a device, and what they hold or must come to hold.
struct Region {
  Device* device;
  void* data;
  std::uint64_t count;
  Pattern pattern;
};

void fill(const Region& region);

// Writes the complement of each expected element, so that none is right by accident.
void poison(const Region& region);

std::optional<Mismatch> find_mismatch_in(const Region& region);

// For drills: the smallest change to the middle element that its check must catch.
void corrupt(const Region& region);

std::uint64_t read_element(Device& device, DataType type, const void* data, std::uint64_t index);
void write_element(Device& device, DataType type, void* data, std::uint64_t index,
                   std::uint64_t bits);
std::string element_text(DataType type, std::uint64_t bits);

// Adds to a mismatch that its element still holds the poison.
void mark_never_written(Mismatch& mismatch);

}  // namespace assay
