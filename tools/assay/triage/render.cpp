#include <algorithm>
#include <filesystem>
#include <limits>
#include <ranges>
#include <span>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/results/json_output.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/record.h"

namespace assay::triage {
namespace {

using Lines = std::vector<std::string>;
using Findings = std::span<const Finding>;

constexpr std::size_t kScreenLines = 24;
constexpr std::size_t kScreenColumns = 100;
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max() / 2;

// Cuts from the middle, as a line's end tells as much as its start.
std::string shortened(const std::string& text, std::size_t width) {
  if (text.size() <= width) return text;
  const auto inside_character = [&](std::size_t i) { return (text[i] & 0xc0) == 0x80; };
  std::size_t head = width * 3 / 5;
  std::size_t tail = text.size() - (width - head - 3);
  while (head > 0 && inside_character(head)) --head;
  while (tail < text.size() && inside_character(tail)) ++tail;
  return text.substr(0, head) + "..." + text.substr(tail);
}

std::string headline(const Outcome& outcome, Findings failing) {
  const bool own = std::ranges::any_of(failing, [](auto& f) { return f.vendor_reason.empty(); });
  if (own) return counted(failing.size(), "finding") + " to fix";
  if (!failing.empty())
    return "a library met a bad pointer or bad data; check what your code passes to it";
  if (outcome.verdict() == Verdict::incomplete)
    return "no finding in your code so far, but what did not run is unchecked";
  if (outcome.verdict() == Verdict::library_only) return "no finding in your code";
  return "no finding in " + counted(outcome.summaries, "finished run");
}

void describe(Lines& lines, const Finding& finding, bool everything) {
  const auto place = [&](const std::string& text) {
    return everything ? text : std::string(file_name(text));
  };
  std::string title = fmt::format("  {}x {}", finding.count, finding.what);
  if (!finding.kernel.empty()) title += " in " + readable_name(finding.kernel);
  Lines facts;
  if (!finding.place.empty()) facts.push_back("at " + place(finding.place));
  if (!finding.function.empty()) facts.push_back("in " + readable_name(finding.function));
  if (!finding.other_places.empty())
    facts.push_back("with " + first_few(transformed(finding.other_places, place), 1));
  if (finding.hazards > 0) facts.push_back(counted(finding.hazards, "hazard"));
  if (finding.leaked_bytes > 0) facts.push_back(counted(finding.leaked_bytes, "byte"));
  if (!finding.ranks.empty()) {
    facts.push_back((finding.ranks.size() == 1 ? "rank " : "ranks ") +
                    number_ranges({finding.ranks.begin(), finding.ranks.end()}));
  }
  if (!finding.vendor_reason.empty()) facts.push_back(finding.vendor_reason);
  if (everything || facts.empty()) facts.push_back(fmt::format("{}:{}", finding.log, finding.line));
  lines.insert(lines.end(), {title, "     " + join(facts, ", ")});
}

void list(Lines& lines, const std::string& heading, Findings findings, std::size_t most) {
  if (findings.empty()) return;
  lines.insert(lines.end(), {"", heading});
  for (std::size_t i = 0; i < std::min(most, findings.size()); ++i)
    describe(lines, findings[i], most == kUnlimited);
  if (findings.size() > most) {
    lines.push_back(fmt::format("  and {} more (--all lists them)", findings.size() - most));
  }
}

void add_causes(Lines& lines, const Outcome& outcome, std::size_t most) {
  if (outcome.causes.empty()) return;
  const Stop first = outcome.causes.front().stop;
  lines.insert(lines.end(), {"", fmt::format("Not finished ({}):", in_words(first))});
  for (const Cause& cause : outcome.causes | std::views::take(most)) {
    lines.push_back("  " + cause.evidence +
                    (cause.count > 1 ? fmt::format(" (and {} alike)", cause.count - 1) : ""));
  }
  if (first == Stop::killed && outcome.runs.empty()) {
    lines.emplace_back("  For more, see the scheduler's accounting (sacct) or dmesg on the node.");
  }
}

Lines footer_of(const Outcome& outcome, std::size_t most_notes) {
  Lines lines;
  for (const std::string& note : outcome.notes | std::views::take(most_notes))
    lines.push_back("Note: " + note);
  if (const auto peak = outcome.peak_memory) {
    const auto limit = outcome.memory_limit;
    const bool skipped = std::ranges::any_of(outcome.runs, &Run::skipped_libraries);
    lines.push_back(
        fmt::format("Peak host memory {}; {}.{}", format_bytes(*peak),
                    limit ? "the job's limit is " + format_bytes(*limit) : "no limit found",
                    skipped ? " Vendor kernels were skipped." : ""));
    const auto folder = std::filesystem::path(outcome.runs.front().log).parent_path();
    if (!folder.empty()) lines.push_back("Logs: " + folder.string());
  }
  if (!lines.empty()) lines.insert(lines.begin(), "");
  return lines;
}

}  // namespace

std::string render_text(const Outcome& outcome, bool everything) {
  const auto first_tolerated = std::ranges::partition_point(outcome.findings, &Finding::fails);
  const Findings failing(outcome.findings.begin(), first_tolerated);
  const Findings tolerated(first_tolerated, outcome.findings.end());
  const auto compose = [&](std::size_t most_failing, std::size_t most_tolerated) {
    Lines lines{fmt::format("{}: {}", name_of(outcome.verdict()), headline(outcome, failing))};
    add_causes(lines, outcome, everything ? kUnlimited : 3);
    list(lines, "In your code, or caused by what it passes to a library:", failing, most_failing);
    list(lines, "Inside vendor libraries (likely, but not certainly, false positives):", tolerated,
         most_tolerated);
    std::ranges::move(footer_of(outcome, everything ? kUnlimited : 2), std::back_inserter(lines));
    return lines;
  };

  std::size_t most_failing = everything ? kUnlimited : kScreenLines;
  std::size_t most_tolerated = most_failing;
  Lines lines = compose(most_failing, most_tolerated);
  while (!everything && lines.size() > kScreenLines && most_failing > 1) {
    --(most_tolerated > 1 ? most_tolerated : most_failing);
    lines = compose(most_failing, most_tolerated);
  }
  std::string text;
  for (const std::string& line : lines) {
    text += shortened(printable(line), everything ? kUnlimited : kScreenColumns) + "\n";
  }
  return text;
}

// nlohmann finds these by the type's namespace.
static void to_json(Json& json, const Finding& finding) {
  json = {{"kind", name_of(finding.kind)},
          {"what", finding.what},
          {"kernel", or_null(finding.kernel)},
          {"function", or_null(finding.function)},
          {"place", or_null(finding.place)},
          {"origin", finding.vendor_reason.empty() ? "user" : "library"},
          {"reason", or_null(finding.vendor_reason)},
          {"fails", finding.fails},
          {"count", finding.count},
          {"ranks", finding.ranks},
          {"log", finding.log},
          {"line", finding.line}};
  if (finding.kind == Kind::race) {
    json["hazards"] = finding.hazards;
    json["other_places"] = finding.other_places;
  }
  if (finding.kind == Kind::leak) json["leaked_bytes"] = finding.leaked_bytes;
}

static void to_json(Json& json, const Cause& cause) {
  json = {{"kind", name_of(cause.stop)}, {"evidence", cause.evidence}, {"count", cause.count}};
}

static void to_json(Json& json, const Run& run) {
  json = {{"tool", run.tool},
          {"rank", or_null(run.rank)},
          {"log", run.log},
          {"skipped_libraries", run.skipped_libraries},
          {"peak_memory_bytes", or_null(run.peak_memory)},
          {"memory_limit_bytes", or_null(run.memory_limit)}};
}

std::string render_json(const Outcome& outcome) {
  return dumped({{"verdict", name_of(outcome.verdict())},
                 {"kernels", outcome.kernels()},
                 {"cause", or_null(outcome.cause())},
                 {"causes", outcome.causes},
                 {"findings", outcome.findings},
                 {"notes", outcome.notes},
                 {"logs", outcome.logs},
                 {"runs", outcome.runs},
                 {"peak_memory_bytes", or_null(outcome.peak_memory)},
                 {"memory_limit_bytes", or_null(outcome.memory_limit)}});
}

}  // namespace assay::triage
