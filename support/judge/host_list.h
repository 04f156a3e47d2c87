#pragma once

#include <string>
#include <string_view>
#include <vector>

// Slurm's notation for many hosts: node[01-03,07],login1.
namespace assay {

// Throws UsageError with the place and the cause, also beyond 100,000 hosts.
std::vector<std::string> expand_host_list(std::string_view list);

// Sorts the hosts, and names each once.
std::string compress_host_list(const std::vector<std::string>& hosts);

// Letters, digits, '.', '_' and '-' only, so that neither Slurm nor a shell reads it as more.
bool is_plain_host_name(std::string_view name);

}  // namespace assay
