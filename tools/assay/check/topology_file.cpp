#include <set>
#include <utility>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "tools/assay/check/check.h"
#include "tools/assay/logs/line_reader.h"

namespace assay {
namespace {

using Names = std::set<std::string>;

constexpr std::size_t kMostLinks = 1'000'000;
constexpr std::size_t kMostLevels = 16;

// KEY=VALUE, by the key in lower case. A value may be quoted, and have spaces before it.
Attributes settings_in(std::string_view text) {
  Attributes settings;
  for (text = trim(text); !text.empty();) {
    const std::size_t sign = text.find('=');
    const std::string key = lower_case(trim(text.substr(0, sign)));
    if (sign == std::string_view::npos || key.find_first_of(" \t") != std::string::npos)
      throw UsageError(fmt::format(
          "expected KEY=VALUE, as in SwitchName=leaf1 Nodes=n[1-8], at '{}'", text.substr(0, 40)));
    text = trim(text.substr(sign + 1));
    const bool is_quoted = text.starts_with('"');
    text.remove_prefix(is_quoted ? 1 : 0);
    const std::size_t end = std::min(text.find_first_of(is_quoted ? "\"" : " \t"), text.size());
    if (!settings.emplace(key, text.substr(0, end)).second)
      throw UsageError(key + " is given twice");
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  return settings;
}

struct Wires {
  std::map<std::string, Names> leaves_of;   // by host
  std::map<std::string, Names> parents_of;  // by switch
  Names switches;
  std::size_t count = 0;

  // `scontrol show topology` lists the hosts of upper switches too, and adds keys such as Level.
  void add(const Attributes& line) {
    if (line.empty() || line.contains("blocksizes") || line.contains("aggregatedblock")) return;
    const std::string name = fact_or(line, "switchname", fact_or(line, "blockname"));
    const bool is_leaf = !line.contains("switches");
    if (name.empty() || (is_leaf && !line.contains("nodes")))
      throw UsageError("expected SwitchName or BlockName, and Nodes or Switches");
    if (!switches.insert(name).second) throw UsageError(fmt::format("'{}' is defined twice", name));
    const std::string& list = line.at(is_leaf ? "nodes" : "switches");
    if (list.empty() || list == "(null)") return;
    for (const std::string& child : expand_host_list(list)) {
      if (++count > kMostLinks) throw UsageError(fmt::format("over {} links", kMostLinks));
      (is_leaf ? leaves_of[lower_case(child)] : parents_of[child]).insert(name);
    }
  }

  // Where several switches serve a host at one level, as a fat tree's spines do, they count as one.
  std::vector<std::string> levels_from(Names level) const {
    std::vector<std::string> levels;
    while (!level.empty()) {
      if (levels.size() == kMostLevels)
        throw UsageError(fmt::format("the switch '{}' is above itself", *level.begin()));
      levels.push_back(compress_host_list({level.begin(), level.end()}));
      for (const std::string& name : std::exchange(level, {})) {
        if (const auto above = parents_of.find(name); above != parents_of.end())
          level.insert(above->second.begin(), above->second.end());
      }
    }
    return levels;
  }

  FabricTopology topology() const {
    for (const auto& [name, above] : parents_of) {
      if (switches.contains(name)) continue;
      throw UsageError(
          fmt::format("'{}' lists the switch '{}', which no line defines", *above.begin(), name));
    }
    if (leaves_of.empty()) throw UsageError("no switch has Nodes");
    std::map<Names, std::vector<std::string>> known;
    FabricTopology all;
    for (const auto& [host, leaves] : leaves_of) {
      all[host] = remembered(known, leaves, [&, &own = leaves] { return levels_from(own); });
      all.emplace(host.substr(0, host.find('.')), all[host]);
    }
    return all;
  }
};

}  // namespace

FabricTopology read_topology(const std::string& file) {
  LineReader reader(file);
  Wires wires;
  std::string place;
  try {
    std::string text;
    while (const auto line = reader.next()) {
      place = fmt::format(", line {}", line->number);
      text += trim(line->text.substr(0, line->text.find('#')));
      if (text.size() > LineReader::kLongestPiece) throw UsageError("it is over 1 MiB long");
      if (text.ends_with('\\')) {
        text.pop_back();
      } else {
        wires.add(settings_in(std::exchange(text, {})));
      }
    }
    wires.add(settings_in(text));
    place.clear();
    return wires.topology();
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read the topology '{}'{}: {}", file, place, error.what()));
  }
}

}  // namespace assay
