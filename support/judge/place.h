#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// Where a figure was measured, and what a finding blames.
struct Place {
  // A rank is one without a GPU. A job may be a group of a job's ranks. The last three are parts of
  // the fabric, which belong to no node: their `hosts` are those that they slow.
  enum class Kind { gpu, rank, port, host, link, job, network_switch, rail, spine };

  Kind kind = Kind::host;
  std::string host;                // empty if unknown, or if there are several
  std::vector<std::string> hosts;  // if there are several
  std::optional<int> device;
  std::optional<int> rank;
  std::vector<int> ranks;  // of a host, link or group within a job
  std::string model;
  std::string uuid;
  std::string bus_id;
  std::string file;
  std::optional<int> index;  // the GPU's number in nvidia-smi; `device` is the process's ordinal
  std::string name;          // of a part of the fabric, or of the RDMA port that a rank uses
  std::string other_ports;   // of that rank, with commas

  std::optional<int> number() const { return index ? index : device; }

  bool is_gpu() const { return kind == Kind::gpu; }
  bool is_fabric() const { return kind >= Kind::network_switch; }
  bool spans_hosts() const { return !hosts.empty(); }
  bool names_a_host() const { return !host.empty() || spans_hosts(); }

  std::string label() const;  // "n07 GPU 3"
  std::string part() const;   // the same without its host: "GPU 3", "ranks 1, 4" or "job on n[1-2]"

  // Tells the GPUs of one node apart. Under per-task binding they all have ordinal 0.
  std::string gpu_key() const;

  // Of two places on one node: false if they are different GPUs, or the ports of those.
  bool overlaps(const Place& other) const;

  // Its hosts. Where a log names none, the file stands for the node.
  std::vector<std::string> nodes() const;

  void set_hosts(std::vector<std::string> names);
  void set_ranks(const std::map<int, std::string>& with_hosts);
};

Place place_of(const RankInfo& rank, const std::string& file);

// "n01 GPU 0-6, n07 GPU 2", cut short after a few.
std::string place_names(const std::vector<Place>& places);

// A MIG slice or a virtual GPU has its card's PCI id, but only a part of its speed.
bool is_gpu_slice(const std::string& model);

}  // namespace assay
