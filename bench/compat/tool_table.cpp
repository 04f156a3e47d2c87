#include "bench/compat/tool_table.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/version.h"

namespace assay::compat {
namespace {

std::string comment(std::string_view text) { return fmt::format("# Assay: {}\n", printable(text)); }

// From "... (3 of 100 elements wrong)". A check that does not count has found at least one.
std::uint64_t wrong_elements_in(std::string_view reason) {
  const std::size_t end = reason.rfind(" elements wrong)");
  if (end == std::string_view::npos) return 1;
  const std::string_view counts = reason.substr(reason.rfind('(', end) + 1);
  return std::max<std::uint64_t>(
      parse_number<std::uint64_t>(counts.substr(0, counts.find(' '))).value_or(1), 1);
}

}  // namespace

double Outcome::figure(std::string_view counter) const {
  if (!row) return 0;
  const auto found = row->counters.find(counter);
  return found == row->counters.end() ? 0 : found->second;
}

// The importer takes from the first line what no tool's table states, such as the rank count.
void ToolTable::begin(const Result& result, const std::vector<std::string>& case_names) {
  std::string text = fmt::format("# Assay {} produced this table, in place of: mpirun -np {} {}\n",
                                 version(), result.ranks.size(), printable(command_line_));
  if (!result.drill.empty()) text += comment("this is a drill: --inject=" + result.drill);
  if (result.timings_meaningless) text += comment("sanitizer mode: the timings are meaningless");
  for (const std::string& warning : result.warnings) text += comment(warning);
  const auto parsed = [](const std::string& name) { return CaseName::parse(name).value(); };
  print_(text + head(result, transformed(case_names, parsed)));
}

void ToolTable::show(const Result& /*result*/, const std::vector<Row>& rows) {
  print_(body(CaseName::parse(rows.at(0).run_name).value(), {rows.at(0)}));
}

void ToolTable::show(const Result& result, const Failure& failure) {
  Outcome outcome;
  if (failure.kind == Failure::Kind::wrong)
    outcome.wrong_elements = wrong_elements_in(failure.reason);
  const std::string where = failure.rank ? " on " + rank_label(result, *failure.rank) : "";
  print_(body(CaseName::parse(failure.name).value(), outcome) +
         comment(fmt::format("{} failed{}: {}", failure.name, where, failure.reason)));
}

void ToolTable::show(const Result& /*result*/, const Skipped& skipped) {
  if (reasons_given_.insert(skipped.reason).second)
    print_(comment("rows are left out: " + skipped.reason));
  print_(body(CaseName::parse(skipped.name).value(), {}));
}

// A good run ends as the tool's does, for scripts that read its last lines.
void ToolTable::end(const Result& result, const Verdict& verdict) {
  print_(foot(result, verdict.code) +
         (verdict.code == ExitCode::passed ? "" : comment(verdict.line)));
}

std::optional<std::string> planned_iterations(const Result& result) {
  const std::string pace = fact_of(result.configuration, "benchmark_min_time");
  if (!pace.ends_with('x')) return std::nullopt;
  return pace.substr(0, pace.size() - 1);
}

std::string fact_of(const Attributes& facts, std::string_view key) {
  return printable(fact_or(facts, key));
}

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

}  // namespace assay::compat
