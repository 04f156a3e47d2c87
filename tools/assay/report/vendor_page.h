#pragma once

#include <algorithm>

#include <fmt/core.h>

#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "support/judge/assessment.h"
#include "tools/assay/check/check.h"
#include "tools/assay/report/html.h"

namespace assay {

inline std::string shell_word(std::string_view text) {
  return "'" + replace_all(text, "'", "'\\''") + "'";
}

// The one case, on any number of ranks.
inline std::string filter_for(std::string_view name) {
  std::string filter = "^";
  for (const char c : name) {
    if (std::string_view("\\.[]{}()*+?|^$").find(c) != std::string_view::npos) filter += '\\';
    filter += c;
  }
  if (const std::size_t key = filter.find("/ranks:"); key != std::string::npos)
    filter.replace(key, filter.find('/', key + 1) - key, "/ranks:[0-9]+");
  return filter + '$';
}

inline Table health_table(const Health& health) {
  Table table{"lrr", {{"Reading", "Before the run", "After"}}};
  for (const auto& [key, value] : health.before) {
    const auto after = health.after.find(key);
    table.rows.push_back({key, fmt::format("{}", value),
                          after == health.after.end() ? "" : fmt::format("{}", after->second)});
  }
  return table;
}

// A GPU's or an RDMA port's case for its vendor: which it is, the evidence, and the command that
// repeats it. It names no other host, and no file.
class VendorPage {
 public:
  // `gpu` is a UUID, a serial number, HOST:N or HOST:PORT.
  explicit VendorPage(std::string gpu) : wanted_(std::move(gpu)) {}

  void add(const std::string& file, const Result& result) {
    add_port(file, result);
    for (const RankInfo& rank : result.ranks) {
      if (!rank.device) continue;
      const Place gpu = place_of(rank, file);
      const std::array names{fact_or(rank.facts, "uuid"), fact_or(rank.facts, "serial"),
                             fmt::format("{}:{}", rank.host, *gpu.number())};
      if (std::ranges::count(names, wanted_) == 0) continue;
      is_ambiguous_ |= part_ && part_->uuid != gpu.uuid;
      part_ = gpu;
      Run& run = runs_[file];
      run.identity["host"] = rank.host;
      run.identity["date"] = fact_or(result.context.facts, "date");
      for (const char* key :
           {"device_name", "uuid", "serial", "part_number", "module_id", "vbios", "pci_id",
            "bus_id", "ecc", "driver", "cuda_driver", "cublas", "assay"}) {
        const std::string value = fact_or(rank.facts, key, fact_or(result.environment, key));
        if (!value.empty()) run.identity[key] = value;
      }
      for (const Health& health : result.health) {
        if (health.kind == "gpu" && health.rank == rank.rank) run.health = health;
      }
      run.flags = result.configuration;
    }
  }

  // Throws UsageError unless exactly one GPU was the one wanted.
  std::string html(const Assessment& assessment) const {
    if (!part_ || is_ambiguous_) {
      throw UsageError(
          fmt::format("--gpu: {} '{}': give a UUID, a serial number, HOST:N or HOST:PORT",
                      part_ ? "several GPUs are" : "no GPU of the results is", wanted_));
    }
    Table evidence{"lll", {{"Problem", "Case", "Evidence"}}};
    std::vector<const Finding*> own = node_faults(assessment);
    std::erase_if(own, [&](const Finding* fault) { return !is_about_it(*fault); });
    for (const Finding* fault : own)
      evidence.rows.push_back(
          {fault->problem, std::string(short_name(fault->name)), fault->reason()});
    const bool has_run = !own.empty() && runs_.contains(own[0]->place->file);
    const Run& run = runs_.at(has_run ? own[0]->place->file : part_->file);
    std::string body =
        html::verdict_box(own.empty() ? "no reference" : "suspect",
                          own.empty() ? "No finding on this part" : own[0]->problem, "") +
        "<h2>Identity</h2>\n" + html::bounded(html::two_columns("Key", "Value", run.identity));
    if (!own.empty()) {
      body += fmt::format(
          "<h2>Evidence</h2>\n{}<h2>To repeat it</h2>\n<pre>{}\nassay check case.json{}</pre>\n",
          html::bounded(evidence), markup_text(command_for(*own.front())),
          own.front()->basis == Basis::baseline ? " --baseline=GOOD.json" : "");
    }
    return html::page("Case for the vendor: " + part_->label(), part_->model,
                      body + html::folding("Health readings", health_table(run.health)));
  }

 private:
  struct Run {
    Attributes identity;
    Health health;
    Attributes flags;
  };

  void add_port(const std::string& file, const Result& result) {
    for (const Health& health : result.health) {
      const std::string name = health.host + ':' + health.name;
      if (health.kind != "port" || (name != wanted_ && name != wanted_ + ":1")) continue;
      part_ = {.kind = Place::Kind::port, .host = health.host, .file = file, .name = health.name};
      runs_[file] = {health.facts, health, result.configuration};
      runs_[file].identity.insert({{"host", health.host},
                                   {"port", health.name},
                                   {"date", fact_or(result.context.facts, "date")}});
    }
  }

  bool is_about_it(const Finding& finding) const {
    const Place& place = *finding.place;
    return place.host == part_->host &&
           (part_->is_gpu()
                ? place.gpu_key() == part_->gpu_key()
                : place.name == part_->name && finding.component == NodeComponent::network);
  }

  // A case among ranks, and a finding against siblings, need the node's other GPUs too. The network
  // needs a second node, and the case then has another number of ranks.
  std::string command_for(const Finding& finding) const {
    const std::optional<CaseName> name = CaseName::parse(finding.name);
    const bool needs_node = finding.basis == Basis::siblings || finding.basis == Basis::equipment ||
                            finding.place->uuid.empty() ||
                            (name && (name->value("ranks") || name->value("alone")));
    std::string command = needs_node ? "assay_bench --gpus=all"
                                     : fmt::format("CUDA_VISIBLE_DEVICES={} assay_bench",
                                                   shell_word(finding.place->uuid));
    if (finding.name.empty()) return command + " --preset=prolog --benchmark_out=case.json";
    if (finding.component == NodeComponent::network && !(name && name->value("via"))) {
      command =
          fmt::format("srun --mpi=pmix --nodelist={},SOUND_NODE --ntasks-per-node=GPUS assay_bench",
                      shell_word(finding.place->host));
    }
    if (const auto run = runs_.find(finding.place->file); run != runs_.end()) {
      for (const auto& [flag, value] : run->second.flags) {
        const bool is_default = value == "false" || flag == "validate" || flag == "rank_time";
        if (!is_default && flag != "benchmark_filter")
          command += " " + shell_word(fmt::format("--{}={}", flag, value));
      }
    }
    return fmt::format("{} --benchmark_filter={} --benchmark_out=case.json", command,
                       shell_word(filter_for(finding.name)));
  }

  std::string wanted_;
  std::optional<Place> part_;
  bool is_ambiguous_ = false;
  std::map<std::string, Run> runs_;  // by file
};

}  // namespace assay
