#pragma once

#include "tools/assay/import/import_context.h"

namespace assay::logs {

struct StreamKernel {
  std::string_view label;
  std::string_view operation;
  int arrays;
};

// Takes a kernel's label, in any of the tools' spellings.
const StreamKernel* read_kernel(Cursor& at);

// One launch of STREAM, its port to GPUs, NVIDIA-STREAM or BabelStream, as its log has it.
struct StreamRun {
  enum class Tool { unknown, stream, gpu, nvidia, babel };
  struct Measurement {
    const StreamKernel* kernel = nullptr;
    std::uint64_t line = 0;
    double gbps = 0;
    std::optional<Printed> min_seconds;
    std::optional<std::uint64_t> elements;  // CSV rows have their own
    std::optional<std::uint64_t> element_bytes;
    std::optional<std::uint64_t> passes;
    bool is_mean = false;
  };
  struct RoundedSize {
    Printed figure;
    double unit = 1;
    std::string text;
  };
  struct Faults {
    std::uint64_t arrays_line = 0;
    std::uint64_t sum_line = 0;

    void merge(const Faults& more) {
      *this = {std::max(arrays_line, more.arrays_line), std::max(sum_line, more.sum_line)};
    }
  };

  Tool tool = Tool::unknown;
  std::uint64_t first_line = 0;
  std::uint64_t last_line = 0;
  CommandLine command;
  std::string implementation;
  RankInfo device;
  std::optional<std::uint64_t> elements;
  std::optional<std::uint64_t> element_bytes;
  std::optional<RoundedSize> rounded_size;
  std::optional<std::uint64_t> passes;
  std::optional<std::uint64_t> ranks;
  std::vector<const StreamKernel*> promised;
  std::vector<Measurement> measurements;
  bool lacks_dot = false;
  bool has_table = false;
  bool overlapped = false;  // its lines alternate with another run's, so a row may be either's
  bool validated = false;
  Faults faults;

  void take_settings_of(const StreamRun& other);  // those that this one lacks
  bool has(std::string_view operation) const;
  std::string what_is_missing() const;  // empty if the run is whole
};

// Names the measurements, judges them, and adds them to the findings.
void hand_over(const StreamRun& run, ImportContext& log);

}  // namespace assay::logs
