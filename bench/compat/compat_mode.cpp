#include "bench/compat/compat_mode.h"

#include <algorithm>

#include <fmt/core.h>

#include "bench/compat/tool_command.h"
#include "support/core/spelling.h"
#include "support/core/text.h"

namespace assay::compat {
namespace {

std::vector<Tool> all_tools() {
  return {nccl_tests(), osu(), nvidia_stream(), simple_cublas(), perftest()};
}

std::optional<std::string> take_as_flag(std::vector<std::string>& arguments) {
  std::optional<std::string> name;
  for (auto word = arguments.begin(); word != arguments.end();) {
    if (word->starts_with("--as=")) {
      name = word->substr(word->find('=') + 1);
      word = arguments.erase(word);
    } else if (*word == "--as") {
      word = arguments.erase(word);
      name = word == arguments.end() ? "" : *word;
      if (word != arguments.end()) word = arguments.erase(word);
    } else {
      ++word;
    }
  }
  return name;
}

CompatMode stand_in_as(const Tool& tool, const std::string& name,
                       const std::vector<std::string>& arguments) {
  const auto given = [&](const char* word) { return std::ranges::count(arguments, word) > 0; };
  if (given("-h") || given("--help")) {
    return {.help = fmt::format(
                "Assay in place of {0}: its flags and its table, Assay's method and exit codes.\n\n"
                "{1}\nExample:\n  {0} {2}\n",
                name, help_on(tool.flags), tool.example)};
  }
  if (given("-v") || given("--version")) return {{"--version"}};
  ToolCommand command(name, tool.flags, arguments);
  MakeDisplay display = tool.translate(command);
  command.set("benchmark_repetitions", "1");  // a table has one cell for a case
  return {command.own_arguments(), std::move(display)};
}

}  // namespace

std::vector<std::string> tool_names() {
  std::vector<std::string> names;
  for (const Tool& tool : all_tools())
    names.insert(names.end(), tool.programs.begin(), tool.programs.end());
  return names;
}

std::optional<CompatMode> compat_mode_for(const std::vector<std::string>& command) {
  std::vector<std::string> arguments(command.begin() + 1, command.end());
  const auto asked = take_as_flag(arguments);
  const std::string name = asked.value_or(command[0].substr(command[0].rfind('/') + 1));
  for (const Tool& tool : all_tools()) {
    if (std::ranges::count(tool.programs, name) > 0) return stand_in_as(tool, name, arguments);
  }
  if (!asked) return std::nullopt;
  const std::string hint = did_you_mean(name, tool_names());
  throw UsageError(fmt::format("--as: unknown program '{}'{}", name,
                               hint.empty() ? ": expected " + join(tool_names(), ", ") : hint));
}

}  // namespace assay::compat
