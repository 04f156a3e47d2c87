#pragma once

#include <string>
#include <vector>

namespace assay {

// The GPUs of the job whose prolog this is, as Slurm numbers them. Empty if it names none.
std::vector<std::string> job_gpus();

// Slurm's numbers for all GPUs of the node. Empty unless NVIDIA's driver lists them.
std::vector<std::string> node_gpus(const std::string& node);

// Sets CUDA_VISIBLE_DEVICES, so that a child sees these GPUs and no other job's. With none, it sees
// all. If the driver lacks one of them, it returns that as a sentence.
std::string make_visible(const std::vector<std::string>& gpus, const std::string& node);

}  // namespace assay
