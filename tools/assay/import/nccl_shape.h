#pragma once

#include <string>
#include <string_view>

#include "support/core/collectives/collective.h"
#include "tools/assay/import/nccl_run.h"

// What the rows of an nccl-tests table show about the run, whatever the lines around it say.
namespace assay::logs {

// The row with the most significant digits in its rates: the sample for the tests below.
const NcclRun::Measurement* fastest(const NcclRun& run);

// Whether a table of this shape can come from the collective.
bool fits(std::string_view name, const NcclRun::Measurement* sample);

// Whether the table bears out a count of ranks: a list of devices is often pasted in part.
bool fits(int ranks, const Collective* collective, const NcclRun::Measurement* sample);

struct ShownCollective {
  const Collective* collective = nullptr;  // the only one that the rows look like
  // False if only a check of the in-place half rules out another, as some versions check them all.
  bool certain = false;
};
ShownCollective shown_collective(const NcclRun& run, std::optional<int> ranks);

// nccl-tests times these in place too, but cannot check that.
bool unchecked_in_place(const Collective& collective);

// Eight hexadecimal digits that differ between tables.
std::string fingerprint(const NcclRun& run);

}  // namespace assay::logs
