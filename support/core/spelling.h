#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace assay {

// The end of an error message that names the nearest known word, or nothing if none is near:
//
//   did_you_mean("nccl/allreduce", {"nccl/all_reduce"})  // ". Did you mean 'nccl/all_reduce'?"
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace assay
