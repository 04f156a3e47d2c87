#include <algorithm>
#include <fstream>
#include <map>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/text.h"
#include "tools/assay/check/check.h"
#include "tools/assay/results/inputs.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/run/run.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kResultsKept = 500;  // of each kind; eight GPUs write 0.2 MB a result

// By the time of their last change, the oldest first.
std::multimap<fs::file_time_type, fs::path> results_of(const std::string& node,
                                                       const fs::path& folder) {
  std::multimap<fs::file_time_type, fs::path> results;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with(node + '-') && path.extension() == ".json")
      results.emplace(entry.last_write_time(ignored), path);
  }
  return results;
}

void remove_oldest(const std::string& node, const fs::path& folder) {
  auto results = results_of(node, folder);
  for (std::error_code ignored; results.size() > kResultsKept; results.erase(results.begin())) {
    fs::path& oldest = results.begin()->second;
    fs::remove(oldest, ignored);
    fs::remove(oldest.replace_extension(".txt"), ignored);
  }
}

// In one step, since two jobs may start on a node at once.
void replace_link(const fs::path& target, const fs::path& link, bool is_hard) {
  const fs::path fresh = link.parent_path() / fmt::format(".link-{}", getpid());
  std::error_code error;
  is_hard ? fs::create_hard_link(target, fresh, error)
          : fs::create_symlink(target.lexically_relative(link.parent_path()), fresh, error);
  if (!error) fs::rename(fresh, link, error);
  if (error) fs::remove(link, error);  // an old pass must not stand
}

// A site may name the file after the job or its GPUs. Each covers all GPUs, so an earlier one would
// repeat every series, and the node exporter might serve its old verdict.
void remove_other_metrics(const fs::path& own, const std::string& heading) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(link_target(own).parent_path(), ignored)) {
    const bool is_metrics = entry.path().extension() == ".prom" && entry.is_regular_file(ignored);
    if (!is_metrics || fs::equivalent(entry, own, ignored)) continue;
    std::string first;
    std::getline(std::ifstream(entry.path()), first);
    if (first == heading) fs::remove(entry, ignored);
  }
}

}  // namespace

void Prolog::narrow(Order& order, const Result& result) const {
  order.hosts.clear();
  if (gpus.empty() || !order.gpus) return;
  // The bus still shows whether the node has lost a GPU.
  const bool lacks_gpus = std::ranges::any_of(result.health, [&](const Health& health) {
    return health.before.contains("gpus_working") && health.before.at("gpus_working") < *order.gpus;
  });
  if (!lacks_gpus) order.gpus = std::min(*order.gpus, static_cast<int>(gpus.size()));
}

fs::path Prolog::keep(const fs::path& file, bool has_passed) const {
  std::error_code ignored;
  fs::path kept = folder / (has_passed ? "passed" : "failed") / file.filename();
  fs::create_directory(kept.parent_path(), ignored);
  for (const std::string extension : {".txt", ".json"}) {
    kept.replace_extension(extension);
    fs::rename(fs::path(file).replace_extension(extension), kept, ignored);
    replace_link(kept, folder / (node + extension), false);
  }
  remove_oldest(node, kept.parent_path());

  fs::create_directory(folder / ".gpus", ignored);
  std::vector<std::string> tested = gpus;
  if (gpus.empty()) {
    for (const auto& [time, link] : results_of(node, folder / ".gpus")) fs::remove(link, ignored);
    tested = node_gpus(node);
    if (tested.empty()) tested = {"all"};
  }
  for (const std::string& gpu : tested)
    replace_link(kept, folder / ".gpus" / fmt::format("{}-{}.json", node, gpu), true);
  return kept;
}

void Prolog::write_metrics(const std::string& path, const fs::path& file, Fleet& fleet,
                           const Criteria& criteria) const {
  // Two prologs at once take turns, or the one that read first could write last.
  const int lock = open((folder / ".gpus" / node).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  flock(lock, LOCK_EX);
  const std::string heading = printable(
      fmt::format("# From the prolog of {}, with {}", node, link_target(folder).string()));
  std::vector<std::string> others{file};  // the GPUs of one run link to the same result
  for (const auto& [time, link] : results_of(node, folder / ".gpus")) others.push_back(link);
  others = expand_folders(others, [](const std::string& name) { return std::vector{name}; });
  others.erase(others.begin());
  try {
    for_each_result(others, fleet.findings,
                    [&](const std::string& other, const Result& its) { fleet.add(other, its); });
    write_file(path, heading + '\n' + to_prometheus(fleet, assess(fleet, criteria)));
  } catch (const std::runtime_error& error) {
    say(error.what());
    unlink(path.c_str());  // no metric is better than an old pass
  }
  if (!is_stream(path)) remove_other_metrics(path, heading);
  close(lock);
}

ExitCode prolog_exit_code(const Measurement& measurement, const Assessment& assessment,
                          const Criteria& criteria, bool allows_partial) {
  const NodeVerdict& node = assessment.nodes.front();
  if (node.to_drain) return ExitCode::bad_verdict;
  if (measurement.code != ExitCode::passed) return measurement.code;
  const bool lacks_required_reference =
      criteria.require_reference.value_or(false) && node.verdict == NodeState::no_reference;
  const bool is_partial = !node.gaps.empty() || lacks_required_reference;
  return is_partial && !allows_partial ? ExitCode::incomplete : ExitCode::passed;
}

}  // namespace assay
