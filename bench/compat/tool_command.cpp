#include "bench/compat/tool_command.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <getopt.h>

#include "support/comm/launcher.h"
#include "support/core/lists.h"
#include "support/core/scan.h"
#include "support/core/text.h"

namespace assay::compat {
namespace {

constexpr std::array kOwnSwitches{"benchmark_list_tests", "bind", "share_gpu", "telemetry",
                                  "validate"};
constexpr std::array kOwnSettings{"benchmark_context",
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

std::string help_on(std::span<const ToolFlag> flags) {
  std::string text;
  for (const ToolFlag& flag : flags) {
    if (!flag.instead.empty()) continue;
    std::string spelling = fmt::format("-{}{}{} {}", flag.letter, *flag.name == '\0' ? "" : ", --",
                                       flag.name, flag.value);
    if (flag.letter < ' ') spelling.erase(0, spelling.find("--"));
    text += fmt::format("  {:<32}{}\n", spelling, flag.help);
  }
  text += "\nThese flags of assay_bench work too:\n";
  for (const std::string_view name : kOwnSettings) text += fmt::format("  --{}=VALUE\n", name);
  for (const std::string_view name : kOwnSwitches) text += fmt::format("  --{}\n", name);
  return text;
}

// After getopt_long has refused a letter, or else the whole of `word`.
UsageError unknown_flag(std::string_view word, const std::string& program) {
  const char* advice = optopt != 0 ? "leave it out, or see its --help"
                                   : "see its --help, or run assay_bench under its own name";
  const std::string flag =
      optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : std::string(before(word, "="));
  return UsageError{fmt::format("{} is not supported as {}: {}", flag, program, advice)};
}

std::vector<Tool> all_tools() {
  return {nccl_tests(), osu(), nvidia_stream(), simple_cublas(), perftest()};
}

CompatMode stand_in_as(const Tool& tool, const std::string& name,
                       const std::vector<std::string>& words) {
  const auto given = [&](const char* word) { return std::ranges::count(words, word) > 0; };
  if (given("-h") || given("--help")) {
    return {.help = fmt::format(
                "Assay in place of {0}: its flags and its table, Assay's method and exit codes.\n\n"
                "{1}\nExample:\n  {0} {2}\n",
                name, help_on(tool.flags), tool.example)};
  }
  if (given("-v") || given("--version")) return {{"--version"}};
  ToolCommand command(name, tool.flags, words);
  MakeDisplay display = tool.translate(command);
  command.set("benchmark_repetitions", "1");  // a table has one cell for a case
  return {command.own_arguments(), std::move(display)};
}

}  // namespace

ToolCommand::ToolCommand(std::string program, std::span<const ToolFlag> flags,
                         std::vector<std::string> words)
    : program_(std::move(program)), flags_(flags) {
  std::string letters = ":";  // getopt_long then prints nothing, and returns : for a missing value
  std::vector<option> names;
  for (const ToolFlag& flag : flags) {
    const bool is_optional = flag.value.empty() || flag.value.starts_with("[=");
    letters.append(1, flag.letter).append(flag.value.empty() ? "" : (is_optional ? "::" : ":"));
    names.push_back(
        {flag.name, is_optional ? optional_argument : required_argument, nullptr, flag.letter});
  }
  for (const char* name : kOwnSwitches) names.push_back({name, optional_argument});
  for (const char* name : kOwnSettings) names.push_back({name, required_argument});
  names.insert(names.end(), {{"as", required_argument}, {}});
  auto argv = transformed(words, [](std::string& word) { return word.data(); });
  optind = 0;
  for (int letter = 0, index = 0;
       (letter = getopt_long(static_cast<int>(argv.size()), argv.data(), letters.c_str(),
                             names.data(), &index)) != -1;) {
    if (letter == ':') throw UsageError(fmt::format("{} needs a value", argv[optind - 1]));
    if (letter == '?') throw unknown_flag(argv[optind - 1], program_);
    if (letter == 0) {
      own_[names[index].name] = optarg == nullptr ? "true" : optarg;
    } else {
      take(static_cast<char>(letter), optarg);
    }
  }
  own_.erase("as");
  operands_.assign(argv.begin() + optind, argv.end());
}

std::string ToolCommand::spelling(char letter) const {
  if (letter > ' ') return {'-', letter};
  return fmt::format("--{}", std::ranges::find(flags_, letter, &ToolFlag::letter)->name);
}

void ToolCommand::take(char letter, const char* value) {
  const ToolFlag& flag = *std::ranges::find(flags_, letter, &ToolFlag::letter);
  values_[letter] = value == nullptr ? "" : value;
  if (flag.value.empty() && value != nullptr) throw refusal(letter, "give it without a value");
  if (!flag.instead.empty() && (flag.harmless.empty() || values_[letter] != flag.harmless))
    throw refusal(letter, flag.instead);
}

std::string ToolCommand::text(char letter, std::string_view otherwise) const {
  return has(letter) ? values_.at(letter) : std::string(otherwise);
}

std::uint64_t ToolCommand::number(char letter, std::uint64_t otherwise, std::uint64_t least,
                                  std::uint64_t most) const {
  if (!has(letter)) return otherwise;
  const auto value = parse_number<std::uint64_t>(values_.at(letter));
  if (!value || *value < least || *value > most)
    throw refusal(letter, fmt::format("give a whole number from {} to {}", least, most));
  return *value;
}

UsageError ToolCommand::refusal(char letter, std::string_view instead) const {
  const std::string given = fmt::format("{} {}", spelling(letter), text(letter, ""));
  return UsageError{fmt::format("{} is not supported as {}: {}", trim(given), program_, instead)};
}

void ToolCommand::refuse_any(std::string_view letters, std::string_view why) const {
  for (const char letter : letters) {
    if (has(letter)) throw refusal(letter, fmt::format("leave it out: {}", why));
  }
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
  return transformed(own_, [](const auto& flag) { return "--" + flag.first + "=" + flag.second; });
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
  std::optional<std::string> asked;
  for (std::size_t i = 1; i < command.size(); ++i) {
    if (command[i].starts_with("--as=")) asked = after(command[i], "=");
    if (command[i] == "--as") asked = i + 1 < command.size() ? command[i + 1] : "";
  }
  const std::string name = asked.value_or(command[0].substr(command[0].rfind('/') + 1));
  for (const Tool& tool : all_tools()) {
    if (std::ranges::count(tool.programs, name) > 0) return stand_in_as(tool, name, command);
  }
  if (!asked) return std::nullopt;
  const std::string hint = did_you_mean(name, tool_names());
  throw UsageError(fmt::format("--as: unknown program '{}'{}", name,
                               hint.empty() ? ": expected " + join(tool_names(), ", ") : hint));
}

}  // namespace assay::compat
