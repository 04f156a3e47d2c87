#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/check/finding.h"

namespace assay {

// Who took part in one result.
class RankTable {
 public:
  RankTable(std::string file, const Result& result);

  const std::vector<RankInfo>& ranks() const { return ranks_; }  // never empty
  const RankInfo* find(int rank) const;
  RankInfo with_device(const Row& row) const;  // for an imported row

  std::vector<std::string> hosts_by_rank() const;
  std::size_t host_count() const { return on_host_.size(); }
  std::size_t ranks_on_host(const RankInfo& rank) const;
  std::size_t ranks_on_gpu(const RankInfo& rank) const;
  bool shares_gpus() const;

  // Equal for the same hardware in any file. Where no host is named, the file stands for it.
  std::string gpu_key(const RankInfo& rank) const;
  std::string cpu_key(const RankInfo& rank) const;
  std::string job_key() const;

  Subject subject(const RankInfo& rank, bool on_gpu) const;
  Subject subject(std::optional<int> rank, const std::string& case_name) const;
  Subject job() const;
  Subject job_on(const std::vector<std::string>& hosts) const;  // its part on these

 private:
  std::string file_;
  std::vector<RankInfo> ranks_;
  std::map<int, std::size_t> index_;
  std::map<std::string, std::size_t> on_host_;
  std::map<std::string, std::size_t> on_gpu_;
};

}  // namespace assay
