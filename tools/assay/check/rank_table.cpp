#include "tools/assay/check/rank_table.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/results/case_name.h"
#include "tools/assay/check/host_list.h"

namespace assay {
namespace {

std::size_t count_of(const std::map<std::string, std::size_t>& counts, const std::string& key) {
  const auto found = counts.find(key);
  return found == counts.end() ? 1 : found->second;
}

bool on_cpu(const std::string& case_name) {
  const std::optional<CaseName> name = CaseName::parse(case_name);
  return name && name->where == "host";
}

}  // namespace

RankTable::RankTable(std::string file, const Result& result)
    : file_(std::move(file)), ranks_(result.ranks) {
  if (ranks_.empty()) ranks_.push_back({0, fact_or(result.context.facts, "host_name")});
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    index_.emplace(ranks_[i].rank, i);
    ++on_host_[ranks_[i].host];
    if (ranks_[i].device) ++on_gpu_[gpu_key(ranks_[i])];
  }
}

const RankInfo* RankTable::find(int rank) const {
  const auto found = index_.find(rank);
  return found == index_.end() ? nullptr : &ranks_[found->second];
}

RankInfo RankTable::with_device(const Row& row) const {
  const int ordinal = row.device.value();
  const std::string host = fact_or(row.details, "host");
  for (const RankInfo& rank : ranks_) {
    if (rank.device == ordinal && (host.empty() || rank.host == host)) return rank;
  }
  const RankInfo& first = ranks_.front();
  return {first.rank,
          host.empty() ? first.host : host,
          ordinal,
          {{"device_name", fact_or(first.facts, "device_name")}}};
}

std::vector<std::string> RankTable::hosts_by_rank() const {
  std::vector<std::string> hosts;
  while (const RankInfo* rank = find(static_cast<int>(hosts.size()))) hosts.push_back(rank->host);
  return hosts;
}

std::size_t RankTable::ranks_on_host(const RankInfo& rank) const {
  return count_of(on_host_, rank.host);
}

std::size_t RankTable::ranks_on_gpu(const RankInfo& rank) const {
  return count_of(on_gpu_, gpu_key(rank));
}

bool RankTable::shares_gpus() const {
  return std::ranges::any_of(on_gpu_, [](const auto& gpu) { return gpu.second > 1; });
}

// Under per-task binding every GPU has ordinal 0, so the ordinal alone is not enough.
std::string RankTable::gpu_key(const RankInfo& rank) const {
  if (!rank.device) return "gpu of " + cpu_key(rank);
  return fmt::format("gpu\n{}\n{}\n{}\n{}", rank.host.empty() ? file_ : rank.host, *rank.device,
                     fact_or(rank.facts, "uuid"), fact_or(rank.facts, "bus_id"));
}

std::string RankTable::cpu_key(const RankInfo& rank) const {
  return fmt::format("cpu\n{}\n{}", rank.host.empty() ? file_ : rank.host, rank.rank);
}

std::string RankTable::job_key() const {
  std::string key = "job";
  for (const RankInfo& rank : ranks_) key += '\n' + gpu_key(rank);
  return key;
}

Subject RankTable::subject(const RankInfo& rank, bool on_gpu) const {
  if (!on_gpu) return {rank.host, {}, rank.rank, {}, fact_or(rank.facts, "cpu"), {}, {}, file_};
  return {rank.host,
          rank.device,
          rank.rank,
          {},
          fact_or(rank.facts, "device_name"),
          fact_or(rank.facts, "uuid"),
          fact_or(rank.facts, "bus_id"),
          file_};
}

Subject RankTable::subject(std::optional<int> rank, const std::string& case_name) const {
  const RankInfo* known = rank ? find(*rank) : nullptr;
  if (!rank && ranks_.size() == 1) known = &ranks_.front();
  if (known != nullptr) {
    return subject(*known, known->device && !on_cpu(case_name));
  }
  Subject whole = job();
  whole.rank = rank;
  return whole;
}

Subject RankTable::job() const {
  std::vector<std::string> names;
  names.reserve(on_host_.size());
  for (const auto& [host, count] : on_host_) names.push_back(host);
  return job_on(names);
}

Subject RankTable::job_on(const std::vector<std::string>& hosts) const {
  constexpr std::size_t kLongestList = 60;
  Subject whole{.file = file_};
  whole.model = subject(ranks_.front(), ranks_.front().device.has_value()).model;
  if (hosts.size() == 1) {
    whole.host = hosts.front();
    return whole;
  }
  whole.hosts = hosts;
  std::ranges::replace(whole.hosts, std::string(), file_);
  std::string list = compress_host_list(whole.hosts);
  if (list.size() > kLongestList) list = fmt::format("{} and {} more", hosts[0], hosts.size() - 1);
  whole.scope = "job on " + list;
  return whole;
}

}  // namespace assay
