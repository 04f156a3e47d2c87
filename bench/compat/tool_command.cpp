#include "bench/compat/tool_command.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/comm/launcher.h"
#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::compat {
namespace {

const Wordings kOwnSwitches{"benchmark_list_tests", "bind", "share_gpu", "telemetry", "validate"};
const Wordings kOwnSettings{"benchmark_context",
                            "benchmark_min_time",
                            "benchmark_min_warmup_time",
                            "benchmark_out",
                            "benchmark_out_format",
                            "device",
                            "inject",
                            "memory",
                            "require",
                            "seed",
                            "timeout"};

std::string_view next_word(std::span<const std::string>& rest) {
  const std::string_view word = rest.front();
  rest = rest.subspan(1);
  return word;
}

std::string_view value_for(std::string_view flag, std::optional<std::string_view> joined,
                           std::span<const std::string>& rest) {
  if (joined) return *joined;
  if (rest.empty()) throw UsageError(fmt::format("{} needs a value", flag));
  return next_word(rest);
}

std::string help_on(std::span<const ToolFlag> flags) {
  std::string text;
  for (const ToolFlag& flag : flags) {
    if (!flag.instead.empty()) continue;
    std::string spelling = fmt::format("-{}{}{} {}", flag.letter, flag.name.empty() ? "" : ", --",
                                       flag.name, flag.value);
    if (flag.letter < ' ') spelling.erase(0, spelling.find("--"));
    text += fmt::format("  {:<32}{}\n", spelling, flag.help);
  }
  text += "\nThese flags of assay_bench work too:\n";
  for (const std::string_view name : kOwnSettings) text += fmt::format("  --{}=VALUE\n", name);
  for (const std::string_view name : kOwnSwitches) text += fmt::format("  --{}\n", name);
  return text;
}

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

ToolCommand::ToolCommand(std::string program, std::span<const ToolFlag> flags,
                         const std::vector<std::string>& arguments)
    : program_(std::move(program)), flags_(flags) {
  for (Words rest = arguments; !rest.empty();) {
    const std::string_view word = next_word(rest);
    if (word.starts_with("--")) {
      take_long(word, rest);
    } else if (word.size() > 1 && word[0] == '-') {
      take_letters(word, rest);
    } else {
      operands_.emplace_back(word);
    }
  }
}

std::string ToolCommand::spelling(char letter) const {
  if (letter > ' ') return {'-', letter};
  return fmt::format("--{}", std::ranges::find(flags_, letter, &ToolFlag::letter)->name);
}

void ToolCommand::take_long(std::string_view word, Words& rest) {
  const std::string_view flag = before(word, "=");
  const std::string name(flag.substr(2));
  const auto joined = flag != word ? std::optional(after(word, "=")) : std::nullopt;
  const auto known = std::ranges::find(flags_, name, &ToolFlag::name);
  if (known != flags_.end() && !name.empty()) {
    take(*known, joined, rest);
  } else if (is_one_of(name, kOwnSwitches)) {
    own_[name] = joined.value_or("true");
  } else if (is_one_of(name, kOwnSettings)) {
    own_[name] = value_for(flag, joined, rest);
  } else {
    throw UsageError(fmt::format(
        "{} is not supported as {}: see its --help, or run assay_bench under its own name", flag,
        program_));
  }
}

void ToolCommand::take_letters(std::string_view word, Words& rest) {
  for (std::size_t i = 1; i < word.size(); ++i) {
    const auto known = std::ranges::find(flags_, word[i], &ToolFlag::letter);
    if (known == flags_.end()) {
      throw UsageError(fmt::format("-{} is not supported as {}: leave it out, or see its --help",
                                   word[i], program_));
    }
    if (!known->value.empty() && i + 1 < word.size()) return take(*known, word.substr(i + 1), rest);
    take(*known, std::nullopt, rest);
  }
}

void ToolCommand::take(const ToolFlag& flag, std::optional<std::string_view> joined, Words& rest) {
  std::string& value = values_[flag.letter];
  value = flag.value.empty() || flag.value.starts_with("[=")
              ? joined.value_or("")
              : value_for(spelling(flag.letter), joined, rest);
  if (flag.value.empty() && joined) throw refusal(flag.letter, "give it without a value");
  if (!flag.instead.empty() && (flag.harmless.empty() || value != flag.harmless))
    throw refusal(flag.letter, flag.instead);
}

std::string ToolCommand::text(char letter, std::string_view otherwise) const {
  return has(letter) ? values_.at(letter) : std::string(otherwise);
}

std::uint64_t ToolCommand::number(char letter, std::uint64_t otherwise, std::uint64_t least) const {
  constexpr std::uint64_t kMost = std::uint64_t{1} << 40U;
  if (!has(letter)) return otherwise;
  const auto value = parse_number<std::uint64_t>(values_.at(letter));
  if (!value || *value < least || *value > kMost)
    throw refusal(letter, fmt::format("give a whole number from {} to {}", least, kMost));
  return *value;
}

UsageError ToolCommand::refusal(char letter, std::string_view instead) const {
  const std::string given = fmt::format("{} {}", spelling(letter), text(letter, ""));
  return UsageError{fmt::format("{} is not supported as {}: {}", trim(given), program_, instead)};
}

void ToolCommand::refuse_operands() const {
  if (operands_.empty()) return;
  throw UsageError(
      fmt::format("{} takes no argument '{}': see its --help", program_, operands_[0]));
}

void ToolCommand::require_one_process() const {
  if (launcher_tasks() == 1) return;
  throw UsageError(fmt::format(
      "the table of {} is for one GPU: start it without a launcher, or run assay_bench under its "
      "own name, which shows every rank",
      program_));
}

void ToolCommand::set(const std::string& own_flag, const std::string& value, char letter) {
  if (own_.try_emplace(own_flag, value).second || !has(letter)) return;
  throw UsageError(
      fmt::format("{} and --{} set the same thing: give one", spelling(letter), own_flag));
}

std::vector<std::string> ToolCommand::own_arguments() const {
  const auto spelt = [](const auto& flag) { return "--" + flag.first + "=" + flag.second; };
  return transformed(own_, spelt);
}

std::string ToolCommand::line() const {
  std::string line = program_;
  for (const auto& [letter, value] : values_)
    line += fmt::format(" {}{}{}", spelling(letter), value.empty() ? "" : " ", value);
  for (const std::string& operand : operands_) line += " " + operand;
  return line;
}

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
