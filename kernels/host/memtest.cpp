#include "kernels/memtest.h"

namespace assay {
namespace {

void record_error(MemoryErrors& errors, std::uint64_t index, std::uint64_t expected,
                  std::uint64_t actual) {
#pragma omp critical(memory_errors)
  {
    if (errors.count++ == 0) errors = {1, index, expected, actual, 0, errors.checks};
    errors.bits |= expected ^ actual;
  }
}

}  // namespace

void memory_pass_on_host(const MemoryPass& pass) {
#pragma omp parallel for schedule(static) firstprivate(pass)
  for (std::uint64_t step = 0; step < pass.count; ++step) {
    const std::uint64_t i = pass.descends ? pass.count - 1 - step : step;
    const std::uint64_t value = pass.value(i);
    if (pass.checks) {
      const std::uint64_t actual = pass.words[i];
      const std::uint64_t expected = in_state(value, pass.before);
      if (actual != expected) record_error(*pass.errors, i, expected, actual);
    }
    if (pass.writes) pass.words[i] = in_state(value, pass.after);
  }
  if (pass.checks) ++pass.errors->checks;
}

}  // namespace assay
