#pragma once

#include <string>

#include "support/judge/changes/comparison.h"
#include "support/judge/changes/history.h"
#include "tools/assay/results/presentation.h"

// What compare and history write.
namespace assay {

Outline outline_of(const Comparison& comparison);
std::string to_csv(const Comparison& comparison);
std::string to_junit(const Comparison& comparison);
std::string to_json(const Comparison& comparison);

Outline outline_of(const Ranking& ranking);
std::string to_csv(const Ranking& ranking);
std::string to_json(const Ranking& ranking);

Outline outline_of(const History& history);
std::string to_json(const History& history);
std::string to_html(const History& history);

// "Warning: ..." and "Incomplete: ..."
std::vector<std::string> remark_lines(const Findings& findings);
std::string_view verdict_of(const Findings& findings);  // passed, failed or incomplete

// Parts that the HTML report shows too.
std::string tally(const Comparison& comparison);  // "2 regression, 40 same"
Table case_table(std::vector<CaseChange> cases);  // the most urgent first
Table environment_table(const Comparison& comparison);

}  // namespace assay
