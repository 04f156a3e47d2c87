#include "tools/assay/import/nccl_choices.h"

namespace assay::logs {

void NcclChoices::read(std::string_view text) {
  constexpr std::size_t kMostSizes = 4096;
  if (!contains(text, "NCCL INFO ")) return;
  transports_.read(text);
  if (!contains(text, " Bytes -> ")) return;
  for (const NcclAlgorithm& call : nccl_algorithms(text)) {
    if (algorithms_.size() == kMostSizes && !algorithms_.contains(call.bytes)) continue;
    Attributes& details = algorithms_.try_emplace(call.bytes, call.details).first->second;
    if (details != call.details) details.clear();  // types or operations that share a size
  }
}

Attributes NcclChoices::transport_details() const {
  Attributes details = environment();
  details.erase("nccl_network");
  details.erase("nccl_channels");
  return details;
}

Attributes NcclChoices::algorithm_details(const NcclWork& work, const NcclWork& largest) const {
  // Some versions log one rank's block, and others the whole buffer.
  const std::uint64_t logged = algorithms_.empty() ? 0 : algorithms_.rbegin()->first;
  const bool whole = logged == largest.bytes;
  if (!whole && logged != largest.count * size_of(largest.type)) return {};
  const auto found = algorithms_.find(whole ? work.bytes : work.count * size_of(work.type));
  return found == algorithms_.end() ? Attributes{} : found->second;
}

}  // namespace assay::logs
